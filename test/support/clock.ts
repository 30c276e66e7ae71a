import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Clock } from '../../src/lib/clock.ts';

/** A clock that moves only when told to. */
export class FakeClock implements Clock {
  #now;
  #timers = new Set<{ at: number; run: () => void }>();
  /** Those of the apps that run on this clock. */
  trackers = new Set<{ flush(): void }>();

  constructor(now = Date.now()) {
    this.#now = now;
  }

  now() {
    return this.#now;
  }

  after(ms: number, run: () => void) {
    const timer = { at: this.#now + Math.max(0, ms), run };
    this.#timers.add(timer);
    return () => this.#timers.delete(timer);
  }

  /** Moves it as a night's sleep does, with no timer firing on the way. */
  jump(ms: number) {
    this.#now += ms;
  }

  /** Fires each timer on the way at its own time, and lets the commits that it queues go through. */
  async advance(ms: number, settle: () => unknown = nextTurn) {
    const end = this.#now + ms;
    for (;;) {
      const [timer] = [...this.#timers].filter(({ at }) => at <= end).sort((a, b) => a.at - b.at);
      if (!timer) break;
      this.#timers.delete(timer);
      this.#now = Math.max(this.#now, timer.at);
      timer.run();
      await nextTurn();
      this.#flush();
      await settle();
      this.#flush();
    }
    this.#now = end;
  }

  // A tracker puts its commit off for as long as more work arrives, so no count of turns is enough.
  #flush() {
    for (const tracker of this.trackers) tracker.flush();
  }
}
