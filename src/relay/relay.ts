import type { Core, Service } from '../core.ts';
import type { Perform } from '../state/action.ts';
import { Hub } from './hub.ts';
import { Uplink } from './uplink.ts';

export interface Relay extends Service {
  /** Passes an action on to the machine that runs the session. */
  perform: Perform;
  accept: Hub['accept'];
}

/** Every Headspace is a hub to the relays that call it, and with `relay.url` a relay too. */
export function createRelay(core: Core, performHere: Perform): Relay {
  const { url } = core.config.relay;
  const hub = new Hub(core);
  const uplink = url === null ? undefined : new Uplink(core, url, performHere);
  return {
    start: () => uplink?.start(),
    stop: () => uplink?.stop(),
    perform: (session, action, door) => hub.perform(session, action, door),
    accept: (socket, wire) => hub.accept(socket, wire),
  };
}
