import type { Services } from '../../adapters/adapters.ts';
import { isBrokerUrl } from '../../config/schema.ts';
import { type Cancel, every } from '../../lib/clock.ts';
import type { Perform } from '../../state/action.ts';
import type { ChangeReader } from '../../state/changes.ts';
import type { FirstRelease } from '../../store/format-5.ts';
import type { Service } from '../../tracker/core.ts';
import { type Accept, acceptorFor } from './accept.ts';
import { Hub } from './hub.ts';
import type { LocalControl } from './obey.ts';
import { Starts } from './starts.ts';
import { Uplink } from './uplink.ts';

type Deps = Omit<Services, 'paths' | 'env' | 'demo' | 'findScanWorker'>;

export interface Relay extends Service {
  /** Passes an action on to the machine that runs the session. */
  perform: Perform;
  accept: Accept;
  /** It is to stop after all that reports, so that it can send their last events. */
  publishing: Service;
  reader: ChangeReader;
  startable: Hub['startable'];
  startTask: Hub['startTask'];
}

const SWEEP_EVERY_MS = 600_000;

/** Every Headspace is a hub to the relays that call it, and to a broker's with `fleet.url`. With `relay.url` it is a relay too. */
export function createRelay(deps: Deps, local: LocalControl, firstRelease: FirstRelease): Relay {
  const { relay, fleet } = deps.config;
  const hub = new Hub(deps, local.away);
  const starts = relay.url === null ? undefined : new Starts(deps);
  let cancelSweep: Cancel | undefined;
  const parts: Partial<Record<'uplink' | 'publisher' | 'fleet', Service>> = {};
  if (relay.url && starts && !isBrokerUrl(relay.url)) parts.uplink = new Uplink(deps, relay.url, local, starts);
  return {
    async start() {
      cancelSweep = every(deps.clock, SWEEP_EVERY_MS, () => hub.endAbandoned());
      if (relay.url && starts && !parts.uplink)
        parts.publisher = new (await import('./broker/publisher.ts')).Publisher(deps, relay.url, local, starts);
      if (fleet.url) parts.fleet = new (await import('./broker/fleet.ts')).Fleet(deps, fleet.url, hub);
      for (const part of Object.values(parts)) await part.start();
    },
    async stop() {
      cancelSweep?.();
      await parts.uplink?.stop();
      await parts.fleet?.stop();
    },
    publishing: { start() {}, stop: () => parts.publisher?.stop() },
    perform: (session, action, origin) => hub.perform(session, action, origin),
    reader: hub.reader,
    startable: () => hub.startable(),
    startTask: (machineId, task, origin) => hub.startTask(machineId, task, origin),
    accept: acceptorFor(deps, hub, firstRelease),
  };
}
