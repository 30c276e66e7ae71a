// On a crowded board a page gets what needs the user and the first of the other cards. The rest is folded into rows.

import type { Services } from '../../adapters/adapters.ts';
import { digest } from '../../lib/digest.ts';
import { groupBy } from '../../lib/lists.ts';
import { byNumbers } from '../../lib/text.ts';
import { groupOf } from '../../state/board.ts';
import { projectNames } from '../../state/project.ts';
import type { Session } from '../../state/session.ts';
import type { Crowd } from '../public/scripts/update.js';
import { render } from '../render.ts';
import type { Placement, Section } from './board.ts';
import type { CardNames } from './names.ts';

type Deps = Pick<Services, 'machines' | 'present' | 'adapters'>;

interface Selection {
  placement: Placement;
  /** Each row's HTML, by its id. */
  folds: Map<string, string>;
  /** Undefined while every card is sent. */
  crowd?: Crowd | null;
}

interface Unsent {
  session: Session;
  place: Section;
}

// Up to this many cards besides those that need the user, all are sent.
const CROWD = 48;
const USUALLY_SHOWN = 24;
const LEAST_PER_GROUP = 3;
const MOST_SHOWN = 480;
const MOST_FOLDS = 200;
const FOLDABLE = ['finished', 'working', 'idle', 'ended'] as const;

const searched = new WeakMap<Session, string>();

export const scopeIn = (url: string): string => /\?(.*)/.exec(url)?.[1] ?? '';

/** `scope` is the page's query: its filters, how many cards to `show`, and a `card` that it cannot do without. */
export function selectCards(
  all: Placement,
  scope: string,
  namesOf: (session: Session) => CardNames,
  deps: Deps,
): Selection {
  if (FOLDABLE.reduce((count, place) => count + all[place].length, 0) <= CROWD)
    return { placement: all, folds: new Map() };
  const query = new URLSearchParams(scope);
  const matches = filterFor(query, namesOf, deps);
  const [show, kept] = [Math.min(Number(query.get('show')) || USUALLY_SHOWN, MOST_SHOWN), Number(query.get('card'))];
  const [placement, unsent]: [Placement, Unsent[]] = [{ ...all }, []];
  const matching = FOLDABLE.map((place) => all[place].filter((session) => session.cardId === kept || matches(session)));
  let room = show - matching.reduce((sum, { length }) => sum + Math.min(length, LEAST_PER_GROUP), 0);
  for (const [group, place] of FOLDABLE.entries()) {
    placement[place] = [];
    for (const [index, session] of matching[group]?.entries() ?? []) {
      if (index < LEAST_PER_GROUP || room-- > 0 || session.cardId === kept) placement[place].push(session);
      else unsent.push({ session, place });
    }
  }
  const crowd = { scope, unsent: countsOf(unsent) };
  return { placement, crowd, folds: foldsOf(unsent, query, show, namesOf, deps) };
}

/** What the filters offer, as pairs of a value and its label. */
export function choicesIn(
  all: Placement,
  namesOf: (session: Session) => CardNames,
  deps: Deps,
): Record<string, string[][]> {
  const sessions = Object.values(all).flat();
  const pairs = (keyOf: (session: Session) => string, labelOf = (value: string): string => value): string[][] =>
    [...new Set(sessions.map(keyOf))].sort().map((value) => [value, labelOf(value)]);
  return {
    project: pairs((session) => namesOf(session).project),
    machine: pairs(({ machineId }) => deps.machines.labelOf(machineId)),
    cli: pairs(
      ({ cli }) => cli,
      (cli) => deps.adapters.of({ cli }).label,
    ),
  };
}

export function filterFor(
  query: URLSearchParams,
  namesOf: (session: Session) => CardNames,
  deps: Deps,
): (session: Session) => boolean {
  const [project, machine, cli] = ['project', 'machine', 'cli'].map((name) => query.get(name));
  const words = (query.get('q') ?? '').toLowerCase().split(/\s+/).filter(Boolean);
  const hasWords = (session: Session): boolean => {
    const text = `${textOf(session, deps)} ${deps.machines.labelOf(session.machineId).toLowerCase()}`;
    return words.every((word) => text.includes(word));
  };
  return (session) =>
    (!machine || deps.machines.labelOf(session.machineId) === machine) &&
    (!cli || session.cli === cli) &&
    (!project || namesOf(session).project === project || projectNames(session).includes(project)) &&
    (words.length === 0 || hasWords(session));
}

function textOf(session: Session, { present, adapters }: Deps): string {
  const known = searched.get(session);
  if (known) return known;
  const { session_id, agent_id, state, title, project, branch, prompt, last_turn, running_tools } =
    present.view(session);
  const calls = running_tools.flatMap(({ name, summary }) => [name, summary]);
  const parts = [
    session_id,
    agent_id,
    state,
    groupOf(session),
    title,
    project,
    branch,
    prompt,
    last_turn?.message,
    ...calls,
  ];
  const text = [...parts, adapters.of(session).label].join(' ').toLowerCase();
  searched.set(session, text);
  return text;
}

const countsOf = (unsent: Unsent[]): Record<string, number> =>
  Object.fromEntries([...groupBy(unsent, ({ place }) => place)].map(([place, { length }]) => [place, length]));

/** By machine, then by project. Where neither divides them, one row shows more. */
function foldsOf(
  unsent: Unsent[],
  query: URLSearchParams,
  show: number,
  namesOf: (session: Session) => CardNames,
  deps: Deps,
): Map<string, string> {
  const by =
    !query.get('machine') && deps.machines.all().length > 1 ? 'machine' : query.get('project') ? 'show' : 'project';
  const nameOf = ({ session }: Unsent): string =>
    by === 'machine' ? deps.machines.labelOf(session.machineId) : namesOf(session).project;
  const groups = [...groupBy(unsent, nameOf)].sort(([a], [b]) => byNumbers(a, b));
  const rows = groups.slice(0, MOST_FOLDS).map(([name, members]) => ({
    name: by !== 'show' ? name : show < MOST_SHOWN ? 'Show more' : 'Search to reach the rest',
    field: by,
    value: by === 'show' ? String(show + CROWD) : name,
    isOffline: by === 'machine' && deps.machines.isOffline(members[0]?.session.machineId ?? ''),
    counts: countsOf(members),
  }));
  const rest = groups.slice(MOST_FOLDS).flatMap(([, members]) => members);
  if (rest.length > 0)
    rows.push({
      name: 'Search to reach the rest',
      field: 'show',
      value: String(MOST_SHOWN),
      isOffline: false,
      counts: countsOf(rest),
    });
  return new Map(
    rows.map((row) => {
      const id = `fold-${digest([row.field, row.name])}`;
      return [id, render('agents/fold', { ...row, id })];
    }),
  );
}
