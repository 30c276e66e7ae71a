// How sessions are named, grouped and ordered wherever they are listed.

import { oneLine } from '../lib/text.ts';
import { lastOutcome } from './activity.ts';
import type { RelayedSession, Session } from './session.ts';
import type { SessionView } from './view-schema.ts';
import { isOwn } from './working-state.ts';

const GROUPS = ['needs_you', 'finished', 'working', 'idle', 'ended'] as const;
export type Group = (typeof GROUPS)[number];

export const ENDED_IN_VIEW_MS = 10 * 60_000;

const NEEDS = ['request', 'question', 'error'] as const;

// These are asked of every card at each change, and so do without a view of it.

/** Whether a session needs the user, and for what. */
export function needOf(session: Session): SessionView['needs_you'] {
  if (!isOwn(session)) return (session as RelayedSession).view.needs_you;
  const { state } = session.status;
  if (state === 'waiting') return 'request';
  if (state !== 'idle') return null;
  const [turn, { question, promptedAt }, { dismissedAt = 0 }] = [lastOutcome(session), session, session.notes];
  if (turn?.kind === 'error' && turn.at > dismissedAt) return 'error';
  return question && question.at > dismissedAt && question.at >= promptedAt.user ? 'question' : null;
}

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

export function titleOf(session: Session): string | null {
  if (!isOwn(session)) return (session as RelayedSession).view.title;
  return oneLine(session.notes.title ?? session.attributes.name ?? session.firstPrompt?.text ?? '', 120) || null;
}

export function groupOf(session: Session): Group {
  const { state, since } = session.status;
  if (needOf(session)) return 'needs_you';
  if (state !== 'idle') return state === 'ended' ? 'ended' : 'working';
  const lastTurn = isOwn(session) ? lastOutcome(session)?.kind : (session as RelayedSession).view.last_turn?.outcome;
  return isUnread(session) || (lastTurn === 'done' && since > marksOf(session).seen_at) ? 'finished' : 'idle';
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
