// A page of a session's turns, as its templates want it.
import { textOf } from '../../json.ts';
import { isCurrent, isRunning } from '../../state/activity.ts';
import type { Session } from '../../state/session.ts';
import { openRequests } from '../../state/status.ts';
import type { EventRange, HistoryQueries } from '../../store/history.ts';
import { type CallDetail, detailOf, excerpt, PREVIEW } from './call-detail.ts';
import { type Call, pairCalls, settle } from './calls.ts';
import { type Remark, type Step, type Subagent, type Turn, turnsOf } from './turns.ts';

interface CallRow extends Omit<Call, 'status'>, CallDetail {
  /** `lost` has no result, and can no longer get one. */
  status: Exclude<Call['status'], 'open'> | 'running' | 'waiting' | 'lost';
  subagent?: SubagentRows;
}

interface SubagentRows extends Omit<Subagent, 'steps'> {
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
  /** Newest first. New events can still change these, so they are what an open page asks for again. */
  recent: TurnRows[];
  /** The first event of the recent turns. */
  recentFrom: number | undefined;
  settled: TurnRows[];
  /** The `before` of the page of earlier turns. */
  earlier: number | null;
  /** The first event on this page. */
  first: number | undefined;
}

const PROMPT_ROOM = { lines: 8, characters: 700 };

export function storyOf(history: HistoryQueries, session: Session, range: EventRange): Story {
  const { entries, next } = history.turns(session, range);
  const calls = pairCalls(entries);
  if (range.before !== undefined) settleFromLaterPages(history, session, calls, range.before);
  const isMidway = !['SessionStart', 'UserPromptSubmit'].includes(entries[0]?.type ?? '');
  const turns = turnsOf(entries, calls).map((turn, index) => turnRows(turn, session, index === 0 && isMidway));
  const cut = range.from === undefined ? firstRecent(turns) : 0;
  const first = entries[0]?.id;
  return {
    recent: turns.slice(cut).reverse(),
    recentFrom: cut > 0 ? turns[cut]?.entry.id : first,
    settled: turns.slice(0, cut).reverse(),
    earlier: next,
    first,
  };
}

/** The last two turns and any with work still going on, from a prompt on, so that they read the same alone. */
function firstRecent(turns: TurnRows[]): number {
  const changing = turns.findIndex((turn, index) => index >= turns.length - 2 || turn.steps.some(isGoingOn));
  const prompted = turns.findLastIndex(({ entry }, index) => index <= changing && entry.type === 'UserPromptSubmit');
  return Math.max(0, prompted);
}

function isGoingOn(row: Row): boolean {
  if (row.kind === 'subagent') return row.running;
  return row.kind === 'call' && (row.status === 'running' || row.subagent?.running === true);
}

function settleFromLaterPages(history: HistoryQueries, session: Session, calls: Call[], from: number): void {
  const open = new Map(calls.flatMap((call) => (call.id && call.status === 'open' ? [[call.id, call] as const] : [])));
  if (open.size === 0) return;
  for (const entry of history.callResults(session, [...open.keys()], from)) {
    const call = open.get(textOf(entry.data.tool_use_id) ?? '');
    if (call) settle(call, entry);
  }
}

function turnRows(turn: Turn, session: Session, continued: boolean): TurnRows {
  const start = turn.prompt && excerpt(turn.prompt, PROMPT_ROOM);
  const steps = turn.steps.map((step) => rowOf(step, session));
  return { ...turn, steps, continued, promptStart: start === turn.prompt ? null : start };
}

function rowOf(step: Step, session: Session): Row {
  if (step.kind === 'subagent') return subagentRows(step, session);
  if (step.kind !== 'call') return step;
  const subagent = step.subagent && subagentRows(step.subagent, session);
  // The report is shown under the subagent's own steps.
  const told = step.status === 'done' && subagent?.report ? { ...step, result: undefined } : step;
  return { ...step, ...detailOf(told, session.root, PREVIEW), status: statusOf(step, session), subagent };
}

function subagentRows(subagent: Subagent, session: Session): SubagentRows {
  const running = session.subagents.some((known) => known.id === subagent.id && isRunning(session, known));
  return { ...subagent, running, steps: subagent.steps.map((step) => rowOf(step, session)) };
}

function statusOf({ status, id, entry }: Call, session: Session): CallRow['status'] {
  if (status !== 'open') return status;
  if (openRequests(session).some(({ callId }) => callId === id)) return 'waiting';
  const subagentId = textOf(entry.data.agent_id) ?? null;
  return session.status.state !== 'idle' && isCurrent(session, { at: entry.at, subagentId }) ? 'running' : 'lost';
}
