import type { Config } from '../config/schema.ts';
import { hasEnded, inTurn, isCurrent, latest, openCalls } from './activity.ts';
import { clearCall, endCall, resumeCalls, startCall } from './calls.ts';
import type { Moment, SessionEvent, Translation } from './event.ts';
import type { Fact } from './facts.ts';
import { applyAttributes, endSession, isFromFormerProcess, startSession } from './lifecycle.ts';
import { readRegistry } from './registry.ts';
import { answerElicitation, answerRequest, hintRequest, holdRequest, openRequest } from './requests.ts';
import { statusOf } from './status.ts';
import { adoptBackground, endSubagent, linkSubagent, startSubagent } from './subagents.ts';
import { changeTask, listTasks } from './tasks.ts';
import {
  blockStop,
  datedAt,
  endCompaction,
  endTurn,
  markBusy,
  noteWords,
  seeTurn,
  startCompaction,
  startTurn,
} from './turns.ts';
import type { SessionState, TentativeReply } from './working-state.ts';

/** The part of an event that the reducer reads. */
export type Observed = Translation & Pick<SessionEvent, 'at' | 'source'> & { trusted?: boolean };

export interface ReducerOptions {
  sessionTimeoutMs: number;
}

export const reducerOptions = ({ hooks }: Config): ReducerOptions => ({
  sessionTimeoutMs: hooks.session_timeout * 1000,
});

// How long a reply with no stop reason must stand alone to count as the end of its turn.
export const REPLY_SILENCE_MS = 600;

/** The session after an event. Pure: the same input always gives the same session. */
export function reduce(session: SessionState, event: Observed, options: ReducerOptions): SessionState {
  if (isFromFormerProcess(session, event)) return session;
  const { at, source, turnId = null, subagentId = null, trusted = false } = event;
  const moment = { at, source, turnId, subagentId, trusted };
  const reply = concludedReply(session, event);
  let next = applyAttributes(reply ? endTurnWith(session, reply) : session, event);
  for (const fact of event.facts) {
    if (OPENS_TURN.has(fact.kind)) next = seeTurn(next, moment);
    next = apply(next, fact, { ...moment, at: datedAt(next, fact, moment) }, event, options);
  }
  return session.status.state === 'waiting' ? resumeCalls(session, settle(next, at), at) : settle(next, at);
}

/** When the mere passing of time will change the session; the tracker then sends it a tick. */
export function tickDueAt(session: SessionState, options: ReducerOptions): number | null {
  if (hasEnded(session)) return null;
  const reply = unansweredReply(session);
  if (reply) return reply.at + REPLY_SILENCE_MS;
  return session.attributes.process || session.attributes.hosted
    ? null
    : session.lastActiveAt + options.sessionTimeoutMs;
}

/** The reply that an event shows to have ended its turn, in a transcript that does not say so itself. */
export function concludedReply(session: SessionState, { at, facts }: Observed): TentativeReply | null {
  const reply = unansweredReply(session);
  if (!reply || at < reply.at) return null;
  const concludes = (fact: Fact): boolean =>
    fact.kind === 'turn-started' ||
    (fact.kind === 'turn-ended' && fact.outcome === null) ||
    ((fact.kind === 'tick' || fact.kind === 'compacted') && at >= reply.at + REPLY_SILENCE_MS);
  return facts.some(concludes) ? reply : null;
}

/** A session known only from an old transcript is history, until something shows that it runs. */
export function asHistory(session: SessionState): SessionState {
  if (hasEnded(session) && !session.end?.presumed) return session;
  const ending = {
    at: Math.max(session.lastActiveAt, session.revivedAt),
    source: 'transcript',
    reason: null,
    presumed: true,
    isLastLine: !hasEnded(session) || session.end?.isLastLine,
  } as const;
  const ended = settle({ ...session, end: ending }, ending.at);
  return { ...ended, status: { ...ended.status, since: ending.at } };
}

const OPENS_TURN = new Set<Fact['kind']>([
  'turn-started',
  'turn-ended',
  'compacting',
  'call-started',
  'call-ended',
  'request-opened',
]);

function apply(
  session: SessionState,
  fact: Fact,
  moment: Moment,
  { exact }: Observed,
  options: ReducerOptions,
): SessionState {
  switch (fact.kind) {
    case 'started':
      return startSession(session, fact, moment);
    case 'ended':
      return endSession(session, fact, moment);
    case 'turn-started':
      return startTurn(session, fact, moment);
    case 'turn-ended':
      return adoptBackground(endTurn(session, fact, moment), fact, moment);
    case 'stop-blocked':
      return blockStop(session, moment);
    case 'working':
      return markBusy(session, moment);
    case 'retrying':
      return { ...session, retry: { at: moment.at, count: fact.count } };
    case 'replied':
      return { ...session, tentativeReply: { at: moment.at, text: fact.text, line: fact.line } };
    case 'compacting':
      return startCompaction(session, fact, moment);
    case 'compacted':
      return endCompaction(session, fact, moment);
    case 'call-started':
      return startCall(session, fact, moment);
    case 'call-cleared':
      return clearCall(session, fact, moment);
    case 'call-ended':
      return endCall(session, fact, moment);
    case 'said':
      return noteWords(session, fact, moment);
    case 'decided':
      return session;
    case 'request-opened':
      return openRequest(session, { input: {}, grants: [], ...exact, ...fact.request }, moment);
    case 'request-hinted':
      return hintRequest(session, { input: {}, grants: [], ...exact, ...fact.request }, moment);
    case 'request-held':
      return holdRequest(session, fact, moment);
    case 'request-answered':
      return answerRequest(session, fact, moment);
    case 'elicitation-answered':
      return answerElicitation(session, fact, moment);
    case 'subagent-started':
      return startSubagent(session, fact, moment);
    case 'subagent-linked':
      return linkSubagent(session, fact, moment);
    case 'subagent-ended':
      return endSubagent(session, fact, moment);
    case 'task-changed':
      return changeTask(session, fact, moment);
    case 'tasks-listed':
      return listTasks(session, fact, moment);
    case 'context-used':
      if (moment.at < session.context.at) return session;
      return { ...session, context: { ...session.context, tokens: fact.tokens, at: moment.at } };
    case 'pull-request-opened':
      return moment.trusted ? { ...session, pullRequest: fact.url } : session;
    case 'window-sized':
      return { ...session, context: { ...session.context, window: fact.tokens } };
    case 'usage-totalled':
      return { ...session, usage: fact.usage };
    case 'registry-read':
      return readRegistry(session, fact);
    case 'noted':
      return { ...session, notes: { ...session.notes, ...fact.notes } };
    case 'tick':
      return tick(session, moment.at, options);
  }
}

function tick(session: SessionState, now: number, options: ReducerOptions): SessionState {
  const due = tickDueAt(session, options);
  if (due === null || now < due) return session;
  return { ...session, end: { at: due, source: 'timeout', reason: null, presumed: true } };
}

function endTurnWith(session: SessionState, reply: TentativeReply): SessionState {
  return endTurn(
    session,
    { kind: 'turn-ended', outcome: 'done', text: reply.text },
    { at: reply.at, source: 'transcript', turnId: null, subagentId: null, trusted: true },
  );
}

/** A reply with nothing after it, in a session where no better source will tell that the turn is over. */
function unansweredReply(session: SessionState): TentativeReply | null {
  const { tentativeReply: reply, registry, lastHookAt, busyAt } = session;
  if (!reply || registry || lastHookAt > 0 || reply.at < latest(busyAt)) return null;
  return inTurn(session) && openCalls(session).length === 0 ? reply : null;
}

function settle(session: SessionState, at: number): SessionState {
  const requests = session.requests.filter((request) => isCurrent(session, request));
  const tidied = requests.length === session.requests.length ? session : { ...session, requests };
  const status = statusOf(tidied, at);
  return status === tidied.status ? tidied : { ...tidied, status };
}
