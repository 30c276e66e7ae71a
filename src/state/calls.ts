import { objectOf } from '../lib/json.ts';
import { bounded, upsert } from '../lib/lists.ts';
import { sanitize } from '../lib/sanitize.ts';
import { isCurrent, lastIdleAt, openCalls } from './activity.ts';
import type { Moment } from './event.ts';
import type { CallFields, FactOf } from './facts.ts';
import { closeRequestFor, isSameCall, pairRequestWith } from './requests.ts';
import { openRequests } from './status.ts';
import { wakeSubagent } from './subagents.ts';
import { markBusy } from './turns.ts';
import type { SessionState, ToolCall } from './working-state.ts';

const CALLS_KEPT = 24;
const FILES_KEPT = 1000;
// An open call's input is saved with its session, so less of it is kept than in the log. A plan is read whole.
const LONGEST_KEPT_INPUT = 4096;

export function startCall(
  session: SessionState,
  { call, input }: FactOf<'call-started'>,
  moment: Moment,
): SessionState {
  if (findCall(session, call.id)) return session;
  const isOvertaken = ({ at, subagentId }: ToolCall): boolean => at >= moment.at && subagentId === moment.subagentId;
  if (call.isWrapper && session.calls.some(isOvertaken)) return session;
  const isLong = call.category !== 'plan' && JSON.stringify(input ?? {}).length > LONGEST_KEPT_INPUT;
  const started = newCall(call, moment);
  started.input = isLong ? sanitize(objectOf(input), LONGEST_KEPT_INPUT) : objectOf(input);
  started.trusted = moment.trusted && !isLong;
  return pairRequestWith(withCall(showWork(session, moment), started), started);
}

export function clearCall(
  session: SessionState,
  { id, running = false }: FactOf<'call-cleared'>,
  moment: Moment,
): SessionState {
  const known = findCall(session, id);
  if (!known) return session;
  const cleared = { ...known, cleared: true, ran: known.ran || running, input: null };
  // An import has no other sign of a wait (permission-approved).
  if (running && !known.ran && !known.cleared) cleared.resumedAt ??= moment.at;
  if (known.cleared) return withCall(session, cleared);
  return closeRequestFor(withCall(session, cleared), cleared, moment);
}

export function endCall(before: SessionState, fact: FactOf<'call-ended'>, moment: Moment): SessionState {
  const { call, outcome, basis } = fact;
  const written = outcome === 'ok' ? (call.paths ?? []) : [];
  const session = written.reduce((next, path) => writeFile(next, path, moment), noteCheck(before, fact, moment));
  const known = call.id === null ? findByInput(session, call, moment) : findCall(session, call.id);
  // A batch that quotes a refusal tells as much as the refusal's own line.
  const end = {
    outcome,
    basis: basis === 'omission' && fact.denial && !known?.ends.length ? 'result' : basis,
  } as const;
  const ends = [...(known?.ends ?? []).filter((other) => other.basis !== end.basis), end];
  if (known && known.endedAt !== null) return withCall(session, { ...known, ends });
  const ended = { ...(known ?? newCall(call, moment)), cleared: true, input: null, endedAt: moment.at, ends };
  // A hook of the user's own may have rewritten the input since the call began.
  ended.fingerprint = call.fingerprint ?? ended.fingerprint;
  const worked = known || moment.source !== 'hook' ? session : showWork(session, moment);
  return closeRequestFor(withCall(worked, ended), ended, moment);
}

/** Notes on each call that was waiting for the user, and no longer is, that its own time starts now. */
export function resumeCalls(before: SessionState, session: SessionState, at: number): SessionState {
  const still = new Set(openRequests(session).map(({ callId }) => callId));
  const over = new Set(openRequests(before).flatMap(({ callId }) => (still.has(callId) ? [] : callId)));
  if (over.size === 0) return session;
  return { ...session, calls: session.calls.map((call) => (over.has(call.id) ? { ...call, resumedAt: at } : call)) };
}

function noteCheck(session: SessionState, { call, outcome }: FactOf<'call-ended'>, { at }: Moment): SessionState {
  const known = call.id === null ? undefined : findCall(session, call.id);
  const hasRun = (call.isCheck ?? known?.isCheck) && (outcome === 'ok' || outcome === 'failed');
  if (!hasRun || at < (session.lastCheck?.at ?? 0)) return session;
  return { ...session, lastCheck: { command: call.subject, failed: outcome === 'failed', at } };
}

function writeFile(session: SessionState, path: string, { at }: Moment): SessionState {
  if (session.files.some((file) => file.path === path && file.at >= at)) return session;
  return {
    ...session,
    files: bounded([...session.files.filter((file) => file.path !== path), { path, at }], FILES_KEPT),
  };
}

/** A subagent's calls say nothing of the main agent, unless they are all that we know. */
const showWork = (session: SessionState, moment: Moment): SessionState =>
  moment.subagentId && lastIdleAt(session) > 0 ? wakeSubagent(session, moment) : markBusy(session, moment);

const findCall = (session: SessionState, id: string | null): ToolCall | undefined =>
  session.calls.findLast((call) => call.id === id);

const findByInput = (session: SessionState, reported: CallFields, { subagentId }: Moment): ToolCall | undefined =>
  openCalls(session).find((call) => isSameCall(call, { ...reported, subagentId }));

function newCall(
  { id, tool, category, subject, fingerprint, server, isCheck, isWrapper }: CallFields,
  { at, source, subagentId }: Moment,
): ToolCall {
  return {
    id: id ?? `unnamed-${at}`,
    tool,
    category,
    subject,
    fingerprint,
    server,
    isCheck,
    isWrapper,
    subagentId,
    source,
    at,
    cleared: false,
    asked: false,
    ran: false,
    input: null,
    endedAt: null,
    ends: [],
  };
}

function withCall(session: SessionState, call: ToolCall): SessionState {
  const isOpen = (other: ToolCall): boolean => other.endedAt === null && isCurrent(session, other);
  const wraps = (other: ToolCall): boolean =>
    other.isWrapper === true && other.endedAt === null && other.subagentId === call.subagentId;
  const calls = session.calls.some(wraps) ? session.calls.filter((other) => !wraps(other)) : session.calls;
  return { ...session, calls: bounded(upsert(calls, call), CALLS_KEPT, isOpen) };
}
