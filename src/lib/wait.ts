import type { Clock } from './clock.ts';

export const pause = (clock: Clock, ms: number): Promise<void> => new Promise((resolve) => clock.after(ms, resolve));

/** Resolves to whether `check` came true in time. */
export async function waitUntil(
  clock: Clock,
  ms: number,
  check: () => boolean | Promise<boolean>,
  everyMs = 40,
): Promise<boolean> {
  const deadline = clock.now() + ms;
  while (!(await check())) {
    if (clock.now() >= deadline) return false;
    await pause(clock, everyMs);
  }
  return true;
}
