// What is still going on in a session, worked out from the times of its facts.
import { isDelegation } from '../events/tools.ts';
import type { Marks, Outcome, Session, Subagent, Task, ToolCall } from './session.ts';

// A hook's time is taken a little after it fired, so the line that refuses a Stop can seem to come first.
const STOP_SKEW_MS = 1000;
// A turn's transcript line follows its hook well within this.
const HOOK_SILENCE_MS = 10_000;

export const latest = (marks: Marks): number => Math.max(marks.hook, marks.transcript);

export const hasEnded = (session: Session): boolean => session.end !== null && session.end.at >= session.revivedAt;

/** When the main agent last came to rest. Whatever it began before then is over. */
export function restedAt({ rest, end, stopBlockedAt, firstStopAt }: Session): number {
  const stopWasBlocked = rest.hook === firstStopAt && Math.abs(firstStopAt - stopBlockedAt) < STOP_SKEW_MS;
  const hook = stopWasBlocked ? Math.min(rest.hook, stopBlockedAt - 1) : rest.hook;
  return Math.max(hook, rest.transcript, rest.registry, end && !end.presumed ? end.at : 0);
}

export const inTurn = (session: Session): boolean => latest(session.busy) > restedAt(session);

export function isRunning(session: Session, subagent: Subagent): boolean {
  if (hasEnded(session) || (subagent.endedAt !== null && subagent.endedAt >= subagent.startedAt)) return false;
  if (subagent.startedAt > restedAt(session)) return true;
  if (!subagent.background) return isAwaitedInBackground(session);
  const { background, rest, end } = session;
  const stillListed = background.at < subagent.startedAt || background.tasks.some(({ id }) => id === subagent.id);
  return stillListed && subagent.startedAt > Math.max(rest.registry, end?.at ?? 0);
}

/** No event names a subagent's parent, but a call that waits for one stays open. */
function isAwaitedInBackground(session: Session): boolean {
  const delegates = ({ id }: Subagent): boolean =>
    session.calls.some(({ subagentId, tool, endedAt }) => subagentId === id && endedAt === null && isDelegation(tool));
  return session.subagents.some((parent) => parent.background && delegates(parent) && isRunning(session, parent));
}

export const runningSubagents = (session: Session): Subagent[] =>
  session.subagents.filter((subagent) => isRunning(session, subagent));

/** Whether something that an agent began at `at` can still be open. */
export function isCurrent(session: Session, { at, subagentId }: { at: number; subagentId: string | null }): boolean {
  if (hasEnded(session)) return false;
  const subagent = session.subagents.find(({ id }) => id === subagentId);
  return subagent ? isRunning(session, subagent) : at > restedAt(session);
}

export const openCalls = (session: Session): ToolCall[] =>
  session.calls.filter((call) => call.endedAt === null && isCurrent(session, call));

/** Open calls that a dialog could be about, the likeliest first. A delegation stays open while its subagent asks. */
export function unclearedCalls(session: Session): ToolCall[] {
  const calls = openCalls(session).filter((call) => !call.cleared);
  return [...calls.filter(({ tool }) => !isDelegation(tool)), ...calls.filter(({ tool }) => isDelegation(tool))];
}

/** How the last turn ended. An old CLI fires Stop after an error too, so the worse news wins. */
export function lastOutcome(session: Session): Outcome | null {
  const { state } = session.status;
  if (state === 'processing' || state === 'waiting') return null;
  const { error, interrupted, done } = session.outcomes;
  return [error, interrupted, done].find((outcome) => outcome && outcome.at >= latest(session.busy)) ?? null;
}

export const taskList = (session: Session): Task[] => session.tasks.filter(({ status }) => status !== 'deleted');

/** It shows turns, but sends no hooks. */
export const sendsNoHooks = ({ prompt, lastHookAt }: Session): boolean =>
  prompt !== null && prompt.at > lastHookAt + HOOK_SILENCE_MS;
