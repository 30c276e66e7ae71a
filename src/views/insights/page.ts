import type { Services } from '../../adapters/adapters.ts';
import { midnight, type Stretch, stretchesOf } from '../../state/lane.ts';
import { isLive } from '../../state/session.ts';
import { dayOf } from '../../state/usage.ts';
import { type DayChart, dayChart } from './day.ts';
import { type Spending, spendingBy, spendingOf } from './spending.ts';

type Deps = Pick<Services, 'config' | 'clock' | 'store' | 'tracker' | 'machines'>;

export const PERIODS = [7, 30, 90];

export interface Insights {
  day: DayChart & { key: string; label: string; previous: string; next: string | null };
  timeZone: string;
  /** The last days up to today, oldest first. */
  days: (Spending & { label: string; waitingMs: number })[];
  total: Spending & { waitingMs: number };
  projects: Spending[];
  models: Spending[];
}

const TIME_ZONE = new Intl.DateTimeFormat().resolvedOptions().timeZone;
// A day's key is read as midnight in UTC, so it is named there.
const DAY_NAMES = new Intl.DateTimeFormat('en', { weekday: 'short', month: 'short', day: 'numeric', timeZone: 'UTC' });

/** The lanes of the day that begins at `start`, and the totals of the last `period` days. */
export function insightsOf(deps: Deps, start: number, period: number): Insights {
  const { store, clock, config } = deps;
  const { prices } = config.usage;
  const now = clock.now();
  const open = openStretches(deps);
  const openOn = (day: string): Stretch[] => open.filter((stretch) => stretch.day === day);
  const [key, first, today] = [dayOf(start), dayOf(midnight(now, 1 - period)), dayOf(now)];

  const cells = store.insights.usage(first, today);
  const [spent, waited] = [spendingBy('day', cells, prices), store.insights.waitingByDay(first, today)];
  const days = Array.from({ length: period }, (_, index) => {
    const day = dayOf(midnight(now, index + 1 - period));
    const waitingMs = openOn(day)
      .filter(({ state }) => state === 'waiting')
      .reduce((sum, wait) => sum + wait.end - wait.start, waited.find((row) => row.day === day)?.waitingMs ?? 0);
    return { ...(spent.find((row) => row.key === day) ?? spendingOf(day, [], prices)), label: nameOf(day), waitingMs };
  });
  return {
    day: {
      ...dayChart(start, store.insights.lanes(key), openOn(key)),
      key,
      label: key === today ? 'Today' : nameOf(key),
      previous: dayOf(midnight(start, -1)),
      next: key < today ? dayOf(midnight(start, 1)) : null,
    },
    timeZone: TIME_ZONE,
    days,
    total: { ...spendingOf('', cells, prices), waitingMs: days.reduce((sum, day) => sum + day.waitingMs, 0) },
    projects: spendingBy('project', cells, prices),
    models: spendingBy('model', cells, prices),
  };
}

/** What an offline machine's agents do is not known, so their lanes stop where it was last heard. */
function openStretches({ tracker, machines, clock }: Deps): Stretch[] {
  return tracker
    .cards()
    .filter(isLive)
    .flatMap((session) => {
      const machine = machines.get(session.machineId);
      return stretchesOf(
        session,

        machine?.online === false ? machine.lastSeenAt : clock.now(),
      );
    });
}

const nameOf = (day: string): string => DAY_NAMES.format(new Date(day));
