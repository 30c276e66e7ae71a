// Putting a relay's times on the hub's clock.
import { isObject } from '../json.ts';
import type { Session } from '../state/session.ts';

// An offset that moved with every reading would reorder events, so a smaller error than this is left alone.
const TOLERANCE_MS = 1000;

const TIME_KEY = /^(at|since)$|At$/;
const MARKS = new Set(['busy', 'rest']);
/** What Claude wrote, where a field named `at` is none of our business. */
const FOREIGN = new Set(['input', 'suggestions']);

interface ClockReading {
  sentAt: number;
  /** The hub's time, at some moment between the other two. */
  hubNow: number;
  receivedAt: number;
}

/** The offset stays while a reading allows it. A slow round trip allows much, so it does no harm. */
export function correctedOffset(offset: number, { sentAt, hubNow, receivedAt }: ClockReading): number {
  const [least, most] = [hubNow - receivedAt, hubNow - sentAt];
  return offset >= least - TOLERANCE_MS && offset <= most + TOLERANCE_MS ? offset : Math.round((least + most) / 2);
}

/** 0 stands for "never" on any clock. */
export const shifted = (time: number, offset: number): number => (time === 0 ? 0 : Math.max(1, time + offset));

/** Times are known by their names, so those in fields that a newer relay has added are moved too. */
export const shiftedSession = (session: Session, offset: number): Session =>
  offset === 0 ? session : (shiftTimes(session, offset, false) as Session);

function shiftTimes(value: unknown, offset: number, isTime: boolean): unknown {
  if (typeof value === 'number') return isTime ? shifted(value, offset) : value;
  if (Array.isArray(value)) return value.map((item) => shiftTimes(item, offset, false));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [
      key,
      FOREIGN.has(key) ? inner : shiftTimes(inner, offset, isTime || MARKS.has(key) || TIME_KEY.test(key)),
    ]),
  );
}
