// How sessions are named and ordered wherever they are listed.
import { lastSegment, oneLine } from '../text.ts';
import { lastOutcome } from './activity.ts';
import type { Session } from './session.ts';

const GROUPS = ['needs_you', 'finished', 'working', 'idle', 'ended'] as const;
export type Group = (typeof GROUPS)[number];

export const ENDED_IN_VIEW_MS = 10 * 60_000;

export const projectOf = ({ root }: Pick<Session, 'root'>): string =>
  root ? oneLine(lastSegment(root), 100) : 'unknown';

export function titleOf({ attributes, firstPrompt }: Session): string | null {
  const title = attributes.name ?? firstPrompt?.text;
  return title ? oneLine(title, 120) : null;
}

export function groupOf(session: Session): Group {
  const { state, since } = session.status;
  if (state === 'ended') return 'ended';
  if (state === 'processing') return 'working';
  const outcome = lastOutcome(session);
  if (state === 'waiting' || outcome?.kind === 'error') return 'needs_you';
  return outcome?.kind === 'done' && since > (session.notes.seenAt ?? 0) ? 'finished' : 'idle';
}

/** By group; then the longest wait or the latest finish first. Working and idle cards keep their places. */
export function inDashboardOrder(sessions: Iterable<Session>): Session[] {
  const placed = [...sessions].map((session) => {
    const group = groupOf(session);
    const { since } = session.status;
    const within = { needs_you: since, finished: -since, working: 0, idle: 0, ended: -since }[group];
    return { session, rank: GROUPS.indexOf(group), within };
  });
  placed.sort((a, b) => a.rank - b.rank || a.within - b.within || (a.session.agentId ?? 0) - (b.session.agentId ?? 0));
  return placed.map(({ session }) => session);
}
