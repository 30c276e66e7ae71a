// How sessions are named, grouped and ordered wherever they are listed.

import { oneLine } from '../lib/text.ts';
import { lastOutcome } from './activity.ts';
import type { RelayedSession, Session, State } from './session.ts';
import type { SessionView } from './view-schema.ts';
import { isOwn, type TurnOutcome } from './working-state.ts';

const GROUPS = ['needs_you', 'finished', 'working', 'idle', 'ended'] as const;
export type Group = (typeof GROUPS)[number];

export const ENDED_IN_VIEW_MS = 10 * 60_000;

/** Whether a session needs the user, and for what. */
export function needOf(state: State, lastTurn: TurnOutcome['kind'] | undefined): SessionView['needs_you'] {
  if (state === 'waiting') return 'request';
  return state === 'idle' && lastTurn === 'error' ? 'error' : null;
}

// These two are asked of every card at each change, and so do without a view of it.

export function titleOf(session: Session): string | null {
  if (!isOwn(session)) return (session as RelayedSession).view.title;
  return oneLine(session.attributes.name ?? session.firstPrompt?.text ?? '', 120) || null;
}

export function groupOf(session: Session): Group {
  const { state, since } = session.status;
  const { needs_you, last_turn, display } = (session as Partial<RelayedSession>).view ?? {};
  const [lastTurn, seenAt = 0] = isOwn(session)
    ? [lastOutcome(session)?.kind, session.notes.seenAt]
    : [last_turn?.outcome, display?.seen_at];
  if (needs_you ?? needOf(state, lastTurn)) return 'needs_you';
  if (state !== 'idle') return state === 'ended' ? 'ended' : 'working';
  return lastTurn === 'done' && since > seenAt ? 'finished' : 'idle';
}

/** By group; then the longest wait or the latest finish first. Working and idle cards keep their places. */
export function inDashboardOrder(sessions: Session[]): Session[] {
  const placed = sessions.map((session) => {
    const group = groupOf(session);
    const { since } = session.status;
    const within = { needs_you: since, finished: -since, working: 0, idle: 0, ended: -since }[group];
    return { session, rank: GROUPS.indexOf(group), within };
  });
  placed.sort((a, b) => a.rank - b.rank || a.within - b.within || (a.session.cardId ?? 0) - (b.session.cardId ?? 0));
  return placed.map(({ session }) => session);
}
