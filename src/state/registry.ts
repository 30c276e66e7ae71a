import { hasEnded, inTurn, latest, openCalls, unclearedCalls } from './activity.ts';
import type { FactOf } from './facts.ts';
import { presumedRequest } from './requests.ts';
import type { State } from './session.ts';
import type { RegistryReading, Request, SessionState, ToolCall } from './working-state.ts';

// The file trails a hook by up to 310 ms, so an older status counts only if it is still there after that.
const TRAIL_MS = 400;
// It flashes idle between two turns, and can lead the hook that says what a wait is for.
const FLASH_MS = 110;
// With no hooks, what a wait is for comes from the transcript, which takes longer.
const TRANSCRIPT_LAG_MS = 300;
// A request that the registry has not shown for this long is closed for good; until then it is only hidden.
const GIVE_UP_MS = 3000;

export function stateIn(session: SessionState, { status }: RegistryReading): Exclude<State, 'ended'> {
  if (status === 'busy') return 'processing';
  // A panel that the user opens leaves a turn busy. One that holds up a call is the CLI's own (auto-mode).
  if (status === 'panel') return inTurn(session) && unclearedCalls(session).length > 0 ? 'waiting' : 'idle';
  return status === 'permission' || status === 'input' ? 'waiting' : 'idle';
}

/** The time from which a reading counts against the other sources. */
function settlesAt(session: SessionState, reading: RegistryReading): number {
  const { busyAt, idleAt, answeredAt, revivedAt, requests } = session;
  // The main agent's turns come and go behind a subagent's dialog (background-subagent-permission).
  const isSubagents = reading.status === 'permission' && likeliestAsker(session, reading.at)?.subagentId;
  const reportedAt = Math.max(
    isSubagents ? 0 : Math.max(latest(busyAt), latest(idleAt)),
    answeredAt,
    revivedAt,
    ...requests.map(({ shownAt }) => shownAt ?? 0),
  );
  const unexplained = reading.status !== 'busy' && reading.status !== 'idle' && openCalls(session).length === 0;
  const steadyAt = reading.at + (unexplained ? TRANSCRIPT_LAG_MS : FLASH_MS);
  return reading.at > reportedAt ? steadyAt : reportedAt + TRAIL_MS;
}

export const isSettled = (session: SessionState, reading: RegistryReading): boolean =>
  reading.readAt >= settlesAt(session, reading);

/** When reading the file again could change the session, though the file may not change. */
export function nextRegistryCheck(session: SessionState): number | null {
  const { registry, status, requests, idleAt } = session;
  if (!registry || hasEnded(session)) return null;
  const state = stateIn(session, registry);
  const undecided = state !== status.state || (state === 'idle' && idleAt.registry < registry.at);
  if (undecided && !isSettled(session, registry)) return settlesAt(session, registry);
  const shown = requests.flatMap(({ shownAt }) => shownAt ?? []);
  return state === 'waiting' || shown.length === 0 ? null : Math.min(...shown) + GIVE_UP_MS;
}

export function readRegistry(session: SessionState, { reading }: FactOf<'registry-read'>): SessionState {
  if (!reading) return { ...session, registry: null };
  const known = session.registry;
  const isNews = !known || reading.at > known.at || (reading.at === known.at && reading.readAt >= known.readAt);
  const next = { ...session, registry: isNews ? reading : known };
  if (stateIn(session, reading) === 'waiting') return next;

  const goneBefore = Math.max(reading.at - TRAIL_MS, reading.readAt - GIVE_UP_MS);
  next.requests = session.requests.filter(({ shownAt }) => shownAt === null || shownAt > goneBefore);
  if (reading.status === 'idle' && reading.readAt >= reading.at + FLASH_MS) {
    next.idleAt = { ...session.idleAt, registry: Math.max(session.idleAt.registry, reading.at) };
  }
  return next;
}

/** The wait that the registry reports and no hook has described. */
export function requestInRegistry(session: SessionState, { status, at }: RegistryReading): Request {
  const moment = { at, source: 'registry' } as const;
  if (status !== 'input') {
    const call = likeliestAsker(session, at);
    return presumedRequest(call?.category === 'plan' ? 'plan_approval' : 'permission_prompt', call, moment);
  }
  const question = unclearedCalls(session).find(({ category }) => category === 'question');
  const mcpCall = openCalls(session).find(({ category }) => category === 'mcp');
  return presumedRequest(mcpCall && !question ? 'elicitation' : 'askUserQuestion', question ?? mcpCall, moment);
}

/** A subagent's approved call looks the same as a waiting one, so it is the agent that moved as the dialog came up. */
function likeliestAsker(session: SessionState, shownAt: number): ToolCall | undefined {
  const calls = unclearedCalls(session).filter(({ category }) => category !== 'question');
  const distance = ({ subagentId }: ToolCall): number => {
    const moves = session.calls.flatMap((call) => (call.subagentId === subagentId ? [call.at, call.endedAt ?? 0] : []));
    return Math.min(...moves.map((at) => Math.abs(at - shownAt)));
  };
  return (
    calls.filter(({ category }) => category !== 'delegate').sort((a, b) => distance(a) - distance(b))[0] ?? calls[0]
  );
}
