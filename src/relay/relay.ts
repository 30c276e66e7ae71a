import { type Cancel, every } from '../clock.ts';
import type { Core, Service } from '../core.ts';
import type { Perform } from '../state/action.ts';
import { Hub } from './hub.ts';
import { Uplink } from './uplink.ts';

export interface Relay extends Service {
  /** Passes an action on to the machine that runs the session. */
  perform: Perform;
  accept: Hub['accept'];
}

const SWEEP_EVERY_MS = 600_000;

/** Every Headspace is a hub to the relays that call it, and with `relay.url` a relay too. */
export function createRelay(core: Core, performHere: Perform): Relay {
  const { url } = core.config.relay;
  const hub = new Hub(core);
  const uplink = url === null ? undefined : new Uplink(core, url, performHere);
  let cancelSweep: Cancel | undefined;
  return {
    start() {
      cancelSweep = every(core.clock, SWEEP_EVERY_MS, () => hub.endAbandoned());
      uplink?.start();
    },
    stop() {
      cancelSweep?.();
      uplink?.stop();
    },
    perform: (session, action, door) => hub.perform(session, action, door),
    accept: (socket, wire) => hub.accept(socket, wire),
  };
}
