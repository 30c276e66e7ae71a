import { CATALOGUE } from '../../catalogue.ts';
import type { Core } from '../../core.ts';
import type { Entry } from '../../events/entry.ts';
import type { EventJson } from '../../present/schemas.ts';
import { inDashboardOrder, projectOf } from '../../state/board.ts';
import type { EventPage } from '../../store/event-queries.ts';
import { shortId, type Tone } from '../format.ts';

interface FeedView {
  rows: (EventJson & { tone: Tone })[];
  /** The `before` of the next page. */
  next: number | null;
  /** Every event up to this one in the order of commit has been considered. */
  seq: number;
  showsMachine: boolean;
}

type FilterName = 'type' | 'machine' | 'project' | 'session_id';

export interface Filter {
  name: FilterName;
  noun: string;
  chosen: string | undefined;
  options: [value: string, label: string][];
}

const TONES: [pattern: RegExp, tone: Tone][] = [
  [/Failure|Denied|Gap/, 'red'],
  [/^(Permission|Elicitation|Notification)/, 'amber'],
  [/Tool/, 'blue'],
  [/^(UserPromptSubmit|Action)$/, 'violet'],
  [/^(Stop|SessionStart|Subagent|Task)/, 'green'],
  [/Compact|Context|Snapshot|Brief|Interrupt/, 'orange'],
];

const toneOf = ({ type }: Entry): Tone => TONES.find(([pattern]) => pattern.test(type))?.[1] ?? 'grey';

export const feedView = ({ entries, next }: EventPage, { present, store, machines }: Core): FeedView => ({
  rows: entries.map((entry) => ({ ...present.event(entry), tone: toneOf(entry) })),
  next,
  seq: store.log.lastSeq,
  showsMachine: machines.all().length > 1,
});

/** The menus above the feed. What the URL has chosen is always among the options. */
export function filtersFor(query: Partial<Record<FilterName, string>>, { store, machines, tracker }: Core): Filter[] {
  function filter(name: FilterName, noun: string, known: Filter['options']): Filter {
    const options = new Map(known);
    const chosen = query[name];
    if (chosen !== undefined && !options.has(chosen)) options.set(chosen, chosen);
    return { name, noun, chosen, options: [...options] };
  }
  const plain = (values: string[]): Filter['options'] => values.toSorted().map((value) => [value, value]);
  return [
    filter('type', 'type', plain([...CATALOGUE.map(({ name }) => name), ...store.facets.valuesOf('type')])),
    filter('machine', 'machine', plain(machines.all().map(({ label }) => label))),
    filter('project', 'project', plain(store.facets.valuesOf('project'))),
    filter(
      'session_id',
      'session',
      inDashboardOrder(tracker.cards()).map((session) => [session.id, `${projectOf(session)} #${shortId(session.id)}`]),
    ),
  ];
}
