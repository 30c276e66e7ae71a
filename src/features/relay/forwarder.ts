import type { Services } from '../../adapters/adapters.ts';
import type { Cancel } from '../../lib/clock.ts';
import { correctedOffset } from '../../lib/clock-skew.ts';
import { PRUNED_SEQ } from '../../store/retention.ts';
import type { Outgoing } from './outgoing.ts';
import type { Batch, Cursor } from './protocol.ts';

type Deps = Pick<Services, 'clock' | 'store' | 'tracker' | 'problems' | 'runInBackground'>;

export interface Line {
  send(batch: Batch): void;
  fail(error: unknown): void;
}

// Whatever happens within this shares one message, and one commit on the hub.
const GATHER_MS = 20;
// An empty batch compares the clocks.
const IDLE_MS = 10_000;
const CLOCK_TOLERANCE_MS = 1000;
const REPORTED_PRUNED_SEQ = 'relay_told_pruned_seq';

/** Sends batches over one connection, each once the one before it has been acknowledged. */
export class Forwarder {
  readonly #deps: Deps;
  readonly #outgoing: Outgoing;
  readonly #line: Line;
  #cursor: Cursor;
  /** When the message that the hub has yet to answer was sent. */
  #sentAt: number | undefined;
  /** There may be more to send. */
  #due = true;
  #cancelTimer: Cancel = () => {};

  /** It sends nothing until `answered` tells it of the reply to the greeting of `greetedAt`. */
  constructor(deps: Deps, outgoing: Outgoing, line: Line, cursor: Cursor, greetedAt: number) {
    this.#deps = deps;
    this.#outgoing = outgoing;
    this.#line = line;
    this.#cursor = cursor;
    this.#sentAt = greetedAt;
  }

  /** All that there is has been acknowledged. */
  get isIdle(): boolean {
    return !this.#due && this.#sentAt === undefined;
  }

  /** The present on the hub's clock. */
  hubNow(): number {
    return this.#deps.clock.now() + this.#cursor.offset;
  }

  wake(): void {
    if (this.#due) return;
    this.#due = true;
    if (this.#sentAt === undefined) this.#schedule();
  }

  answered(hubNow: number): void {
    if (this.#sentAt === undefined) return;
    const measured: [number, number] = [hubNow - this.#deps.clock.now(), hubNow - this.#sentAt];
    this.#cursor = { ...this.#cursor, offset: correctedOffset(this.#cursor.offset, measured, CLOCK_TOLERANCE_MS) };
    this.#sentAt = undefined;
    this.#schedule();
  }

  stop(): void {
    this.#cancelTimer();
  }

  #schedule(): void {
    this.#cancelTimer();
    this.#cancelTimer = this.#deps.clock.after(this.#due ? GATHER_MS : IDLE_MS, () => {
      try {
        this.#send();
      } catch (error) {
        this.#line.fail(error);
      }
    });
  }

  #send(): void {
    const from = this.#cursor;
    this.#reportPruning(from);
    const batch = this.#outgoing.next(from);
    this.#cursor = batch.cursor;
    this.#due = this.#outgoing.hasMore(batch.cursor);
    this.#sentAt = this.#deps.clock.now();
    this.#line.send(batch);
  }

  /** The entry is logged here, and so reaches the hub's log too. */
  #reportPruning({ seq }: Cursor): void {
    const { store, tracker, problems, runInBackground } = this.#deps;
    const pruned = store.meta.get<number>(PRUNED_SEQ) ?? 0;
    if (pruned <= Math.max(seq, store.meta.get<number>(REPORTED_PRUNED_SEQ) ?? 0)) return;
    const summary = 'Events were pruned from this machine before they had reached the hub';
    // A hub that is new to an old machine has missed nothing that it was promised.
    if (seq > 0)
      problems.report('relay-gap', `${summary}. A larger history.max_age_days or max_size_mb avoids that.`, {
        isPast: true,
      });
    runInBackground(
      tracker.record({ type: 'RelayGap', summary, data: { cause: 'pruned', after_seq: seq, up_to_seq: pruned } }),
    );
    runInBackground(tracker.commit(() => store.meta.set(REPORTED_PRUNED_SEQ, pruned)));
  }
}
