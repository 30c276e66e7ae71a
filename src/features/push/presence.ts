import type { Clock } from '../../lib/clock.ts';

// A dashboard that is left on show does not count, since the user may have walked away from it.
const IN_USE_MS = 60_000;
// After a restart, a tab that is in use says so within this.
const RECONNECT_MS = 3000;
const MOST_TABS = 200;

export interface Sign {
  tab: string;
  in_use: boolean;
  /** The tab's own time, since requests can overtake each other. */
  order?: number;
}

/** Whether someone is at a dashboard. Each tab tells when it is touched, and when it is left. */
export class Presence {
  readonly #clock: Clock;
  readonly #startedAt: number;
  readonly #tabs = new Map<string, { order: number; touchedAt: number }>();

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#startedAt = clock.now();
  }

  note({ tab, in_use, order = 0 }: Sign): void {
    const behind = (this.#tabs.get(tab)?.order ?? 0) - order;
    // Further behind, the browser's clock has been set back.
    if (behind > 0 && behind < IN_USE_MS) return;
    this.#tabs.delete(tab);
    this.#tabs.set(tab, { order, touchedAt: in_use ? this.#clock.now() : -Infinity });
    for (const oldest of [...this.#tabs.keys()].slice(0, -MOST_TABS)) this.#tabs.delete(oldest);
  }

  get inUseUntil(): number {
    // A time in the future is from before the clock was set back.
    const past = [...this.#tabs.values()].map(({ touchedAt }) => touchedAt).filter((at) => at <= this.#clock.now());
    return Math.max(Math.max(...past) + IN_USE_MS, Math.min(this.#startedAt, this.#clock.now()) + RECONNECT_MS);
  }
}
