import { hostname } from 'node:os';
import type { FastifyRequest } from 'fastify';
import type { Services } from '../../adapters/adapters.ts';
import type { HookInput } from '../../hooks/receiver.ts';
import type { SenderClocks } from '../../hooks/sender-clocks.ts';
import { digest } from '../../lib/digest.ts';
import { HttpError } from '../../lib/errors.ts';
import { readIfThere } from '../../lib/files.ts';
import { textOf } from '../../lib/json.ts';
import { labelOf } from '../../lib/text.ts';
import { hasGrant } from '../plugins/access.ts';

type Deps = Pick<Services, 'paths' | 'clock' | 'machines'>;

type Sender = Pick<HookInput, 'machineId' | 'machineName' | 'trusted'>;

/** An X-Headspace header. Node reads headers as Latin-1, and senders write UTF-8. */
export function headerOf({ headers }: FastifyRequest, name: string): string | undefined {
  const text = textOf(headers[`x-headspace-${name}`]);
  return text && Buffer.from(text, 'latin1').toString();
}

/** The machine that a request speaks for. */
export function senderOf(request: FastifyRequest, { machines, paths }: Deps): Sender {
  const { caller, socket } = request;
  const name = headerOf(request, 'machine') ?? (caller.local ? undefined : (socket.remoteAddress ?? 'unknown'));
  const id = headerOf(request, 'machine-id');
  // HEADSPACE_URL may lead from this machine back to it. As another's, a session would get a second card by polling.
  const hasOurName = name !== undefined && name === hostname();
  if (hasOurName && id !== undefined && id === readIfThere(paths.senderId)?.toString().trim())
    return { machineId: machines.localId, trusted: hasGrant(caller, 'report') };
  // Without that proof of being in our home, the ingest token is worth no more about this machine than no token.
  if (name === undefined || (hasOurName && id === undefined && caller.local))
    return { machineId: machines.localId, trusted: hasGrant(caller, 'act') };
  // Another machine's id is derived from what it says, so it can never be this machine's or a relay's.
  return { machineId: `remote-${digest(id ?? name)}`, machineName: name, trusted: hasGrant(caller, 'report') };
}

/** A POSTed event, with what its X-Headspace headers say about it. */
export function inputOf(
  request: FastifyRequest,
  route: Pick<HookInput, 'cli' | 'name'>,
  deps: Deps,
  clocks: SenderClocks,
): HookInput {
  const [happenedAt, sentAt] = [timeIn(request, 'time'), timeIn(request, 'now')];
  const { machineId, machineName, trusted } = senderOf(request, deps);
  const id = headerOf(request, 'id');
  const entrypoint = labelOf(headerOf(request, 'entrypoint'));
  const headless = headerOf(request, 'unattended') === '1' || undefined;
  return {
    cli: route.cli,
    name: route.name,
    machineId,
    machineName,
    trusted,
    payload: request.body,
    channel: headerOf(request, 'road') === 'sdk' ? 'sdk' : 'hook',
    receipt: id === undefined ? undefined : { id: digest([machineId, id]), sentAt: happenedAt ?? 0 },
    // With the sender's own present time, the event's age is known however wrong its clock is.
    at: happenedAt && sentAt ? clocks.toLocal(machineId, happenedAt, deps.clock.now() - sentAt) : happenedAt,
    origin: trusted && (entrypoint || headless) ? { entrypoint, headless } : undefined,
  };
}

function timeIn(request: FastifyRequest, name: string): number | undefined {
  const text = headerOf(request, name);
  if (text === undefined) return undefined;
  if (!/^\d{1,14}(\.\d+)?$/.test(text))
    throw new HttpError(400, `X-Headspace-${name}: expected milliseconds since 1970`);
  return Number(text);
}
