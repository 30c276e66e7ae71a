import { bounded, upsert } from '../lib/lists.ts';
import { openCalls, unclearedCalls } from './activity.ts';
import type { Moment } from './event.ts';
import { type Category, type FactOf, type RequestFields, UNNAMED_TOOL } from './facts.ts';
import type { CallEnd } from './outcome.ts';
import type { WaitingReason } from './session.ts';
import { markBusy } from './turns.ts';
import type { RequestView, SessionView } from './view-schema.ts';
import type { Request, SessionState, ToolCall } from './working-state.ts';

const REQUESTS_KEPT = 32;
// A request that arrives this soon after its call ended, and names its turn, was overtaken and not newly asked.
const OVERTAKEN_MS = 2000;
// A hint can come 6 s after its dialog.
const NOTIFICATION_LAG_MS = 15_000;
// On a busy machine, a request's hook can come this long after its dialog.
const REPORT_LAG_MS = 5000;

type Asked = RequestFields & Pick<Request, 'input' | 'grants'>;

export function reasonFor(category: Category | undefined): WaitingReason {
  if (category === 'question') return 'askUserQuestion';
  return category === 'plan' ? 'plan_approval' : 'permission_prompt';
}

const PRESUMED = 'seen-';

export const isPresumed = (requestId: string): boolean => requestId.startsWith(PRESUMED);

/** The request that a link means. A presumed one gives way to the report of the same wait, which has another id. */
export function requestLinkedTo(
  { requests, running_tools, display }: SessionView,
  id: string,
): RequestView | undefined {
  const named = requests.find((request) => request.id === id);
  if (named || !isPresumed(id)) return named;
  const callOrTime = id.slice(PRESUMED.length);
  const call = running_tools.find((tool) => tool.id === callOrTime);
  // An elicitation names no tool, and a request can have a summary where its call has none.
  if (call)
    return requests.find(
      ({ tool_name, summary }) => !tool_name || (tool_name === call.name && [summary, ''].includes(call.summary)),
    );
  const seenAt = Number(callOrTime);
  return display.answered_at < seenAt
    ? requests.find(({ since }) => Math.abs(Date.parse(since) - seenAt) < REPORT_LAG_MS)
    : undefined;
}

/** A wait that no request reported, described by the call that it is most likely about. */
export function presumedRequest(
  reason: WaitingReason,
  call: ToolCall | undefined,
  moment: Pick<Moment, 'at' | 'source'>,
): Request {
  const fields = {
    id: `${PRESUMED}${call?.id ?? Math.floor(moment.at)}`,
    reason,
    tool: call?.tool ?? null,
    input: call?.input ?? {},
    grants: [],
    subject: call?.subject ?? '',
    fingerprint: call?.fingerprint ?? null,
    selectedIndex: null,
  };
  const request = newRequest(fields, {
    ...moment,
    turnId: null,
    subagentId: call?.subagentId ?? null,
    trusted: call?.trusted ?? false,
  });
  return { ...request, callId: call?.id ?? null, doubtful: true };
}

export function openRequest(session: SessionState, fields: Asked, moment: Moment): SessionState {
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
  const duplicate = others.find((other) => isSameCall(request, other));

  if (call) {
    const paired = {
      ...request,
      callId: call.id,
      subagentId: call.subagentId,
      doubtful: request.doubtful || free.length > 1 || duplicate !== undefined,
    };
    return withRequests({ ...asked, calls: upsert(session.calls, { ...call, asked: true }) }, [...others, paired]);
  }
  if (duplicate) {
    // Either the same request again or the next one. Its new id makes sure that an answer meant for one misses the other.
    const replacement = { ...request, at: duplicate.at, callId: duplicate.callId, doubtful: true };
    return withRequests(asked, others.with(others.indexOf(duplicate), replacement));
  }
  return calls.some((other) => overtook(other, moment)) ? asked : withRequests(asked, [...others, request]);
}

/** Whether a request like this one is open, and no second call like its own has yet to ask. */
export const isAskedAlready = (session: SessionState, request: CallLike): boolean =>
  session.requests.some((open) => isSameCall(request, open)) &&
  !unclearedCalls(session).some((call) => !call.asked && isSameCall(request, call));

function overtook({ endedAt, asked, cleared }: ToolCall, { at, turnId }: Moment): boolean {
  if (endedAt === null) return cleared && !asked;
  return endedAt >= at || (turnId !== null && !asked && at - endedAt < OVERTAKEN_MS);
}

/** A hint opens a wait only if nothing else has reported or closed it. */
export function hintRequest(session: SessionState, hint: Asked, moment: Moment): SessionState {
  if (session.requests.length > 0) {
    const update = (request: Request): Request => {
      if (hint.reason !== 'askUserQuestion') return request;
      if (isHint(request)) return { ...request, ...hint, id: request.id, trusted: false };
      return request.reason === hint.reason ? { ...request, selectedIndex: hint.selectedIndex } : request;
    };
    return withRequests(session, session.requests.map(update));
  }
  const { asked, registry, status } = session;
  if (registry && status.state === 'waiting' && hint.reason === 'permission_prompt') return session;
  // A hint calls a question and a plan a permission too.
  const repeats = asked && (hint.reason === 'permission_prompt' || hint.reason === asked.reason);
  if (repeats && moment.at - asked.at < NOTIFICATION_LAG_MS) return session;
  const [call] = hint.reason === 'permission_prompt' ? unclearedCalls(session) : [];
  const about = call && {
    reason: reasonFor(call.category),
    tool: call.tool,
    subject: call.subject,
    input: call.input ?? {},
    callId: call.id,
    trusted: call.trusted,
  };
  return withRequests(markBusy(session, moment), [{ ...newRequest(hint, moment), ...about, doubtful: true }]);
}

/** A call's start is reported asynchronously, so it can come after its request. */
export function pairRequestWith(session: SessionState, call: ToolCall): SessionState {
  const request = session.requests.find((other) => other.callId === null && !isHint(other) && isSameCall(other, call));
  if (request) {
    const calls = upsert(session.calls, { ...call, asked: true });
    return withRequests(
      { ...session, calls },
      upsert(session.requests, { ...request, callId: call.id, subagentId: call.subagentId }),
    );
  }
  const overtaken = (other: Request): boolean =>
    isHint(other) && other.callId === null && other.at < call.at && !call.subagentId;
  return withRequests(
    session,
    session.requests.filter((other) => !overtaken(other)),
  );
}

/** Only the matching call closes a wait: other calls, and other agents, go on working beside it. */
export function closeRequestFor(session: SessionState, call: ToolCall, { at }: Moment): SessionState {
  const isAbout = (request: Request): boolean => {
    if (request.callId !== null || request.at > at) return false;
    if (isHint(request)) return request.subagentId === call.subagentId;
    if (request.reason === 'elicitation')
      return call.endedAt !== null && (call.tool === UNNAMED_TOOL || !request.server || call.server === request.server);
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
const wasLastCandidate = (session: SessionState, at: number): boolean =>
  session.status.state === 'waiting' &&
  at > session.status.since &&
  session.requests.length === 0 &&
  openCalls(session).every(({ cleared, category }) => cleared && category !== 'mcp');

export function answerRequest(
  session: SessionState,
  { id, denied }: FactOf<'request-answered'>,
  { at }: Moment,
): SessionState {
  const call = session.calls.find((other) =>
    session.requests.some((request) => request.id === id && request.callId === other.id),
  );
  const ends: CallEnd[] = denied ? [{ outcome: 'denied', basis: 'result' }] : [];
  const calls = call
    ? upsert(session.calls, { ...call, cleared: true, input: null, ends: [...call.ends, ...ends] })
    : session.calls;
  return close({ ...session, calls }, (request) => request.id === id, at);
}

export function answerElicitation(
  session: SessionState,
  { server }: FactOf<'elicitation-answered'>,
  { at }: Moment,
): SessionState {
  return close(
    session,
    (request) => request.reason === 'elicitation' && mayBeSame(request.server ?? null, server ?? null),
    at,
  );
}

export function holdRequest(
  session: SessionState,
  { id, held, hidesDialog, holder }: FactOf<'request-held'>,
  { at }: Moment,
): SessionState {
  const request = session.requests.find((other) => other.id === id);
  if (!request) return session;
  const shownAt = held && hidesDialog ? null : (request.shownAt ?? at);
  return withRequests(session, upsert(session.requests, { ...request, held, holder, shownAt }));
}

function close(session: SessionState, isClosed: (request: Request) => boolean, at: number): SessionState {
  if (!session.requests.some(isClosed)) return session;
  const requests = session.requests.filter((request) => !isClosed(request));
  return { ...session, requests, answeredAt: Math.max(session.answeredAt, at) };
}

/** What an event leaves out matches anything. */
const mayBeSame = (a: string | null, b: string | null): boolean => a === b || a === null || b === null;

type CallLike = Pick<Request, 'tool' | 'fingerprint' | 'subagentId' | 'anyAgent'> & { reason?: WaitingReason };

export function isSameCall(a: CallLike, b: CallLike): boolean {
  const sameKind = (a.reason === 'elicitation') === (b.reason === 'elicitation');
  const sameTool = mayBeSame(a.tool, b.tool) || a.tool === UNNAMED_TOOL || b.tool === UNNAMED_TOOL;
  const sameAgent = a.subagentId === b.subagentId || a.anyAgent === true;
  return sameKind && sameTool && sameAgent && mayBeSame(a.fingerprint, b.fingerprint);
}

/** Nothing has said what call it is about. */
const isHint = (request: Request): boolean => request.doubtful && request.fingerprint === null;

const withRequests = (session: SessionState, requests: Request[]): SessionState => ({
  ...session,
  requests: bounded(requests, REQUESTS_KEPT),
});

function newRequest(fields: Asked, { at, source, turnId, subagentId, trusted }: Moment): Request {
  return {
    ...fields,
    callId: null,
    subagentId,
    turnId,
    at,
    source,
    shownAt: at,
    held: false,
    trusted,
    doubtful: fields.doubtful ?? false,
  };
}
