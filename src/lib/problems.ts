import type { Logger } from 'pino';
import type { Clock } from './clock.ts';
import { codeOf, isShortage } from './errors.ts';
import { Signal } from './signal.ts';

export interface Problem {
  key: string;
  message: string;
  at: number;
  /** It tells of something that is over, such as a loss, and stays until the user dismisses it. */
  isPast: boolean;
}

/** How a problem ends, if whoever reports it does not clear it. */
export interface Ending {
  isPast?: boolean;
  /** It goes unless it is reported again within this time. */
  forMs?: number;
  /** It goes once this is false. */
  holds?(): boolean;
}

const PROBLEMS_KEPT = 50;
// While it lasts no page can load, so it is still told for a while afterwards.
const SHORTAGE_MS = 60_000;

/** What is going wrong now, for the Logging tab. It is kept in memory, because the database may be the problem. */
export class Problems {
  readonly changed = new Signal();
  readonly #byKey = new Map<string, { problem: Problem; holds(): boolean }>();
  readonly #clock: Clock;
  readonly #log: Logger;

  constructor(clock: Clock, log: Logger) {
    this.#clock = clock;
    this.#log = log;
  }

  all(): Problem[] {
    for (const [key, { holds }] of [...this.#byKey]) if (!holds()) this.clear(key);
    return Array.from(this.#byKey.values(), ({ problem }) => problem);
  }

  /** Replaces whatever was reported under that key. */
  report(key: string, message: string, { isPast = false, forMs = Infinity, holds }: Ending = {}): void {
    const [known, at] = [this.#byKey.get(key)?.problem, this.#clock.now()];
    const problem = known?.message === message ? known : { key, message, at, isPast };
    this.#byKey.set(key, { problem, holds: holds ?? (() => this.#clock.now() < at + forMs) });
    if (problem === known) return;
    this.#log.warn({ problem: key }, message);
    for (const oldest of [...this.#byKey.keys()].slice(0, -PROBLEMS_KEPT)) this.#byKey.delete(oldest);
    this.changed.emit();
  }

  /** Reports an error if it only means that the system is short of something for now, and tells whether it did. */
  tookShortage(error: unknown): boolean {
    const message = `Headspace is short of file descriptors or memory (${codeOf(error)}), so cards may be late. It catches up once there are enough.`;
    if (isShortage(error)) this.report('shortage', message, { forMs: SHORTAGE_MS });
    return isShortage(error);
  }

  clear(key: string): void {
    if (this.#byKey.delete(key)) this.changed.emit();
  }

  dismiss(key: string): void {
    if (this.#byKey.get(key)?.problem.isPast) this.clear(key);
  }
}
