// A page of a session's turns, as its templates want it.

import type { Adapters, Services } from '../../adapters/adapters.ts';
import type { CallOutcome } from '../../state/facts.ts';
import type { Session } from '../../state/session.ts';
import type { Remark, Step, SubagentRun, Turn } from '../../state/story.ts';
import type { Call } from '../../state/story-calls.ts';
import type { SessionView } from '../../state/view-schema.ts';
import type { EventRange, PageSize } from '../../store/history.ts';
import { readTurns } from '../../tracker/read-turns.ts';
import { type CallDetail, detailOf, excerpt, PREVIEW } from './call-detail.ts';

type Deps = Pick<Services, 'store' | 'present' | 'adapters'>;

interface CallRow extends Call, CallDetail {
  icon: string;
  /** When it began to run, or to wait. */
  since: number;
  /** `lost` has no result, and can no longer get one. */
  status: CallOutcome | 'running' | 'waiting' | 'lost';
  subagent?: SubagentRows;
}

interface SubagentRows extends Omit<SubagentRun, 'steps'> {
  steps: Row[];
  running: boolean;
}

type Row = CallRow | SubagentRows | Remark;

interface TurnRows extends Omit<Turn, 'steps'> {
  steps: Row[];
  /** The start of a prompt that is too long to show whole at first. */
  promptStart: string | null;
  /** It may have begun before this page's first event. */
  continued: boolean;
}

export interface Story {
  /** Oldest first. New events can still change these, so they are what an open page asks for again. */
  recent: TurnRows[];
  /** The first event of the recent turns. */
  recentFrom: number | undefined;
  settled: TurnRows[];
  /** The `before` of the page of earlier turns. */
  earlier: number | null;
  /** The first event on this page. */
  first: number | undefined;
}

// This bounds the time that a page takes to render.
const PAGE: PageSize = { turns: 20, events: 160, bytes: 1_500_000 };
const PROMPT_ROOM = { lines: 8, characters: 700 };

/** The session as it is now, which tells what has become of the calls that the log leaves open. */
interface Present {
  view: SessionView;
  adapters: Adapters;
}

export function storyOf({ store, present, adapters }: Deps, session: Session, range: EventRange): Story {
  const now = { view: present.view(session), adapters };
  const page = readTurns(store, session, range, PAGE);
  const isMidway = page.first?.kind !== 'session-started' && page.first?.kind !== 'prompt';
  const turns = page.turns.map((turn, index) => turnRows(turn, now, index === 0 && isMidway));
  const cut = range.from === undefined ? firstRecent(turns) : 0;
  const first = page.first?.id;
  return {
    recent: turns.slice(cut),
    recentFrom: cut > 0 ? turns[cut]?.entry.id : first,
    settled: turns.slice(0, cut),
    earlier: page.next,
    first,
  };
}

/** The last two turns and any with work still going on, from a prompt on, so that they read the same alone. */
function firstRecent(turns: TurnRows[]): number {
  const changing = turns.findIndex((turn, index) => index >= turns.length - 2 || turn.steps.some(isGoingOn));
  const prompted = turns.findLastIndex(({ entry }, index) => index <= changing && entry.kind === 'prompt');
  return Math.max(0, prompted);
}

function isGoingOn(row: Row): boolean {
  if (row.kind === 'subagent') return row.running;
  return row.kind === 'call' && (row.status === 'running' || row.subagent?.running === true);
}

function turnRows(turn: Turn, now: Present, continued: boolean): TurnRows {
  const start = turn.prompt && excerpt(turn.prompt, PROMPT_ROOM);
  const steps = turn.steps.map((step) => rowOf(step, now));
  return { ...turn, steps, continued, promptStart: start === turn.prompt ? null : start };
}

function rowOf(step: Step, now: Present): Row {
  if (step.kind === 'subagent') return subagentRows(step, now);
  if (step.kind !== 'call') return step;
  const { view, adapters } = now;
  const subagent = step.subagent && subagentRows(step.subagent, now);
  // The report is shown under the subagent's own steps.
  const shown = step.outcome === 'ok' && subagent?.report ? { ...step, result: undefined } : step;
  const detail = detailOf(shown, view.display.root, PREVIEW, adapters.describe(view));
  return {
    ...step,
    ...detail,
    icon: adapters.iconOf(step.tool),
    since: Date.parse(view.running_tools.find(({ id }) => id === step.id)?.since ?? '') || step.entry.at,
    status: step.outcome ?? openStatus(step, view),
    subagent,
  };
}

function subagentRows(subagent: SubagentRun, now: Present): SubagentRows {
  const running = now.view.subagents.some((known) => known.id === subagent.id && known.running);
  return { ...subagent, running, steps: subagent.steps.map((step) => rowOf(step, now)) };
}

function openStatus({ id, entry }: Call, { state, subagents, display }: SessionView): CallRow['status'] {
  if (id !== null && display.waiting_calls.includes(id)) return 'waiting';
  if (state === 'idle' || state === 'ended') return 'lost';
  const subagent = subagents.find((known) => known.id === entry.subagentId);
  return (subagent?.running ?? entry.at > display.idle_at) ? 'running' : 'lost';
}
