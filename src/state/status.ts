// From a session's facts to the one state that its card shows.
import { versionAtLeast } from '../text.ts';
import { hasEnded, inTurn, latest, restedAt, runningSubagents, unclearedCalls } from './activity.ts';
import { isSettled, requestInRegistry, stateIn } from './registry.ts';
import { presumedRequest, reasonFor } from './requests.ts';
import type { Request, Session, Source, State, Status } from './session.ts';

type Verdict = Pick<Status, 'state' | 'source' | 'since'>;

const FIRST_WITH_INTERRUPT = '2.1.335';

export function statusOf(session: Session): Status {
  const { state, source, since } = verdictOn(session);
  const reason = state === 'waiting' ? (requestsFacing(session)[0]?.reason ?? 'permission_prompt') : null;
  const confidence =
    source === 'transcript' || source === 'timeout' || mayHaveMovedOn(session, state, reason) ? 'low' : 'high';
  const before = session.status;
  if (state !== before.state || reason !== before.reason) {
    return {
      state,
      reason,
      source,
      confidence,
      since: Math.min(Math.max(since, before.since), Math.max(since, session.lastActiveAt)),
    };
  }
  return source === before.source && confidence === before.confidence ? before : { ...before, source, confidence };
}

/** With no registry status and no Interrupt hook, a version tells of neither an approval nor an early Esc. */
function mayHaveMovedOn(
  { attributes: { version }, registry }: Session,
  state: State,
  reason: Status['reason'],
): boolean {
  const isMute = !registry && version !== undefined && !versionAtLeast(version, FIRST_WITH_INTERRUPT);
  return isMute && (state === 'processing' || reason === 'permission_prompt');
}

/** The requests that the user faces now, oldest first. */
export const openRequests = (session: Session): Request[] =>
  session.status.state === 'waiting' ? requestsFacing(session) : [];

function requestsFacing(session: Session): Request[] {
  const told = toldRequests(session);
  return told.length > 0 || !session.registry ? told : [requestInRegistry(session, session.registry)];
}

function toldRequests(session: Session): Request[] {
  if (session.requests.length > 0 || session.registry) return session.requests;
  // With neither hooks nor a registry, a question or a plan in the transcript is still sure to be waiting.
  return unclearedCalls(session)
    .filter(({ tool, source, asked }) => source === 'transcript' && !asked && reasonFor(tool) !== 'permission_prompt')
    .map((call) => presumedRequest(reasonFor(call.tool), call, call));
}

function verdictOn(session: Session): Verdict {
  const { end, registry, requests, status } = session;
  if (end && hasEnded(session)) return { state: 'ended', source: end.source, since: end.at };
  const told = toldVerdict(session);
  // A dialog that our held hook keeps off the screen is one that the registry cannot know of.
  if (!registry || requests.some(({ shownAt }) => shownAt === null)) return told;
  const listed: Verdict = { state: stateIn(session, registry), source: 'registry', since: registry.at };
  if (listed.state === told.state) return told.source === 'hook' ? told : listed;
  if (isSettled(session, registry)) return listed;
  // Until a new reading settles, the last word stands: the registry's own, if nothing has been told since.
  const standing =
    status.source === 'registry' && status.state !== 'ended' && status.since >= lastToldAt(session, told);
  if (!standing) return told;
  // The end of its own wait is no flash, and the transcript may be too far behind to say what follows.
  return status.state === 'waiting' ? listed : status;
}

const lastToldAt = (session: Session, told: Verdict): number => Math.max(told.since, session.answeredAt);

/** What hooks and the transcript say between them. */
function toldVerdict(session: Session): Verdict {
  const [request] = toldRequests(session);
  if (request) return { state: 'waiting', source: request.source, since: request.at };
  const { busy, rest, answeredAt, revivedAt, lastHookAt, startedAt } = session;
  const rested = restedAt(session);
  const by = (state: State, byHook: boolean, since: number): Verdict => ({ state, source: sourceOf(byHook), since });
  if (inTurn(session)) return by('processing', busy.hook > rested, Math.max(latest(busy), answeredAt));
  if (worksInBackground(session, rested)) return by('processing', lastHookAt > 0, Math.max(rested, answeredAt));
  // A registry entry with no status is all that a session shows before its first prompt.
  if (lastHookAt === 0 && session.attributes.process && latest(busy) === 0)
    return { state: 'idle', source: 'registry', since: startedAt };
  const byHook = lastHookAt > 0 && Math.max(rest.hook, revivedAt) >= latest(busy);
  const subagentsEndedAt = session.subagents.map(({ endedAt, background }) => (background && endedAt) || 0);
  return by('idle', byHook, Math.max(rested, revivedAt, startedAt, ...subagentsEndedAt));
}

const sourceOf = (byHook: boolean): Source => (byHook ? 'hook' : 'transcript');

function worksInBackground(session: Session, rested: number): boolean {
  if (runningSubagents(session).some(({ background }) => background || rested === 0)) return true;
  // A finished subagent's result starts the next turn a moment later, and the registry stays busy across the gap.
  const justFinished = session.subagents.some(({ background, endedAt }) => background && (endedAt ?? 0) > rested);
  return justFinished && session.registry?.status === 'busy';
}
