import type { Services } from '../../adapters/adapters.ts';
import { openStretches, stretchesOn } from '../../features/insights/stretches.ts';
import { lengthOf, midnight, onDay } from '../../state/lane.ts';
import { dayOf } from '../../state/usage.ts';
import type { UsageCell } from '../../store/usage.ts';
import { type DayChart, dayChart } from './day.ts';
import { type Shares, type Spending, sharesOf, spendingOf } from './spending.ts';

type Deps = Pick<Services, 'config' | 'clock' | 'store' | 'tracker' | 'machines'>;

export const PERIODS = [7, 30, 90];

export interface Insights extends Shares {
  day: DayChart & Shares & { total: Spending; key: string; label: string; previous: string; next: string | null };
  timeZone: string;
  /** The last days up to today, oldest first. */
  days: (Spending & { label: string; waitingMs: number })[];
  total: Spending & { waitingMs: number };
}

// A day's key is read as midnight in UTC, so it is named there.
const DAY_NAMES = { weekday: 'short', month: 'short', day: 'numeric', timeZone: 'UTC' } as const;

/** The lanes of the day that begins at `start`, and the totals of the last `period` days. */
export function insightsOf(deps: Deps, start: number, period: number, cli?: string): Insights {
  const { store, clock, config, tracker } = deps;
  const { prices } = config.usage;
  const now = clock.now();
  const [key, today, first] = [dayOf(start), dayOf(now), midnight(now, 1 - period)];
  const cellsOn = (day: number): UsageCell[] => store.usage.between(day, midnight(day, 1), cli);
  const waits = [
    ...store.stretches.waitsSince(first),
    ...openStretches(deps).filter(({ state }) => state === 'waiting'),
  ].filter((wait) => !cli || wait.cli === cli);
  const starts = Array.from({ length: period }, (_, index) => midnight(first, index));
  const [cells, chosen] = [starts.map(cellsOn), cellsOn(start)];
  const days = starts.map((day, index) => ({
    ...spendingOf(dayOf(day), cells[index] ?? [], prices),
    label: nameOf(dayOf(day)),
    waitingMs: lengthOf(onDay(waits, day)),
  }));
  return {
    day: {
      ...dayChart(start, stretchesOn(deps, start, cli), ({ machineId, id }) => tracker.session(machineId, id)),
      ...sharesOf(chosen, prices),
      total: spendingOf(key, chosen, prices),
      key,
      label: key === today ? 'Today' : nameOf(key),
      previous: dayOf(midnight(start, -1)),
      next: key < today ? dayOf(midnight(start, 1)) : null,
    },
    timeZone: new Intl.DateTimeFormat().resolvedOptions().timeZone,
    days,
    total: { ...spendingOf('', cells.flat(), prices), waitingMs: days.reduce((sum, day) => sum + day.waitingMs, 0) },
    ...sharesOf(cells.flat(), prices),
  };
}

const nameOf = (day: string): string => new Date(day).toLocaleDateString('en', DAY_NAMES);
