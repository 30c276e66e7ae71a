// A message that exceeds the broker's size limit goes as parts, each with a header: "<message> <index> <count>".

import { randomUUID } from 'node:crypto';
import { headers, type Msg, type MsgHdrs, type NatsConnection } from '@nats-io/transport-node';
import type { Said } from './messages.ts';

const HEADER = 'Headspace-Part';
const HEADER_BYTES = 512;
const USUAL_LIMIT = 1024 * 1024;
const MOST_HELD_BYTES = 128 * 1024 * 1024;
const MOST_HELD_PARTS = 100_000;
// A sender gives up on a message long before this.
const STALLED_MS = 300_000;

export function split(message: Said, { info }: NatsConnection): { data: Buffer; headers: MsgHdrs }[] {
  const [bytes, id] = [Buffer.from(JSON.stringify(message)), randomUUID()];
  const size = Math.min(info?.max_payload ?? USUAL_LIMIT, USUAL_LIMIT) - HEADER_BYTES;
  const count = Math.ceil(bytes.length / size);
  return Array.from({ length: count }, (_, index) => {
    const fields = headers();
    fields.set(HEADER, `${id} ${index} ${count}`);
    return { data: bytes.subarray(index * size, (index + 1) * size), headers: fields };
  });
}

interface Unfinished {
  parts: Uint8Array[];
  bytes: number;
  position: number;
  at: number;
}

export class Joiner {
  readonly #unfinished = new Map<string, Unfinished>();

  /** The place in the stream of the oldest part that is held. */
  get heldFrom(): number {
    return this.#unfinished.values().next().value?.position ?? Infinity;
  }

  /** Gives a message once it is whole. A later part without those before it is passed over. */
  take(
    { subject, data, headers: fields }: Pick<Msg, 'subject' | 'data' | 'headers'>,
    at: number,
    position = 0,
  ): Buffer | undefined {
    const [id, index = '0', count = '1'] = fields?.get(HEADER).split(' ') ?? [];
    const key = `${subject} ${id}`;
    const message = this.#unfinished.get(key) ?? { parts: [], bytes: 0, position, at };
    this.#forget(at);
    if (String(message.parts.length) !== index) return undefined;
    message.parts.push(data);
    this.#unfinished.set(key, Object.assign(message, { at, bytes: message.bytes + data.length }));
    if (String(message.parts.length) !== count) return undefined;
    this.#unfinished.delete(key);
    return Buffer.concat(message.parts);
  }

  #forget(now: number): void {
    let [bytes, parts] = [0, 0];
    for (const [key, message] of [...this.#unfinished].reverse()) {
      bytes += message.bytes;
      parts += message.parts.length;
      if (bytes > MOST_HELD_BYTES || parts > MOST_HELD_PARTS || now - message.at > STALLED_MS)
        this.#unfinished.delete(key);
    }
  }
}
