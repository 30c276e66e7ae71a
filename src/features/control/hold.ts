import { type Cancel, type Clock, every } from '../../lib/clock.ts';
import type { JsonObject } from '../../lib/json.ts';

/** What the script is told: an answer to print, to poll again, to exit in silence, or that the server is stopping. */
export type PollReply = JsonObject | 'again' | 'released' | 'stopping';

/** One request of a waiting hook script. */
export interface Poll {
  machineId: string;
  /** Resolves to whether the reply was written to the script's connection. */
  reply(reply: PollReply): Promise<boolean>;
  /** Runs when the connection closes, replied to or not. */
  onClose(listener: () => void): void;
}

// The script gives up on a poll that takes much longer, which is how a frozen server frees it.
const POLL_MS = 4000;
// It polls again at once, so one that stays away this long has been killed.
const ABSENCE_MS = 3000;
const WATCH_MS = 500;

/** One hook script that waits for an answer. It ends once: by an answer, a release or the script's going. */
export class Hold {
  readonly #clock: Clock;
  readonly #onRelease: () => void;
  readonly #isAlive: (() => boolean) | undefined;
  readonly #cancelWatch: Cancel | undefined;
  #poll: Poll | undefined;
  #answer: { output: JsonObject; settle(handed: boolean | Promise<boolean>): void } | undefined;
  #cancelTimer: Cancel = () => {};
  #over = false;

  /** `isAlive` tells of the script's own process: if only that is killed, its curl goes on waiting, for nobody. */
  constructor(clock: Clock, onRelease: () => void, isAlive?: () => boolean) {
    this.#clock = clock;
    this.#onRelease = onRelease;
    this.#isAlive = isAlive;
    this.#cancelWatch = isAlive && every(clock, WATCH_MS, () => isAlive() || this.release());
    this.#awaitPoll();
  }

  take(poll: Poll): void {
    if (this.#over || this.#poll) return void poll.reply('released');
    this.#poll = poll;
    poll.onClose(() => this.#poll === poll && this.release());
    this.#after(POLL_MS, () => {
      this.#awaitPoll();
      void poll.reply('again');
    });
    this.#handOver();
  }

  /** Resolves to whether the script got this answer. Only the first can win. */
  answer(output: JsonObject): Promise<boolean> {
    if (this.#over || this.#answer) return Promise.resolve(false);
    return new Promise((settle) => {
      this.#answer = { output, settle };
      this.#handOver();
    });
  }

  release(): void {
    if (this.#over) return;
    this.#end();
    void this.#poll?.reply('released');
    this.#answer?.settle(false);
    this.#onRelease();
  }

  /** Ends it here, and leaves the script to wait for the next server. */
  suspend(): void {
    if (this.#over) return;
    this.#end();
    void this.#poll?.reply('stopping');
    this.#answer?.settle(false);
  }

  #handOver(): void {
    if (this.#isAlive?.() === false) this.release();
    if (this.#over || !this.#poll || !this.#answer) return;
    this.#end();
    const written = this.#poll.reply(this.#answer.output);
    this.#answer.settle(written);
    void written.then((handed) => handed || this.#onRelease());
  }

  #awaitPoll(): void {
    this.#poll = undefined;
    this.#after(ABSENCE_MS, () => this.release());
  }

  #after(ms: number, run: () => void): void {
    this.#cancelTimer();
    this.#cancelTimer = this.#clock.after(ms, run);
  }

  #end(): void {
    this.#over = true;
    this.#cancelWatch?.();
    this.#cancelTimer();
  }
}
