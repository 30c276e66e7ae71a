import type { Cancel } from '../clock.ts';
import type { Core } from '../core.ts';
import { PRUNED_SEQ } from '../store/retention.ts';
import type { Outgoing } from './outgoing.ts';
import type { Batch, Cursor } from './protocol.ts';
import { correctedOffset } from './skew.ts';

export interface Line {
  send(batch: Batch): void;
  fail(error: unknown): void;
}

// Whatever happens within this shares one message, and one commit on the hub.
const GATHER_MS = 20;
// An empty batch compares the clocks.
const IDLE_MS = 10_000;
const TOLD_PRUNED_SEQ = 'relay_told_pruned_seq';

/** Sends batches over one connection, each once the one before it has been acknowledged. */
export class Forwarder {
  readonly #core: Core;
  readonly #outgoing: Outgoing;
  readonly #line: Line;
  #cursor: Cursor;
  /** When the message that the hub has yet to answer was sent. */
  #sentAt: number | undefined;
  /** There may be more to send. */
  #due = true;
  #cancelTimer: Cancel = () => {};

  /** It sends nothing until `answered` tells it of the reply to the greeting of `greetedAt`. */
  constructor(core: Core, outgoing: Outgoing, line: Line, cursor: Cursor, greetedAt: number) {
    this.#core = core;
    this.#outgoing = outgoing;
    this.#line = line;
    this.#cursor = cursor;
    this.#sentAt = greetedAt;
  }

  /** The present on the hub's clock. */
  hubNow(): number {
    return this.#core.clock.now() + this.#cursor.offset;
  }

  wake(): void {
    if (this.#due) return;
    this.#due = true;
    if (this.#sentAt === undefined) this.#schedule();
  }

  answered(hubNow: number): void {
    if (this.#sentAt === undefined) return;
    const reading = { sentAt: this.#sentAt, hubNow, receivedAt: this.#core.clock.now() };
    this.#cursor = { ...this.#cursor, offset: correctedOffset(this.#cursor.offset, reading) };
    this.#sentAt = undefined;
    this.#schedule();
  }

  stop(): void {
    this.#cancelTimer();
  }

  #schedule(): void {
    this.#cancelTimer();
    this.#cancelTimer = this.#core.clock.after(this.#due ? GATHER_MS : IDLE_MS, () => {
      try {
        this.#send();
      } catch (error) {
        this.#line.fail(error);
      }
    });
  }

  #send(): void {
    const from = this.#cursor;
    this.#tellOfPruning(from);
    const batch = this.#outgoing.next(from);
    this.#cursor = batch.cursor;
    this.#due = this.#outgoing.hasMore(batch.cursor);
    this.#sentAt = this.#core.clock.now();
    this.#line.send(batch);
  }

  /** The entry is logged here, and so reaches the hub's log too. */
  #tellOfPruning({ seq }: Cursor): void {
    const { store, tracker, problems, unattended } = this.#core;
    const pruned = store.meta.get<number>(PRUNED_SEQ) ?? 0;
    if (pruned <= Math.max(seq, store.meta.get<number>(TOLD_PRUNED_SEQ) ?? 0)) return;
    const summary = 'Events were pruned from this machine before they had reached the hub';
    // A hub that is new to an old machine has missed nothing that it was promised.
    if (seq > 0) problems.report('relay-gap', `${summary}. A larger history.max_age_days or max_size_mb avoids that.`);
    unattended(
      tracker.record({ type: 'RelayGap', summary, data: { cause: 'pruned', after_seq: seq, up_to_seq: pruned } }),
    );
    unattended(tracker.commit(() => store.meta.set(TOLD_PRUNED_SEQ, pruned)));
  }
}
