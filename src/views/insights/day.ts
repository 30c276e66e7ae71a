// One day's lanes, ready to draw. The unit of a drawing is the minute.
import { type Lane, MARKS, MINUTE_MS, type Stretch, withStretch } from '../../state/lane.ts';

export interface DayChart {
  lanes: (Lane & { paths: Record<string, string> })[];
  /** How many of the least busy are not drawn. */
  leftOut: number;
  from: number;
  to: number;
  ticks: { minute: number; label: string }[];
  totals: Pick<Lane, 'workingMs' | 'waitingMs' | 'waits' | 'longestWaitMs'>;
}

const MOST_LANES = 60;
const MOST_TICKS = 6;
const TICK_STEPS = [10, 30, 60, 120, 180, 240];

/** `open` are that day's stretches which have not ended, and so are in no stored lane yet. */
export function dayChart(start: number, stored: Lane[], open: Stretch[]): DayChart {
  const byAgent = new Map(stored.map((lane) => [lane.cardId, lane]));
  for (const stretch of open) byAgent.set(stretch.cardId, withStretch(byAgent.get(stretch.cardId), stretch));
  const all = [...byAgent.values()];
  const busyMs = ({ workingMs, waitingMs }: Lane): number => workingMs + waitingMs;
  const shown = all
    .sort((a, b) => busyMs(b) - busyMs(a))
    .slice(0, MOST_LANES)
    .sort((a, b) => a.cardId - b.cardId);
  const sum = (field: keyof DayChart['totals']): number => all.reduce((total, lane) => total + lane[field], 0);
  return {
    lanes: shown.map((lane) => ({ ...lane, paths: pathsOf(lane.minutes) })),
    leftOut: all.length - shown.length,
    ...axisOf(start, shown),
    totals: {
      workingMs: sum('workingMs'),
      waitingMs: sum('waitingMs'),
      waits: sum('waits'),
      longestWaitMs: all.reduce((longest, lane) => Math.max(longest, lane.longestWaitMs), 0),
    },
  };
}

/** For each state, a horizontal line through every run of its minutes. */
function pathsOf(minutes: string): Record<string, string> {
  const pathOf = (digit: string): string =>
    Array.from(minutes.matchAll(new RegExp(`${digit}+`, 'g')), (run) => `M${run.index} 0h${run[0].length}`).join('');
  return Object.fromEntries(Object.entries(MARKS).map(([state, digit]) => [state, pathOf(digit)]));
}

/** The whole hours in which any agent ran. */
function axisOf(start: number, lanes: Lane[]): Pick<DayChart, 'from' | 'to' | 'ticks'> {
  if (lanes.length === 0) return { from: 0, to: 0, ticks: [] };
  const from = Math.floor(Math.min(...lanes.map(({ minutes }) => minutes.search(/[^0]/))) / 60) * 60;
  const to = Math.ceil(Math.max(...lanes.map(({ minutes }) => minutes.length)) / 60) * 60;
  const step = TICK_STEPS.find((minutes) => (to - from) / minutes <= MOST_TICKS) ?? 360;
  const ticks = [];
  // The last stretch of the axis has no room for a label.
  for (let minute = from; minute <= to - step / 2; minute += step) {
    ticks.push({ minute, label: new Date(start + minute * MINUTE_MS).toTimeString().slice(0, 5) });
  }
  return { from, to, ticks };
}
