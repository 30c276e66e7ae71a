import type { Cancel, Clock } from './clock.ts';

// Timers stand still while a laptop sleeps, so none is set further ahead than this.
const LONGEST_WAIT_MS = 60_000;

/** One timer for the earliest of the times that it is given. It may ring early, and is set again by whoever hears it. */
export class Alarm {
  readonly #clock: Clock;
  readonly #ring: () => void;
  #set: { at: number; cancel: Cancel } | undefined;
  #stopped = false;

  constructor(clock: Clock, ring: () => void) {
    this.#clock = clock;
    this.#ring = ring;
  }

  setBy(at: number = Infinity): void {
    if (this.#stopped || at >= (this.#set?.at ?? Infinity)) return;
    this.#set?.cancel();
    const delay = Math.min(at - this.#clock.now(), LONGEST_WAIT_MS);
    const cancel = this.#clock.after(delay, () => {
      this.#set = undefined;
      this.#ring();
    });
    this.#set = { at: this.#clock.now() + delay, cancel };
  }

  stop(): void {
    this.#stopped = true;
    this.#set?.cancel();
  }
}
