import { jetstream } from '@nats-io/jetstream';
import { type NatsConnection, RequestError } from '@nats-io/transport-node';
import type { Services } from '../../../adapters/adapters.ts';
import { type Cancel, every, systemClock } from '../../../lib/clock.ts';
import type { JsonObject } from '../../../lib/json.ts';
import { waitUntil } from '../../../lib/wait.ts';
import type { Service } from '../../../tracker/core.ts';
import { Forwarder } from '../forwarder.ts';
import { type LocalControl, obey } from '../obey.ts';
import { Outgoing } from '../outgoing.ts';
import { type Batch, type Cursor, PROTOCOL, read } from '../protocol.ts';
import type { Starts } from '../starts.ts';
import { Connection, ensureStream } from './connection.ts';
import { BEAT_MS, type Presence, SILENCE_MS, subjectName, subjectOf } from './messages.ts';
import { split } from './parts.ts';

type Deps = Pick<
  Services,
  'config' | 'clock' | 'log' | 'store' | 'tracker' | 'machines' | 'problems' | 'present' | 'runInBackground'
>;

// A stop is allowed five seconds in all.
const LAST_WORDS_MS = 3000;
const GOODBYE_MS = 300;
const ACK_MS = 15_000;

/** Publishes this machine's batches to the broker's stream, and takes the hubs' orders. */
export class Publisher implements Service {
  readonly #deps: Deps;
  readonly #local: LocalControl;
  readonly #name: string;
  readonly #connection: Connection;
  readonly #starts: Starts;
  readonly #outgoing: Outgoing;
  readonly #cursorKey: string;
  readonly #resumes: string | undefined;
  /** By hub, when it last said that its user is away. */
  readonly #awayAt = new Map<string, number>();
  #unsubscribe: Cancel | undefined;
  #forwarder: Forwarder | undefined;
  #nats: NatsConnection | undefined;
  #cursor: Cursor;
  #lastNumber = 0;
  #lastTripMs: number | undefined;
  /** A hub waits for a batch, even if that is empty. */
  #isAwaited = false;
  /** Of the last batch that was stored over this connection. Until there is one, hubs cannot know our state. */
  #storedNumber: number | undefined;

  constructor(deps: Deps, url: string, local: LocalControl, starts: Starts) {
    this.#deps = deps;
    this.#local = local;
    this.#name = subjectName(deps.machines.labelOf(deps.machines.localId));
    this.#connection = new Connection(
      deps,
      { ...deps.config.relay, url },
      {
        problem: 'relay',
        failure: (broker, why) =>
          `Cannot relay to the broker at ${broker} as ${this.#name}, so events wait here: ${why}`,
        inbox: subjectOf('inbox', this.#name),
      },
    );
    this.#starts = starts;
    this.#outgoing = new Outgoing(deps);
    this.#cursorKey = `broker_cursor:${this.#connection.broker}/${this.#name}`;
    const stored = deps.store.meta.get<Cursor>(this.#cursorKey);
    this.#resumes = stored?.start;
    this.#cursor = starts.resume(stored ?? null);
  }

  start(): void {
    this.#unsubscribe = this.#deps.tracker.subscribe((change) => {
      this.#outgoing.note(change);
      this.#forwarder?.wake();
    });
    this.#connection.start((nats) => this.#serve(nats));
  }

  async stop(): Promise<void> {
    const { tracker, log } = this.#deps;
    tracker.flush();
    const isSent = await waitUntil(systemClock, LAST_WORDS_MS, () => this.#forwarder?.isIdle === true, 10);
    if (!isSent) log.warn('Not everything has reached the broker. The rest is sent at the next start.');
    this.#unsubscribe?.();
    this.#forwarder?.stop();
    this.#announce(false);
    await Promise.race([this.#nats?.flush().catch(() => {}), waitUntil(systemClock, GOODBYE_MS, () => !this.#nats)]);
    await this.#connection.stop();
  }

  async #serve(nats: NatsConnection): Promise<void> {
    const { clock } = this.#deps;
    const stopBeating = every(systemClock, BEAT_MS, () => this.#beat());
    this.#nats = nats;
    this.#outgoing.begin([]);
    try {
      this.#connection.listen(nats, subjectOf('orders', this.#name), (order) => this.#onOrder(order));
      await new Promise((resolve, fail) => {
        const send = (batch: Batch): void =>
          void this.#publish(nats, batch).then(() => nats.isClosed() || forwarder.answered(clock.now()), fail);
        const forwarder = new Forwarder(this.#deps, this.#outgoing, { send, fail }, this.#cursor, clock.now());
        this.#forwarder = forwarder;
        forwarder.answered(clock.now());
        // A batch that is under way fails too, and knows more of the cause.
        nats.closed().then(() => setImmediate(resolve));
      });
    } finally {
      stopBeating();
      this.#forwarder?.stop();
      this.#announce(false);
      this.#nats = this.#forwarder = this.#storedNumber = undefined;
      this.#awayAt.clear();
      this.#local.away.followHub(false);
    }
  }

  async #publish(nats: NatsConnection, batch: Batch): Promise<void> {
    const { tracker, store, runInBackground } = this.#deps;
    const isFirst = this.#storedNumber === undefined;
    if (!isFirst && !this.#isAwaited && batch.sessions.length + batch.events.length + batch.gone.length === 0) return;
    this.#isAwaited = false;
    // An empty one goes first, so that hubs can put the times of the next on their clocks.
    if (isFirst) await this.#store(nats, { ...batch, cursor: this.#cursor, sessions: [], events: [], gone: [] });
    const number = await this.#store(nats, batch);
    if (nats.isClosed()) return;
    [this.#cursor, this.#storedNumber] = [batch.cursor, number];
    runInBackground(tracker.commit(() => store.meta.set(this.#cursorKey, batch.cursor)));
    this.#starts.heard();
    this.#connection.works();
    if (isFirst) this.#announce(true);
  }

  /** Resolves to the batch's number once the broker has it. */
  async #store(nats: NatsConnection, batch: Batch): Promise<number> {
    const [number, lastTripMs, began] = [++this.#lastNumber, this.#lastTripMs, performance.now()];
    const parcel = {
      ...this.#sender(number),
      after: this.#cursor.seq,
      starts: this.#starts.recent,
      resumes: this.#resumes,
      lastTripMs,
      batch,
    };
    this.#lastTripMs = undefined;
    for (const { data, headers } of split(parcel, nats)) {
      const publish = (): Promise<unknown> =>
        jetstream(nats).publish(subjectOf('events', this.#name), data, { headers, timeout: ACK_MS });
      await publish().catch((error) =>
        findsNoStream(error) ? ensureStream(nats).then(publish) : Promise.reject(error),
      );
    }
    this.#lastTripMs = performance.now() - began;
    return number;
  }

  #onOrder(order: JsonObject): void {
    const { config, clock, machines, runInBackground } = this.#deps;
    const { type, origin = machines.localId } = order;
    const hub = subjectName(String(order.hub));
    if (origin !== machines.localId) return;
    if (type === 'roll-call') {
      this.#announce(true);
    } else if (type === 'welcome') {
      this.#outgoing.begin(read.welcome(order).live);
      this.#isAwaited = true;
      this.#forwarder?.wake();
    } else if (type === 'away') {
      if (config.relay.allow_control && read.away(order).on) this.#awayAt.set(hub, performance.now());
      else this.#awayAt.delete(hub);
      this.#local.away.followHub(this.#awayAt.size > 0);
    } else if (type === 'act' || type === 'start' || type === 'read') {
      const result = obey(this.#deps, this.#local, read.act(order), clock.now());
      runInBackground(
        result.then((reply) => this.#connection.tell(`${subjectOf('results', this.#name)}.${hub}`, reply)),
      );
    }
  }

  #beat(): void {
    this.#announce(true);
    for (const [hub, at] of this.#awayAt) if (performance.now() - at > SILENCE_MS) this.#awayAt.delete(hub);
    this.#local.away.followHub(this.#awayAt.size > 0);
  }

  #announce(online: boolean): void {
    if (this.#storedNumber === undefined) return;
    const presence = {
      ...this.#sender(this.#storedNumber),
      online,
      allowControl: this.#deps.config.relay.allow_control,
    };
    this.#connection.tell(subjectOf('presence', this.#name), presence);
  }

  #sender(number: number): Omit<Presence, 'online' | 'allowControl'> {
    const { machines, clock } = this.#deps;
    return { protocol: PROTOCOL, origin: machines.localId, start: this.#starts.current, number, now: clock.now() };
  }
}

const findsNoStream = (error: unknown): boolean =>
  error instanceof Error && error.cause instanceof RequestError && error.cause.isNoResponders();
