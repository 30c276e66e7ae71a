import { randomUUID } from 'node:crypto';
import { AckPolicy, DeliverPolicy, jetstreamManager } from '@nats-io/jetstream';
import { type NatsConnection, nanos } from '@nats-io/transport-node';
import type { Services } from '../../../adapters/adapters.ts';
import { correctedOffset } from '../../../lib/clock-skew.ts';
import { ensureStream } from './connection.ts';
import { BEAT_MS, nameIn, SILENCE_MS, STREAM } from './messages.ts';
import { Joiner } from './parts.ts';

type Deps = Pick<Services, 'config' | 'clock' | 'store' | 'tracker' | 'problems'>;

export interface Stored {
  name: string;
  bytes: Buffer;
  /** When the broker took it, on our clock. */
  at: number;
  /** To be called in the transaction that takes it. */
  savePosition(): void;
}

/** With another stream or another choice of machines, reading begins anew. What was taken before is known by its numbers. */
interface Position {
  of: string;
  seq: number;
}

const KEY = 'fleet_position';
const MOST_IN_FLIGHT = 64;
const CLOCK_TOLERANCE_MS = 1000;

/** Reads the stream from the hub's own position, until the connection fails. The broker keeps nothing about a hub. */
export async function readStream(
  deps: Deps,
  nats: NatsConnection,
  reader: { onOpen(): void; take(stored: Stored): Promise<void> },
): Promise<void> {
  const { config, clock, store } = deps;
  const { created, state } = await ensureStream(nats);
  const of = JSON.stringify([Math.floor(Date.parse(created) / 1000), config.fleet.machines]);
  const saved = store.meta.get<Position>(KEY);
  const isKnown = saved?.of === of && saved.seq <= state.last_seq;
  let seq = isKnown ? saved.seq : 0;

  const joiner = new Joiner();
  const savePosition = (): void => store.meta.set(KEY, { of, seq: Math.min(seq, joiner.heldFrom - 1) });
  async function skipTo(next: number): Promise<void> {
    if (next <= seq + 1) return;
    const from = seq + 1;
    seq = next - 1;
    await reportGap(deps, from, seq, from > 1 || saved !== undefined);
    await deps.tracker.commit(savePosition);
  }
  await skipTo(state.first_seq);

  const manager = await jetstreamManager(nats, { checkAPI: false });
  const askedAt = clock.now();
  const info = await manager.consumers.add(STREAM, {
    name: `hub-${randomUUID()}`,
    deliver_policy: DeliverPolicy.StartSequence,
    opt_start_seq: seq + 1,
    ack_policy: AckPolicy.None,
    inactive_threshold: nanos(2 * SILENCE_MS),
    mem_storage: true,
    num_replicas: 1,
  });
  const madeAt = Date.parse(info.created);
  const offset = correctedOffset(0, [askedAt - madeAt, clock.now() - madeAt], CLOCK_TOLERANCE_MS);
  const consumer = manager.jetstream().consumers.getConsumerFromInfo(info);
  reader.onOpen();

  for (let delivered = 0; !nats.isClosed(); ) {
    for await (const part of await consumer.fetch({ max_messages: MOST_IN_FLIGHT, expires: BEAT_MS })) {
      if (nats.isClosed()) return;
      if (part.info.deliverySequence !== ++delivered) throw new Error('a message was lost on its way here');
      await skipTo(part.seq);
      seq = part.seq;
      const at = part.time.getTime() + offset;
      const bytes = joiner.take(part, at, seq);
      if (bytes) await reader.take({ name: nameIn(part.subject), bytes, at, savePosition });
    }
    // A last message that was lost has no next one to show it.
    if (!nats.isClosed() && (await consumer.info()).delivered.consumer_seq > delivered)
      throw new Error('a message was lost on its way here');
  }
}

async function reportGap({ tracker, problems }: Deps, from: number, to: number, wasReading: boolean): Promise<void> {
  const summary = `The broker had dropped messages ${from} to ${to} before this hub read them`;
  // A hub that is new to an old stream has missed nothing that it was promised.
  if (wasReading) problems.report('fleet-gap', `${summary}. Let the stream retain more.`, { isPast: true });
  await tracker.record({ type: 'RelayGap', summary, data: { cause: 'expired', from_message: from, to_message: to } });
}
