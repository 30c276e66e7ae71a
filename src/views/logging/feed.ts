import type { Services } from '../../adapters/adapters.ts';
import { inDashboardOrder } from '../../state/board.ts';
import type { EventKind, LoggedEvent } from '../../state/event.ts';
import { factIn } from '../../state/facts.ts';
import { folderName, projectLabels } from '../../state/project.ts';
import type { EventJson } from '../../state/view-schema.ts';
import type { EventPage } from '../../store/event-queries.ts';
import { OUTCOMES, shortId, type Tone } from '../format.ts';

type Deps = Pick<Services, 'store' | 'tracker' | 'machines' | 'present' | 'adapters'>;

interface FeedView {
  rows: (EventJson & { tone: Tone; outcome: string | undefined })[];
  /** There are more rows than these. */
  more: boolean;
  /** Every event up to this one in the order of commit has been considered. */
  seq: number;
  showsMachine: boolean;
}

type FilterName = 'type' | 'machine' | 'project' | 'session_id';

export interface Filter {
  name: FilterName | 'cli';
  noun: string;
  chosen: string | undefined;
  options: [value: string, label: string][];
}

const TONES: Partial<Record<EventKind, Tone>> = {
  ...{ request: 'amber', 'request-answered': 'amber', notice: 'amber', prompt: 'violet', compaction: 'orange' },
  ...{ 'call-started': 'blue', 'call-ended': 'blue', 'calls-ended': 'blue' },
  ...{ 'session-started': 'green', 'turn-ended': 'green', task: 'green' },
  ...{ 'subagent-started': 'green', 'subagent-ended': 'green' },
};

const OWN_TONES: Record<string, Tone> = {
  ...{ Action: 'violet', SubagentResult: 'green', RuleFailure: 'red', RelayGap: 'red' },
  ...{ ContextZone: 'orange', ContextWarning: 'orange', Snapshot: 'orange', Brief: 'orange' },
};

function toneOf(event: LoggedEvent): Tone {
  const { kind, type } = event;
  if (kind === 'headspace') return OWN_TONES[type] ?? 'grey';
  // The end of a subagent's turn is the subagent's own end.
  const isEnd = kind === 'turn-ended' || kind === 'subagent-ended';
  const end = isEnd ? (factIn(event, 'turn-ended') ?? factIn(event, 'subagent-ended')) : undefined;
  if (end?.outcome === 'interrupted') return 'orange';
  if (end?.outcome === 'error' || end?.outcome === 'failed') return 'red';
  return callOutcome(event)?.tone ?? TONES[kind] ?? 'grey';
}

const callOutcome = (event: LoggedEvent): (typeof OUTCOMES)['failed'] =>
  event.kind === 'call-ended' ? OUTCOMES[factIn(event, event.kind)?.outcome ?? 'ok'] : undefined;

export const FEED_PAGE = 100;

export const feedView = ({ entries, next }: EventPage, { present, store, machines }: Deps): FeedView => ({
  rows: entries.map((entry) => ({ ...present.event(entry), tone: toneOf(entry), outcome: callOutcome(entry)?.label })),
  more: next !== null,
  seq: store.log.lastSeq,
  showsMachine: machines.all().length > 1,
});

/** Undefined while there is only one CLI. */
export function cliFilter(
  { store, adapters }: Pick<Deps, 'store' | 'adapters'>,
  chosen: string | undefined,
): Filter | undefined {
  const clis = [...new Set([...store.facets.clis(), ...(chosen ? [chosen] : [])])];
  const options = clis.map((cli): [string, string] => [cli, adapters.of({ cli }).label]);
  return clis.length > 1 || chosen ? { name: 'cli', noun: 'CLI', chosen, options } : undefined;
}

/** The menus above the feed. What the URL has chosen is always among the options. */
export function filtersFor(
  query: Partial<Record<FilterName, string>>,
  { store, machines, tracker, adapters }: Deps,
): Filter[] {
  function filter(name: FilterName, noun: string, known: Filter['options']): Filter {
    const options = new Map(known);
    const chosen = query[name];
    if (chosen !== undefined && !options.has(chosen)) options.set(chosen, chosen);
    return { name, noun, chosen, options: [...options] };
  }
  const plain = (values: string[]): Filter['options'] => values.toSorted().map((value) => [value, value]);
  // The stored ones are capped, and must not crowd out those on the board.
  const placed = [...tracker.cards(), ...store.facets.projects()];
  const projectLabel = projectLabels(placed);
  // Two of one name are chosen by their paths.
  const projects = placed.map((one): [string, string] => {
    const label = projectLabel(one);
    return [label === folderName(one.projectPath) ? label : String(one.projectPath), label];
  });
  return [
    filter('type', 'type', plain([...adapters.hookNames(), ...store.facets.types()])),
    filter('machine', 'machine', plain(machines.all().map(({ label }) => label))),
    filter(
      'project',
      'project',
      projects.sort(([, a], [, b]) => (a < b ? -1 : 1)),
    ),
    filter(
      'session_id',
      'session',
      inDashboardOrder(tracker.cards()).map((session) => [
        session.id,
        `${projectLabel(session)} #${shortId(session.id)}`,
      ]),
    ),
  ];
}
