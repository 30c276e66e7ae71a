import { setTimeout as sleep } from 'node:timers/promises';
import { type Cancel, DAY_MS } from '../lib/clock.ts';
import { isoTime } from '../lib/text.ts';
import { PRUNED_FOR_SIZE } from '../store/retention.ts';
import type { Batch } from './batch.ts';
import type { Core, Service } from './core.ts';

type Deps = Pick<Core, 'config' | 'clock' | 'log' | 'store' | 'tracker' | 'machines' | 'runInBackground'>;

export interface Pruner extends Service {
  /** Prunes now, and resolves when history is within its bounds. */
  prune(): Promise<void>;
}

const FIRST_RUN_MS = 60_000;
const RUN_EVERY_MS = 600_000;
// Each step is a transaction of its own, small enough that a hook hardly waits for it.
const ROWS_PER_STEP = 100;
// Between steps it rests this many times as long as it worked.
const REST_PER_STEP = 3;
const EVENTS_PER_SIZE_CHECK = 1000;
// However small the size limit, what is happening now stays readable.
const ALWAYS_KEPT_MS = 3_600_000;

/** Keeps history within `history.max_age_days` and `history.max_size_mb`. */
export function createPruner({ tracker, store, machines, clock, config, log, runInBackground }: Deps): Pruner {
  const { retention } = store;
  let cancel: Cancel | undefined;
  let running: Promise<unknown> | undefined;
  let stopped = false;

  async function inSteps(step: (batch: Batch) => number): Promise<number> {
    let total = 0;
    while (!stopped) {
      const began = performance.now();
      const count = await tracker.commit(step);
      if (count === 0) break;
      total += count;
      await sleep((performance.now() - began) * REST_PER_STEP);
    }
    return total;
  }

  async function pruneBefore(time: number): Promise<number> {
    await tracker.checkpoint();
    const events = await inSteps(() => retention.prune(time, ROWS_PER_STEP));
    for (const table of store.prunedWithEvents) await inSteps(() => table.prune(time, ROWS_PER_STEP));
    await inSteps((batch) => batch.forgetEnded(time, ROWS_PER_STEP));
    if (!stopped) await tracker.commit(() => machines.forgetBefore(time));
    return events;
  }

  async function pruneToSize(): Promise<void> {
    const limit = config.history.max_size_mb;
    let [events, before] = [0, 0];
    while (!stopped && retention.bytesUsed() > limit * 2 ** 20) {
      const time = Math.min(retention.timeAfterOldest(EVENTS_PER_SIZE_CHECK) ?? 0, clock.now() - ALWAYS_KEPT_MS);
      const count = await pruneBefore(time);
      if (count === 0) break;
      [events, before] = [events + count, time];
    }
    if (events === 0) return;
    await tracker.commit(() => store.meta.set(PRUNED_FOR_SIZE, { limit, before }));
    await tracker.record({
      type: 'HistoryPruned',
      summary: `Pruned ${events} events from before ${isoTime(before)} to stay within history.max_size_mb (${limit})`,
      data: { events, before: isoTime(before) },
    });
  }

  async function prune(): Promise<void> {
    const events = await pruneBefore(clock.now() - config.history.max_age_days * DAY_MS);
    if (events > 0) log.info({ events }, 'Pruned events older than history.max_age_days');
    await pruneToSize();
    await inSteps(() => retention.shrink(ROWS_PER_STEP));
  }

  function runAfter(ms: number): void {
    cancel = clock.after(ms, () => {
      const work = prune().finally(() => stopped || runAfter(RUN_EVERY_MS));
      runInBackground(work);
      running = Promise.allSettled([work]);
    });
  }

  return {
    prune,
    start: () => runAfter(FIRST_RUN_MS),
    async stop() {
      stopped = true;
      cancel?.();
      await running;
    },
  };
}
