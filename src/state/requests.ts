import { isMcpTool, PLAN_TOOL, QUESTION_TOOL, UNNAMED_TOOL } from '../events/tools.ts';
import { openCalls, unclearedCalls } from './activity.ts';
import { bounded, upsert } from './lists.ts';
import type { FactOf, Moment, RequestFields } from './observation.ts';
import type { Request, Session, ToolCall, WaitingReason } from './session.ts';
import { markBusy } from './turns.ts';

const REQUESTS_KEPT = 32;
// A request that arrives this soon after its call ended, and names its turn, was overtaken and not newly asked.
const OVERTAKEN_MS = 2000;
// A dialog's Notification comes 6 s after the dialog.
const NOTIFICATION_LAG_MS = 15_000;

export function reasonFor(tool: string | null): WaitingReason {
  if (tool === QUESTION_TOOL) return 'askUserQuestion';
  return tool === PLAN_TOOL ? 'plan_approval' : 'permission_prompt';
}

/** A wait that no request reported, described by the call that it is most likely about. */
export function presumedRequest(
  reason: WaitingReason,
  call: ToolCall | undefined,
  moment: Pick<Moment, 'at' | 'source'>,
): Request {
  const fields = {
    id: `seen-${call?.id ?? Math.floor(moment.at)}`,
    reason,
    tool: call?.tool ?? null,
    input: call?.input ?? {},
    suggestions: [],
    fingerprint: call?.fingerprint ?? null,
    selectedIndex: null,
  };
  const request = newRequest(fields, { ...moment, turnId: null, subagentId: call?.subagentId ?? null });
  return { ...request, callId: call?.id ?? null, doubtful: true };
}

export function openRequest(session: Session, { request: fields }: FactOf<'request-opened'>, moment: Moment): Session {
  const request = newRequest(fields, moment);
  const asked = {
    ...(moment.subagentId ? session : markBusy(session, moment)),
    asked: session.asked && session.asked.at > moment.at ? session.asked : { at: moment.at, reason: request.reason },
  };
  const others = session.requests.filter((other) => !isHint(other));
  const calls = session.calls.filter((call) => isSameCall(request, call));
  const free = unclearedCalls(session).filter(
    (call) => calls.includes(call) && !others.some(({ callId }) => callId === call.id),
  );
  const [call] = free;
  const twin = others.find((other) => isSameCall(request, other));

  if (call) {
    const paired = { ...request, callId: call.id, doubtful: request.doubtful || free.length > 1 || twin !== undefined };
    return withRequests({ ...asked, calls: upsert(session.calls, { ...call, asked: true }) }, [...others, paired]);
  }
  if (twin) {
    // Either the same request again or the next one. Its new id makes sure that an answer meant for one misses the other.
    const replacement = { ...request, at: twin.at, callId: twin.callId, doubtful: true };
    return withRequests(asked, others.with(others.indexOf(twin), replacement));
  }
  return calls.some((other) => overtook(other, moment)) ? asked : withRequests(asked, [...others, request]);
}

function overtook({ endedAt, asked, cleared }: ToolCall, { at, turnId }: Moment): boolean {
  if (endedAt === null) return cleared && !asked;
  return endedAt >= at || (turnId !== null && !asked && at - endedAt < OVERTAKEN_MS);
}

/** A Notification opens a wait only if nothing else has reported or closed it. */
export function hintRequest(session: Session, { request: hint }: FactOf<'request-hinted'>, moment: Moment): Session {
  if (session.requests.length > 0) {
    const update = (request: Request): Request => {
      if (hint.reason !== 'askUserQuestion') return request;
      if (isHint(request)) return { ...request, ...hint, id: request.id };
      return request.reason === hint.reason ? { ...request, selectedIndex: hint.selectedIndex } : request;
    };
    return withRequests(session, session.requests.map(update));
  }
  const { asked, registry, status } = session;
  if (registry && status.state === 'waiting' && hint.reason === 'permission_prompt') return session;
  // Claude Code calls a question and a plan a permission too.
  const repeats = asked && (hint.reason === 'permission_prompt' || hint.reason === asked.reason);
  if (repeats && moment.at - asked.at < NOTIFICATION_LAG_MS) return session;
  const [call] = hint.reason === 'permission_prompt' ? unclearedCalls(session) : [];
  const about = call && { reason: reasonFor(call.tool), tool: call.tool, input: call.input ?? {}, callId: call.id };
  return withRequests(markBusy(session, moment), [{ ...newRequest(hint, moment), ...about, doubtful: true }]);
}

/** PreToolUse is asynchronous, so it can come after the request for its call. */
export function pairRequestWith(session: Session, call: ToolCall): Session {
  const request = session.requests.find((other) => other.callId === null && !isHint(other) && isSameCall(other, call));
  if (request) {
    const calls = upsert(session.calls, { ...call, asked: true });
    return withRequests({ ...session, calls }, upsert(session.requests, { ...request, callId: call.id }));
  }
  const overtaken = (other: Request): boolean =>
    isHint(other) && other.callId === null && other.at < call.at && !call.subagentId;
  return withRequests(
    session,
    session.requests.filter((other) => !overtaken(other)),
  );
}

/** Only the matching call closes a wait: other calls, and other agents, go on working beside it. */
export function closeRequestFor(session: Session, call: ToolCall, { at }: Moment): Session {
  const isAbout = (request: Request): boolean => {
    if (request.callId !== null || request.at > at) return false;
    if (isHint(request)) return request.subagentId === call.subagentId;
    if (request.reason === 'elicitation')
      return call.endedAt !== null && (call.tool === UNNAMED_TOOL || call.tool.startsWith(request.fingerprint ?? ''));
    return isSameCall(request, call);
  };
  const request = session.requests.find(({ callId }) => callId === call.id) ?? session.requests.find(isAbout);
  if (!request)
    return wasLastCandidate(session, at) ? { ...session, answeredAt: Math.max(session.answeredAt, at) } : session;
  return close(
    { ...session, calls: upsert(session.calls, { ...call, asked: true }) },
    (other) => other === request,
    at,
  );
}

/** A wait that only the registry told of is over once no call is left that it could be about. */
const wasLastCandidate = (session: Session, at: number): boolean =>
  session.status.state === 'waiting' &&
  at > session.status.since &&
  session.requests.length === 0 &&
  openCalls(session).every(({ cleared, tool }) => cleared && !isMcpTool(tool));

export function answerRequest(session: Session, { id }: FactOf<'request-answered'>, { at }: Moment): Session {
  const call = session.calls.find((other) =>
    session.requests.some((request) => request.id === id && request.callId === other.id),
  );
  const calls = call ? upsert(session.calls, { ...call, cleared: true, input: null }) : session.calls;
  return close({ ...session, calls }, (request) => request.id === id, at);
}

export function answerElicitation(
  session: Session,
  { fingerprint }: FactOf<'elicitation-answered'>,
  { at }: Moment,
): Session {
  return close(
    session,
    (request) => request.reason === 'elicitation' && mayBeSame(request.fingerprint, fingerprint),
    at,
  );
}

export function holdRequest(
  session: Session,
  { id, held, hidesDialog }: FactOf<'request-held'>,
  { at }: Moment,
): Session {
  const request = session.requests.find((other) => other.id === id);
  if (!request) return session;
  const shownAt = held && hidesDialog ? null : (request.shownAt ?? at);
  return withRequests(session, upsert(session.requests, { ...request, held, shownAt }));
}

function close(session: Session, isClosed: (request: Request) => boolean, at: number): Session {
  if (!session.requests.some(isClosed)) return session;
  const requests = session.requests.filter((request) => !isClosed(request));
  return { ...session, requests, answeredAt: Math.max(session.answeredAt, at) };
}

/** What an event leaves out matches anything. */
const mayBeSame = (a: string | null, b: string | null): boolean => a === b || a === null || b === null;

type CallLike = Pick<Request, 'tool' | 'fingerprint' | 'subagentId'> & { reason?: WaitingReason };

export function isSameCall(a: CallLike, b: CallLike): boolean {
  const sameKind = (a.reason === 'elicitation') === (b.reason === 'elicitation');
  const sameTool = mayBeSame(a.tool, b.tool) || a.tool === UNNAMED_TOOL || b.tool === UNNAMED_TOOL;
  return sameKind && sameTool && a.subagentId === b.subagentId && mayBeSame(a.fingerprint, b.fingerprint);
}

/** It came from a Notification, which cannot say what call it is about. */
const isHint = (request: Request): boolean => request.doubtful && request.fingerprint === null;

const withRequests = (session: Session, requests: Request[]): Session => ({
  ...session,
  requests: bounded(requests, REQUESTS_KEPT),
});

function newRequest(fields: RequestFields, { at, source, turnId, subagentId }: Moment): Request {
  return {
    ...fields,
    callId: null,
    subagentId,
    turnId,
    at,
    source,
    shownAt: at,
    held: false,
    doubtful: fields.doubtful ?? false,
  };
}
