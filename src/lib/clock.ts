export type Cancel = () => void;

/** Time and timers are handed in, so that tests can run a day in a moment. */
export interface Clock {
  now(): number;
  after(ms: number, run: () => void): Cancel;
}

export const DAY_MS = 86_400_000;
/** A file's time, which is a hook's, can trail the clock by a tick. */
export const FILE_TIME_LAG_MS = 50;

const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  after(ms, run) {
    const timer = setTimeout(run, Math.min(Math.max(0, Math.ceil(ms)), LONGEST_TIMER_MS));
    return () => clearTimeout(timer);
  },
};

export function every(clock: Clock, ms: number, run: () => void): Cancel {
  const tick = (): void => {
    cancel = clock.after(ms, tick);
    run();
  };
  let cancel = clock.after(ms, tick);
  return () => cancel();
}
