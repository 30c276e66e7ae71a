// What is still going on in a session, worked out from the times of its facts.
import type { AgentTask, SessionState, Subagent, TimeBySource, ToolCall, TurnOutcome } from './working-state.ts';

// A hook's time is taken a little after it fired, so the line that refuses a turn's end can seem to come first
// (stop-hook-blocks).
const STOP_SKEW_MS = 1000;
// A turn's transcript line follows its hook well within this.
const HOOK_SILENCE_MS = 10_000;

export const latest = (times: TimeBySource): number => Math.max(times.hook, times.transcript);

export const hasEnded = (session: SessionState): boolean => session.end !== null && session.end.at >= session.revivedAt;

/** When the main agent last became idle. Whatever it began before then is over. */
export function lastIdleAt({ idleAt, end, stopBlockedAt, firstStopAt }: SessionState): number {
  const stopWasBlocked = idleAt.hook === firstStopAt && Math.abs(firstStopAt - stopBlockedAt) < STOP_SKEW_MS;
  const hook = stopWasBlocked ? Math.min(idleAt.hook, stopBlockedAt - 1) : idleAt.hook;
  return Math.max(hook, idleAt.transcript, idleAt.registry, end && !end.presumed ? end.at : 0);
}

export const inTurn = (session: SessionState): boolean => latest(session.busyAt) > lastIdleAt(session);

/** As its card shows it: the registry can overrule a turn that only seemed to begin. */
export const isAtWork = (session: SessionState): boolean => inTurn(session) && session.status.state !== 'idle';

export function isRunning(session: SessionState, subagent: Subagent): boolean {
  if (hasEnded(session) || (subagent.endedAt !== null && subagent.endedAt >= subagent.startedAt)) return false;
  if (subagent.startedAt > lastIdleAt(session)) return true;
  if (!subagent.background) return isAwaitedInBackground(session);
  const { background, idleAt, end } = session;
  const stillListed = background.at < subagent.startedAt || background.tasks.some(({ id }) => id === subagent.id);
  return stillListed && subagent.startedAt > Math.max(idleAt.registry, end?.at ?? 0);
}

/** No event names a subagent's parent, but a call that waits for one stays open. */
function isAwaitedInBackground(session: SessionState): boolean {
  const delegates = ({ id }: Subagent): boolean =>
    session.calls.some(
      ({ subagentId, category, endedAt }) => subagentId === id && endedAt === null && category === 'delegate',
    );
  return session.subagents.some((parent) => parent.background && delegates(parent) && isRunning(session, parent));
}

export const runningSubagents = (session: SessionState): Subagent[] =>
  session.subagents.filter((subagent) => isRunning(session, subagent));

/** The main agent has ended its turn, and only its subagents go on. */
export const worksOnlyInBackground = (session: SessionState): boolean =>
  session.status.state === 'processing' &&
  !inTurn(session) &&
  runningSubagents(session).some(({ background }) => background);

/** Whether something that an agent began at `at` can still be open. */
export function isCurrent(
  session: SessionState,
  { at, subagentId }: { at: number; subagentId: string | null },
): boolean {
  if (hasEnded(session)) return false;
  const subagent = session.subagents.find(({ id }) => id === subagentId);
  return subagent ? isRunning(session, subagent) : at > lastIdleAt(session);
}

export const openCalls = (session: SessionState): ToolCall[] =>
  session.calls.filter((call) => call.endedAt === null && isCurrent(session, call));

/** Open calls that a dialog could be about, the likeliest first. A delegation stays open while its subagent asks. */
export function unclearedCalls(session: SessionState): ToolCall[] {
  const calls = openCalls(session).filter((call) => !call.cleared);
  return calls.sort((a, b) => Number(a.category === 'delegate') - Number(b.category === 'delegate'));
}

/** How the last turn ended. A CLI may call a failed turn done as well (2.1.50/api-error), so the worse outcome wins. */
export function lastOutcome(session: SessionState): TurnOutcome | null {
  const { state } = session.status;
  if (state === 'processing' || state === 'waiting') return null;
  const { error, interrupted, done } = session.outcomes;
  // A prompt that the CLI had queued runs after an interrupt, and was reported before it.
  const cutShort = done && interrupted && done.at > interrupted.at ? undefined : interrupted;
  return [error, cutShort, done].find((outcome) => outcome && outcome.at >= latest(session.busyAt)) ?? null;
}

/** Whether a prompt that was typed into a turn at a time has been taken up, as its transcript or the turn's end shows. */
export const hasReadSince = ({ promptWrittenAt = 0, outcomes }: SessionState, since: number): boolean =>
  promptWrittenAt >= since || Object.values(outcomes).some((outcome) => outcome && outcome.at > since);

export const taskList = (session: SessionState): AgentTask[] =>
  session.tasks.filter(({ status }) => status !== 'deleted');

/** It shows turns, but sends no hooks. */
export const sendsNoHooks = ({ prompt, lastHookAt }: SessionState): boolean =>
  prompt !== null && !prompt.isLocal && prompt.at > lastHookAt + HOOK_SILENCE_MS;

/** How many requests to the model have failed in a row, while nothing has come of it since. */
export function retries(session: SessionState): number {
  const { retry, status, busyAt, context, said } = session;
  const progressAt = Math.max(latest(busyAt), lastIdleAt(session), context.at, ...said.map(({ at }) => at));
  return status.state === 'processing' && retry && retry.at >= progressAt ? retry.count : 0;
}
