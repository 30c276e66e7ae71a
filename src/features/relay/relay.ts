import type { Services } from '../../adapters/adapters.ts';
import { type Cancel, every } from '../../lib/clock.ts';
import type { Perform } from '../../state/action.ts';
import type { ChangeReader } from '../../state/changes.ts';
import type { FirstRelease } from '../../store/format-5.ts';
import type { Service } from '../../tracker/core.ts';
import { Hub } from './hub.ts';
import type { LocalControl } from './obey.ts';
import { Uplink } from './uplink.ts';

type Deps = Omit<Services, 'paths' | 'env' | 'demo'>;

export interface Relay extends Service {
  /** Passes an action on to the machine that runs the session. */
  perform: Perform;
  accept: Hub['accept'];
  reader: ChangeReader;
  startable: Hub['startable'];
  startTask: Hub['startTask'];
}

const SWEEP_EVERY_MS = 600_000;

/** Every Headspace is a hub to the relays that call it, and with `relay.url` a relay too. */
export function createRelay(deps: Deps, local: LocalControl, firstRelease: FirstRelease): Relay {
  const { url } = deps.config.relay;
  const hub = new Hub(deps, firstRelease, local.away);
  const uplink = url === null ? undefined : new Uplink(deps, url, local);
  let cancelSweep: Cancel | undefined;
  return {
    start() {
      cancelSweep = every(deps.clock, SWEEP_EVERY_MS, () => hub.endAbandoned());
      uplink?.start();
    },
    stop() {
      cancelSweep?.();
      uplink?.stop();
    },
    perform: (session, action, origin) => hub.perform(session, action, origin),
    reader: hub.reader,
    startable: () => hub.startable(),
    startTask: (machineId, task, origin) => hub.startTask(machineId, task, origin),
    accept: (socket, wire) => hub.accept(socket, wire),
  };
}
