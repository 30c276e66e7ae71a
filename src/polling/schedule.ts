import type { Cancel, Clock } from '../lib/clock.ts';
import type { Signal } from '../lib/signal.ts';
import type { HybridMode } from '../state/hybrid-mode.ts';

/** What tells the poller how often to run. */
export interface ModeSource {
  mode(): HybridMode;
  activated: Signal;
}

/** Calls `run` at the interval of the hybrid mode, which can change between two runs. */
export function runByMode(clock: Clock, source: ModeSource, run: () => void): Cancel {
  let lastRunAt = clock.now();
  let cancel: Cancel | undefined;

  const dueAt = ({ interval }: HybridMode): number => lastRunAt + interval * 1000;

  function plan(): void {
    const mode = source.mode();
    cancel?.();
    cancel = clock.after(Math.min(dueAt(mode), mode.until ?? Infinity) - clock.now(), wake);
  }

  function wake(): void {
    // A clock that was set back must not stop the polling.
    if (clock.now() >= dueAt(source.mode()) || clock.now() < lastRunAt) {
      lastRunAt = clock.now();
      run();
    }
    plan();
  }

  const unsubscribe = source.activated.subscribe(plan);
  plan();
  return () => {
    unsubscribe();
    cancel?.();
  };
}
