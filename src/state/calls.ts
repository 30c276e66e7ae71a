import { isCurrent, openCalls, restedAt } from './activity.ts';
import { bounded, upsert } from './lists.ts';
import type { CallFields, FactOf, Moment } from './observation.ts';
import { closeRequestFor, isSameCall, pairRequestWith } from './requests.ts';
import type { Session, ToolCall } from './session.ts';
import { wakeSubagent } from './subagents.ts';
import { markBusy } from './turns.ts';

const CALLS_KEPT = 24;
const FILES_KEPT = 1000;

export function startCall(session: Session, { call, input }: FactOf<'call-started'>, moment: Moment): Session {
  if (findCall(session, call.id)) return session;
  const started = { ...newCall(call, moment), input };
  return pairRequestWith(withCall(showWork(session, moment), started), started);
}

export function clearCall(session: Session, { id }: FactOf<'call-cleared'>, moment: Moment): Session {
  const known = findCall(session, id);
  if (!known || known.cleared) return session;
  const cleared = { ...known, cleared: true, input: null };
  return closeRequestFor(withCall(session, cleared), cleared, moment);
}

export function endCall(session: Session, { call, failed }: FactOf<'call-ended'>, moment: Moment): Session {
  const known = call.id === null ? findByInput(session, call, moment) : findCall(session, call.id);
  if (known && known.endedAt !== null) return session;
  const ended = { ...(known ?? newCall(call, moment)), cleared: true, input: null, endedAt: moment.at, failed };
  // A hook of the user's own may have rewritten the input since the call began.
  ended.fingerprint = call.fingerprint ?? ended.fingerprint;
  const worked = known || moment.source !== 'hook' ? session : showWork(session, moment);
  return closeRequestFor(withCall(worked, ended), ended, moment);
}

export function writeFile(session: Session, { path }: FactOf<'file-written'>, { at }: Moment): Session {
  if (session.files.some((file) => file.path === path && file.at >= at)) return session;
  return {
    ...session,
    files: bounded([...session.files.filter((file) => file.path !== path), { path, at }], FILES_KEPT),
  };
}

/** A subagent's calls say nothing of the main agent, unless they are all that we know. */
const showWork = (session: Session, moment: Moment): Session =>
  moment.subagentId && restedAt(session) > 0 ? wakeSubagent(session, moment) : markBusy(session, moment);

const findCall = (session: Session, id: string | null): ToolCall | undefined =>
  session.calls.findLast((call) => call.id === id);

const findByInput = (session: Session, told: CallFields, { subagentId }: Moment): ToolCall | undefined =>
  openCalls(session).find((call) => isSameCall(call, { ...told, subagentId }));

function newCall({ id, tool, subject, fingerprint }: CallFields, { at, source, subagentId }: Moment): ToolCall {
  return {
    id: id ?? `unnamed-${at}`,
    tool,
    subject,
    fingerprint,
    subagentId,
    source,
    at,
    cleared: false,
    asked: false,
    input: null,
    endedAt: null,
    failed: false,
  };
}

function withCall(session: Session, call: ToolCall): Session {
  const isOpen = (other: ToolCall): boolean => other.endedAt === null && isCurrent(session, other);
  return { ...session, calls: bounded(upsert(session.calls, call), CALLS_KEPT, isOpen) };
}
