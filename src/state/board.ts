// How sessions are named, grouped and ordered wherever they are listed.

import { maskCredentials } from '../lib/sanitize.ts';
import { oneLine } from '../lib/text.ts';
import { hasNoTerminal } from './action.ts';
import { lastOutcome, latest, worksOnlyInBackground } from './activity.ts';
import { isSameProcess } from './lifecycle.ts';
import type { QueuedPrompt } from './notes.ts';
import { isLive, type RelayedSession, type Session } from './session.ts';
import type { SessionView } from './view-schema.ts';
import { isOwn, type SessionState } from './working-state.ts';

const GROUPS = ['needs_you', 'finished', 'working', 'idle', 'ended'] as const;
export type Group = (typeof GROUPS)[number];

export const ENDED_IN_VIEW_MS = 10 * 60_000;

const NEEDS = ['request', 'question', 'error'] as const;

// These are asked of every card at each change, and so do without a view of it.

/** Whether a session needs the user, and for what. */
export function needOf(session: Session): SessionView['needs_you'] {
  if (!isOwn(session)) return (session as RelayedSession).view.needs_you;
  const { state } = session.status;
  const { dismissedAt = 0, start } = session.notes;
  if (state === 'waiting' || start?.status === 'asking') return 'request';
  if (state === 'ended')
    return start?.status === 'failed' && start.at > dismissedAt && !isCutOff(session) ? 'error' : null;
  if (state !== 'idle' && !(session.question && worksOnlyInBackground(session))) return null;
  const [turn, { question, promptedAt }] = [lastOutcome(session), session];
  if (turn?.kind === 'error' && turn.at > dismissedAt) return 'error';
  return question && question.at > dismissedAt && question.at >= promptedAt.user ? 'question' : null;
}

export function isStarting(session: Session): boolean {
  const start = isOwn(session) ? session.notes.start : (session as RelayedSession).view.launch;
  return start?.status === 'starting' || start?.status === 'asking';
}

/** The prompt of a start that has not come about, unmasked if it is kept here. Only the token's holder may have it. */
export const keptPrompt = (session: Session): string =>
  (isOwn(session) ? startPrompt(session) : (session as RelayedSession).view.launch?.prompt) ?? '';

const startPrompt = (session: SessionState): string | undefined =>
  session.notes.start?.prompt ?? failedWithStart(session)?.message?.text;

/** A resume's prompt that waited in the queue, if the resume has failed. */
export const failedWithStart = ({ notes: { start, prompts } }: SessionState): QueuedPrompt | undefined =>
  start?.status === 'failed' ? prompts?.findLast(({ status, at }) => status === 'failed' && at >= start.at) : undefined;

/** Whether a conversation in a terminal ended without the user ending it, and has been neither resumed nor dismissed. */
export function isCutOff(session: Session): boolean {
  if (!isOwn(session)) return (session as RelayedSession).view.cut_off;
  const { status, end, attributes, notes, firstPrompt } = session;
  const ranHere = attributes.process !== undefined || attributes.hosted;
  if (status.state !== 'ended' || !end?.abrupt || !ranHere || !firstPrompt || hasNoTerminal(session)) return false;
  return (notes.dismissedAt ?? 0) < status.since && !isSameProcess(attributes.process, notes.askedToEnd);
}

/** Its last prompt has come to no end, as when it is restored after a crash in mid-turn. A shell command has none. */
export function isUnfinished(session: SessionState): boolean {
  const { status, prompt, outcomes } = session;
  if (status.state !== 'idle' || !prompt || prompt.isLocal) return false;
  if (lostSubagents(session, prompt.at)) return true;
  if (lastOutcome(session)) return false;
  return !Object.values(outcomes).some((outcome) => outcome && outcome.at >= prompt.at);
}

/** Whether subagents that were started since a time still worked when the session ended, with no turn after that. */
const lostSubagents = ({ end, busyAt, subagents }: SessionState, since: number): boolean =>
  end !== null &&
  end.at >= latest(busyAt) &&
  subagents.some(({ background, startedAt, endedAt }) => background && startedAt >= since && endedAt === null);

/** Why a start has failed, or what it waits for. One that has come about has at most a caveat. */
export const startProblem = ({ launch }: Pick<SessionView, 'launch'>): string | null =>
  launch && launch.status !== 'started' ? launch.detail : null;

/** Whether its card stays on the board, and is not passed on to a session that is new in its folder. */
export const keepsCard = (session: Session): boolean =>
  isLive(session) || isCutOff(session) || isStarting(session) || needOf(session) !== null;

/** When the user last looked at it, marked it unread and dismissed it; 0 for never. */
export function marksOf(session: Session): Pick<SessionView['display'], 'seen_at' | 'unread_at' | 'dismissed_at'> {
  if (!isOwn(session)) return (session as RelayedSession).view.display;
  const { seenAt = 0, unreadAt = 0, dismissedAt = 0 } = session.notes;
  return { seen_at: seenAt, unread_at: unreadAt, dismissed_at: dismissedAt };
}

export function isUnread(session: Session): boolean {
  const { seen_at, unread_at } = marksOf(session);
  return unread_at > seen_at && unread_at >= session.status.since;
}

/** The prompt that a session is being started with, or could not be. */
export function pendingPrompt(session: SessionState): string | undefined {
  const prompt = startPrompt(session);
  return prompt === undefined ? undefined : maskCredentials(prompt);
}

export function titleOf(session: Session): string | null {
  if (!isOwn(session)) return (session as RelayedSession).view.title;
  return (
    oneLine(
      session.notes.title ?? session.attributes.name ?? session.firstPrompt?.text ?? pendingPrompt(session) ?? '',
      120,
    ) || null
  );
}

export function groupOf(session: Session): Group {
  const { state, since } = session.status;
  if (needOf(session)) return 'needs_you';
  if (state !== 'idle') return state === 'ended' ? 'ended' : 'working';
  // A resume or a reload begins a new idle stretch, but brings nothing new to read.
  return isUnread(session) || Math.min(since, finishedAt(session)) > marksOf(session).seen_at ? 'finished' : 'idle';
}

/** When its last turn was done; 0 if that ended in another way. */
function finishedAt(session: Session): number {
  if (isOwn(session)) {
    const turn = lastOutcome(session);
    return turn?.kind === 'done' ? turn.at : 0;
  }
  const turn = (session as RelayedSession).view.last_turn;
  return turn?.outcome === 'done' ? Date.parse(turn.at) : 0;
}

/** By group, and by the kind of need; then the longest wait or the latest finish first. Working and idle cards keep their places. */
export function inDashboardOrder(sessions: Session[]): Session[] {
  const placed = sessions.map((session) => {
    const group = groupOf(session);
    const { since } = session.status;
    const within = { needs_you: since, finished: -since, working: 0, idle: 0, ended: -since }[group];
    return { session, rank: GROUPS.indexOf(group), need: NEEDS.indexOf(needOf(session) ?? 'request'), within };
  });
  placed.sort(
    (a, b) =>
      a.rank - b.rank || a.need - b.need || a.within - b.within || (a.session.cardId ?? 0) - (b.session.cardId ?? 0),
  );
  return placed.map(({ session }) => session);
}

/** Whether anything was said or done in it. A session that only started and ended has no place in History. */
export function isConversation(session: Session): boolean {
  if (isOwn(session)) return session.firstPrompt !== null || latest(session.busyAt) > 0;
  const { prompt, last_turn, launch } = (session as RelayedSession).view;
  return last_turn !== null || (prompt !== null && prompt !== launch?.prompt);
}

/** When its closing question was asked. A compaction keeps the question, but not the turn. */
export const questionAt = (session: Session): number => (isOwn(session) && session.question?.at) || finishedAt(session);
