// A card's day, added up from the stretches that it spent in each state.

import { projectOf, titleOf } from './board.ts';
import type { Session, State } from './session.ts';
import { dayOf } from './usage.ts';

export interface Stretch {
  day: string;
  cardId: number;
  project: string;
  title: string | null;
  state: Exclude<State, 'ended'>;
  start: number;
  end: number;
}

export interface Lane extends Pick<Stretch, 'day' | 'cardId' | 'project' | 'title'> {
  /** How far the day has been counted. */
  until: number;
  workingMs: number;
  waitingMs: number;
  waits: number;
  longestWaitMs: number;
  /** One of MARKS for each minute from midnight, or "0". */
  minutes: string;
}

export const MINUTE_MS = 60_000;
/** A minute that saw several states shows the highest, so that no wait is too short to see. */
export const MARKS = { idle: '1', processing: '2', waiting: '3' } as const;
// A wrong clock must not make one change of state write years of lanes.
const LONGEST_STRETCH_MS = 90 * 86_400_000;

/** The local midnight that begins a time's day, or one some days later. Days are not all 24 hours long. */
export function midnight(at: number, daysLater = 0): number {
  const date = new Date(at);
  return new Date(date.getFullYear(), date.getMonth(), date.getDate() + daysLater).getTime();
}

/** The time that a session has spent in its state by `end`, cut at each midnight. */
export function stretchesOf(session: Session, end: number): Stretch[] {
  const { cardId, status } = session;
  if (cardId === null || status.state === 'ended') return [];
  const about = { cardId, project: projectOf(session), title: titleOf(session), state: status.state };
  const stretches: Stretch[] = [];
  for (let start = Math.max(status.since, end - LONGEST_STRETCH_MS); start < end; start = midnight(start, 1)) {
    stretches.push({ ...about, day: dayOf(start), start, end: Math.min(end, midnight(start, 1)) });
  }
  return stretches;
}

/** Time that the lane has counted already is left out: a late event can date a state back. */
export function withStretch(known: Lane | undefined, stretch: Stretch): Lane {
  const { day, cardId, project, title, state, end } = stretch;
  const lane = known ?? { ...NOTHING, day, cardId, project, title };
  const start = Math.max(stretch.start, lane.until);
  if (end <= start) return lane;
  const waited = state === 'waiting' ? end - start : 0;
  const minuteOf = (at: number): number => (at - midnight(start)) / MINUTE_MS;
  return {
    ...lane,
    title: title ?? lane.title,
    project,
    until: end,
    workingMs: lane.workingMs + (state === 'processing' ? end - start : 0),
    waitingMs: lane.waitingMs + waited,
    waits: lane.waits + Math.sign(waited),
    longestWaitMs: Math.max(lane.longestWaitMs, waited),
    minutes: mark(lane.minutes, Math.floor(minuteOf(start)), Math.ceil(minuteOf(end)), MARKS[state]),
  };
}

const NOTHING = { until: 0, workingMs: 0, waitingMs: 0, waits: 0, longestWaitMs: 0, minutes: '' };

function mark(minutes: string, from: number, to: number, digit: string): string {
  const padded = minutes.padEnd(to, '0');
  const marked = [...padded.slice(from, to)].map((old) => (old > digit ? old : digit));
  return padded.slice(0, from) + marked.join('') + padded.slice(to);
}
