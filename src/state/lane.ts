// A card's day, added up from the stretches that it spent in each state.
import type { SessionName, State } from './session.ts';

export interface Stretch extends SessionName {
  cardId: number;
  cli: string | null;
  state: Exclude<State, 'ended'>;
  start: number;
  end: number;
}

export interface Totals {
  workingMs: number;
  waitingMs: number;
  waits: number;
  longestWaitMs: number;
}

export const MINUTE_MS = 60_000;
/** A minute that saw several states shows the highest, so that no wait is too short to see. */
export const MARKS = { idle: 1, processing: 2, waiting: 3 } as const;

/** The local midnight that begins a time's day, or one some days later. Days are not all 24 hours long. */
export function midnight(at: number, daysLater = 0): number {
  const date = new Date(at);
  return new Date(date.getFullYear(), date.getMonth(), date.getDate() + daysLater).getTime();
}

/** The parts of these that fall on the day which begins at `start`. */
export function onDay<Span extends Pick<Stretch, 'start' | 'end'>>(spans: Span[], start: number): Span[] {
  const end = midnight(start, 1);
  return spans
    .filter((span) => span.start < end && (span.end > start || span.start >= start))
    .map((span) =>
      span.start >= start && span.end <= end
        ? span
        : { ...span, start: Math.max(span.start, start), end: Math.min(span.end, end) },
    );
}

export const lengthOf = (spans: Pick<Stretch, 'start' | 'end'>[]): number =>
  spans.reduce((sum, { start, end }) => sum + end - start, 0);

export function totalsOf(stretches: Stretch[]): Totals {
  const waits = stretches.filter(({ state }) => state === 'waiting');
  return {
    workingMs: lengthOf(stretches.filter(({ state }) => state === 'processing')),
    waitingMs: lengthOf(waits),
    waits: waits.length,
    longestWaitMs: waits.reduce((longest, { start, end }) => Math.max(longest, end - start), 0),
  };
}

/** One of MARKS, or 0, for each minute from the midnight at `dayStart`. */
export function minutesOf(stretches: Stretch[], dayStart: number): string {
  const minutes: number[] = [];
  for (const { state, start, end } of stretches) {
    const first = Math.floor((start - dayStart) / MINUTE_MS);
    const last = Math.max(first, Math.ceil((end - dayStart) / MINUTE_MS) - 1);
    for (let minute = first; minute <= last; minute++) minutes[minute] = Math.max(minutes[minute] ?? 0, MARKS[state]);
  }
  return Array.from(minutes, (mark) => mark ?? 0).join('');
}
