import type { Logger } from 'pino';
import type { Clock } from './clock.ts';
import { Signal } from './signal.ts';

export interface Problem {
  key: string;
  message: string;
  at: number;
}

const PROBLEMS_KEPT = 50;

/** What is going wrong now, for the Logging tab. It is kept in memory, because the database may be the problem. */
export class Problems {
  readonly changed = new Signal();
  readonly #byKey = new Map<string, Problem>();
  readonly #clock: Clock;
  readonly #log: Logger;

  constructor(clock: Clock, log: Logger) {
    this.#clock = clock;
    this.#log = log;
  }

  all(): Problem[] {
    return [...this.#byKey.values()];
  }

  /** Replaces whatever was reported under that key. */
  report(key: string, message: string): void {
    if (this.#byKey.get(key)?.message === message) return;
    this.#log.warn({ problem: key }, message);
    this.#byKey.set(key, { key, message, at: this.#clock.now() });
    for (const oldest of [...this.#byKey.keys()].slice(0, -PROBLEMS_KEPT)) this.#byKey.delete(oldest);
    this.changed.emit();
  }

  clear(key: string): void {
    if (this.#byKey.delete(key)) this.changed.emit();
  }
}
