import { HttpError } from './errors.ts';

/** Lets a few pieces of work run at once, and a bounded number wait. */
export class Turnstile {
  readonly #mostWaiting: number;
  readonly #refusal: string;
  readonly #waiting: (() => void)[] = [];
  #free: number;

  constructor(atOnce: number, mostWaiting: number, refusal: string) {
    this.#free = atOnce;
    this.#mostWaiting = mostWaiting;
    this.#refusal = refusal;
  }

  async pass<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.#waiting.length >= this.#mostWaiting) throw new HttpError(503, this.#refusal);
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((enter) => this.#waiting.push(enter));
    try {
      return await work();
    } finally {
      const next = this.#waiting.shift();
      if (next) next();
      else this.#free++;
    }
  }
}
