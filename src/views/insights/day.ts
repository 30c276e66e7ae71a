// One day's lanes, ready to draw. The unit of a drawing is the minute.

import { groupBy } from '../../lib/lists.ts';
import { titleOf } from '../../state/board.ts';
import { MARKS, MINUTE_MS, minutesOf, type Stretch, type Totals, totalsOf } from '../../state/lane.ts';
import { folderName, projectLabels } from '../../state/project.ts';
import type { Session, SessionName } from '../../state/session.ts';

interface Lane extends Totals {
  cardId: number;
  project: string;
  title: string | null;
  minutes: string;
  paths: Record<string, string>;
}

export interface DayChart {
  lanes: Lane[];
  /** How many of the least busy are not drawn. */
  leftOut: number;
  from: number;
  to: number;
  ticks: { minute: number; label: string }[];
  totals: Totals;
}

const MOST_LANES = 60;
const MOST_TICKS = 6;
const TICK_STEPS = [10, 30, 60, 120, 180, 240];

/** A lane is named after the last session that its card had on that day. */
export function dayChart(
  start: number,
  stretches: Stretch[],
  sessionOf: (name: SessionName) => Session | undefined,
): DayChart {
  const all = Array.from(groupBy(stretches, ({ cardId }) => String(cardId)).values(), (own) => ({
    own,
    ...totalsOf(own),
  }));
  const shown = all
    .sort((a, b) => b.workingMs + b.waitingMs - a.workingMs - a.waitingMs)
    .slice(0, MOST_LANES)
    .map(({ own, ...totals }) => {
      const last = own.reduce((latest, stretch) => (stretch.start >= latest.start ? stretch : latest));
      return { ...totals, cardId: last.cardId, session: sessionOf(last), minutes: minutesOf(own, start) };
    })
    .sort((a, b) => a.cardId - b.cardId);
  const projectLabel = projectLabels(shown.flatMap(({ session }) => session ?? []));
  const lanes = shown.map(({ session, ...lane }) => ({
    ...lane,
    project: session ? projectLabel(session) : folderName(null),
    title: session ? titleOf(session) : null,
    paths: pathsOf(lane.minutes),
  }));
  return { lanes, leftOut: all.length - lanes.length, ...axisOf(start, lanes), totals: totalsOf(stretches) };
}

/** For each state, a horizontal line through every run of its minutes. */
function pathsOf(minutes: string): Record<string, string> {
  const pathOf = (digit: number): string =>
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
