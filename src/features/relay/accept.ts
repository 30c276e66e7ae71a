// A hub's side of the direct transport: one WebSocket for each relay.

import type { Socket } from 'node:net';
import type { WebSocket } from 'ws';
import type { Services } from '../../adapters/adapters.ts';
import { VERSION } from '../../config/version.ts';
import { HttpError, messageOf } from '../../lib/errors.ts';
import { type JsonObject, objectOf } from '../../lib/json.ts';
import { keepAlive } from '../../lib/keep-alive.ts';
import { labelOf, oneLine } from '../../lib/text.ts';
import type { FirstRelease } from '../../store/format-5.ts';
import type { Hub } from './hub.ts';
import { idOnHub, isOwnIdentity, relayIdOf } from './identity.ts';
import { Intake } from './intake.ts';
import { Link } from './link.ts';
import { type Cursor, type Hello, PING_MS, PROTOCOL, parseMessage, read, send } from './protocol.ts';
import { protocol1Reader } from './protocol-1.ts';

type Deps = Pick<Services, 'clock' | 'log' | 'store' | 'tracker' | 'machines' | 'problems' | 'adapters'>;

/** Takes a connection whose token has been checked. */
export type Accept = (socket: WebSocket, wire: Socket) => void;

const MOST_RELAYS = 256;
// A relay that was turned away tries again well within this, unless it has been stopped.
const STILL_TRYING_MS = 60_000;

export function acceptorFor(deps: Deps, hub: Hub, firstRelease: FirstRelease): Accept {
  const { clock, log, store, problems, adapters } = deps;
  const connected = new Set<string>();

  function admit(message: JsonObject): Hello {
    const { protocol, version } = message;
    if (typeof protocol === 'number' && protocol !== PROTOCOL && protocol !== 1) {
      const theirs = `The relay (Headspace ${labelOf(version) ?? 'of unknown version'}) speaks protocol ${protocol}`;
      const ours = `the hub (Headspace ${VERSION}) speaks protocol ${PROTOCOL}`;
      throw new HttpError(400, `${theirs}, and ${ours}. Upgrade the ${protocol > PROTOCOL ? 'hub' : 'relay'}.`);
    }
    const hello = read.hello(message);
    if (isOwnIdentity(store.meta, hello.identity))
      throw new HttpError(
        400,
        "relay.url is this Headspace's own address, or that of one with a copy of its database.",
      );
    // If the first connection is dead it is about to time out, and the relay's next try gets in.
    if (connected.has(relayIdOf(hello.identity)))
      throw new HttpError(
        409,
        'This relay is connected already. If its home was copied from another machine, delete the database in the copy.',
      );
    if (connected.size >= MOST_RELAYS) throw new HttpError(503, `A hub takes at most ${MOST_RELAYS} relays.`);
    return hello;
  }

  /** Gives the function that takes the relay's further messages. */
  function open(
    socket: WebSocket,
    { identity, machine, allowControl, protocol }: Hello,
  ): (message: JsonObject) => Promise<void> {
    const [relayId, isFirstRelease] = [relayIdOf(identity), protocol === 1];
    const [machineId, cursorKey] = [idOnHub(relayId, machine.id), `relay_cursor:${relayId}`];
    const items = isFirstRelease ? protocol1Reader(firstRelease, adapters) : read;
    const intake = new Intake(deps, { relayId, machineId, items, idOf: (id) => idOnHub(relayId, id) });
    const link = new Link(deps, {
      ...{ relayId, machineId, ownId: machine.id, allowControl, isFirstRelease },
      cardsOf: relayId,
      timeFor: (at) => at,
      send: (message) => send(socket, message),
    });
    connected.add(relayId);
    socket.on('close', () => {
      connected.delete(relayId);
      hub.detach(link);
    });
    link.welcome(store.meta.get<Cursor>(cursorKey) ?? null);
    hub.attach(link);

    // Were a batch taken after one that failed, the cursor would pass over that one's events.
    let isTaking = false;
    return async (message) => {
      if (message.type === 'result') link.onResult(read.result(message));
      if (message.type !== 'batch') return;
      if (isTaking) throw new HttpError(400, 'batch: expected none before the last one is acknowledged');
      isTaking = true;
      const batch = read.batch(message);
      await intake.take(batch, { at: clock.now(), isOnline: true }, () => store.meta.set(cursorKey, batch.cursor));
      isTaking = false;
      send(socket, { type: 'ack', now: clock.now() });
    };
  }

  return (socket, wire) => {
    let take: ReturnType<typeof open> | undefined;
    let name = 'A relay';
    keepAlive(socket, wire, clock, PING_MS);
    socket.on('message', async (data) => {
      if (socket.readyState !== socket.OPEN) return;
      try {
        const message = parseMessage(data);
        if (take) return await take(message);
        name = labelOf(objectOf(message.machine).name) ?? name;
        take = open(socket, admit(message));
        problems.clear(`refused:${name}`);
      } catch (error) {
        if (!(error instanceof HttpError)) log.error({ err: error }, "A relay's message failed");
        const why = oneLine(`${name} was turned away: ${messageOf(error)}`, 500);
        problems.report(`refused:${name}`, why, { forMs: STILL_TRYING_MS });
        send(socket, { type: 'refused', message: messageOf(error) });
        socket.close(1008);
      }
    });
  };
}
