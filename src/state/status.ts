import { hasEnded, inTurn, lastIdleAt, latest, runningSubagents, unclearedCalls } from './activity.ts';
import { isSettled, requestInRegistry, stateIn } from './registry.ts';
import { presumedRequest, reasonFor } from './requests.ts';
import type { Source, State, Status } from './session.ts';
import type { Request, SessionState } from './working-state.ts';

type Verdict = Pick<Status, 'state' | 'source' | 'since'>;

/** `at` is the time of the event that it is worked out for. */
export function statusOf(session: SessionState, at: number): Status {
  const { state, source, since } = verdictOn(session);
  const reason = state === 'waiting' ? (requestsFacing(session)[0]?.reason ?? 'permission_prompt') : null;
  const confidence =
    source === 'transcript' || source === 'timeout' || mayHaveMovedOn(session, state, reason) ? 'low' : 'high';
  const before = session.status;
  if (state !== before.state || reason !== before.reason) {
    // The work that goes on after a wait began before it, but the state did not.
    const earliest = before.state === 'waiting' && state === 'processing' ? Math.max(before.since, at) : before.since;
    return {
      state,
      reason,
      source,
      confidence,
      since: Math.min(Math.max(since, earliest), Math.max(since, session.lastActiveAt)),
    };
  }
  return source === before.source && confidence === before.confidence ? before : { ...before, source, confidence };
}

/** Nothing will tell of an approval or of an early Esc (2.1.50/permission-approved, 2.1.50/interrupt-thinking). */
function mayHaveMovedOn({ attributes, registry }: SessionState, state: State, reason: Status['reason']): boolean {
  if (attributes.unseenApproval && reason === 'permission_prompt') return true;
  const isUntold = attributes.silentApprovals === true || attributes.hosted === true;
  return !registry && isUntold && (state === 'processing' || reason === 'permission_prompt');
}

/** The requests that the user faces now, oldest first. */
export const openRequests = (session: SessionState): Request[] =>
  session.status.state === 'waiting' ? requestsFacing(session) : [];

function requestsFacing(session: SessionState): Request[] {
  const reported = reportedRequests(session);
  const plan = reported.length === 0 && openProposal(session);
  if (plan)
    return [
      {
        ...presumedRequest('plan_approval', undefined, { at: plan.at, source: 'transcript' }),
        input: { plan: plan.text },
      },
    ];
  return reported.length > 0 || !session.registry ? reported : [requestInRegistry(session, session.registry)];
}

function reportedRequests(session: SessionState): Request[] {
  if (session.requests.length > 0 || session.registry) return session.requests;
  // With neither hooks nor a registry, a question or a plan in the transcript is still sure to be waiting.
  return unclearedCalls(session)
    .filter(
      ({ category, source, asked }) => source === 'transcript' && !asked && reasonFor(category) !== 'permission_prompt',
    )
    .map((call) => presumedRequest(reasonFor(call.category), call, call));
}

/** Only the next turn tells that the question about a plan has been answered. */
export function openProposal({ proposal, busyAt, revivedAt, attributes }: SessionState): SessionState['proposal'] {
  return proposal && proposal.at >= Math.max(latest(busyAt), revivedAt) && !attributes.headless ? proposal : null;
}

function verdictOn(session: SessionState): Verdict {
  const verdict = verdictOfSources(session);
  const plan = verdict.state === 'idle' && openProposal(session);
  return plan ? { state: 'waiting', source: 'transcript', since: plan.at } : verdict;
}

function verdictOfSources(session: SessionState): Verdict {
  const { end, registry, requests, status } = session;
  if (end && hasEnded(session)) return { state: 'ended', source: end.source, since: end.at };
  const reported = reportedVerdict(session);
  // A dialog that our held hook keeps off the screen is one that the registry cannot know of.
  if (!registry || requests.some(({ shownAt }) => shownAt === null)) return reported;
  const listed: Verdict = { state: stateIn(session, registry), source: 'registry', since: registry.at };
  if (listed.state === reported.state) return reported.source === 'hook' ? reported : listed;
  if (isSettled(session, registry)) return listed;
  // Until a new reading settles, the last word stands: the registry's own, if nothing has been told since.
  const standing =
    status.source === 'registry' && status.state !== 'ended' && status.since >= lastReportedAt(session, reported);
  if (!standing) return reported;
  // The registry can show idle for 40 ms between turns; a wait that has just closed is not that case.
  return status.state === 'waiting' ? listed : status;
}

const lastReportedAt = (session: SessionState, reported: Verdict): number =>
  Math.max(reported.since, session.answeredAt);

/** What hooks and the transcript say between them. */
function reportedVerdict(session: SessionState): Verdict {
  const [request] = reportedRequests(session);
  if (request) return { state: 'waiting', source: request.source, since: request.at };
  const { busyAt, idleAt, answeredAt, revivedAt, lastHookAt, startedAt } = session;
  const idleSince = lastIdleAt(session);
  const by = (state: State, byHook: boolean, since: number): Verdict => ({ state, source: sourceOf(byHook), since });
  if (inTurn(session)) return by('processing', busyAt.hook > idleSince, Math.max(latest(busyAt), answeredAt));
  if (worksInBackground(session, idleSince)) return by('processing', lastHookAt > 0, Math.max(idleSince, answeredAt));
  // A registry entry with no status is all that a session shows before its first prompt.
  if (lastHookAt === 0 && session.attributes.process && latest(busyAt) === 0)
    return { state: 'idle', source: 'registry', since: startedAt };
  const byHook = lastHookAt > 0 && Math.max(idleAt.hook, revivedAt) >= latest(busyAt);
  const subagentsEndedAt = session.subagents.map(({ endedAt, background }) => (background && endedAt) || 0);
  return by('idle', byHook, Math.max(idleSince, revivedAt, startedAt, ...subagentsEndedAt));
}

const sourceOf = (byHook: boolean): Source => (byHook ? 'hook' : 'transcript');

function worksInBackground(session: SessionState, idleSince: number): boolean {
  if (runningSubagents(session).some(({ background }) => background || idleSince === 0)) return true;
  // A finished subagent's result starts the next turn a moment later, and the registry stays busy (background-subagent).
  const justFinished = session.subagents.some(({ background, endedAt }) => background && (endedAt ?? 0) > idleSince);
  return justFinished && session.registry?.status === 'busy';
}
