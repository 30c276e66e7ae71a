import type { FastifyRequest } from 'fastify';
import type { Core } from '../core.ts';
import { Refusal } from '../errors.ts';
import { digest } from '../events/tools.ts';
import type { Arrival } from '../hooks/receiver.ts';
import { textOf } from '../json.ts';
import { hasGrant } from '../trust/policy.ts';

export type Sender = Pick<Arrival, 'machineId' | 'trusted' | 'road' | 'receipt' | 'at'>;

/** Who reported an event, and what its X-Headspace headers say about it. */
export function senderOf(request: FastifyRequest, { machines, clock }: Core): Sender {
  const { caller, headers, socket } = request;
  const header = (name: string): string | undefined => textOf(headers[`x-headspace-${name}`]);
  const time = (name: string): number | undefined => {
    const text = header(name);
    if (text === undefined) return undefined;
    if (!/^\d{1,14}(\.\d+)?$/.test(text))
      throw new Refusal(400, `X-Headspace-${name}: expected milliseconds since 1970`);
    return Number(text);
  };
  const [happenedAt, sentAt] = [time('time'), time('now')];
  const name = header('machine') ?? (caller.local ? undefined : (socket.remoteAddress ?? 'unknown'));
  // Another machine's id is derived from what it says, so it can never be this machine's or a relay's.
  const machineId = name === undefined ? machines.localId : `remote-${digest(header('machine-id') ?? name)}`;
  if (name !== undefined) machines.see({ id: machineId, name, kind: 'remote', lastSeenAt: clock.now() });
  const id = header('id');
  return {
    machineId,
    // The ingest token speaks for other machines. About this one it is worth no more than no token.
    trusted: hasGrant(caller, name === undefined ? 'act' : 'report'),
    road: header('road') === 'sdk' ? 'sdk' : 'hook',
    receipt: id === undefined ? undefined : { id: digest([machineId, id]), sentAt: happenedAt ?? 0 },
    // With the sender's own present time, the event's age is known however wrong its clock is.
    at: happenedAt && sentAt ? clock.now() - (sentAt - happenedAt) : happenedAt,
  };
}
