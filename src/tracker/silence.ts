import { type Cancel, every } from '../lib/clock.ts';
import type { Core, Service } from './core.ts';

type Deps = Pick<Core, 'config' | 'clock' | 'tracker' | 'machines'>;

const LONGEST_BETWEEN_LOOKS_MS = 10_000;

/** A machine that only posts hooks has no connection to lose. It is offline when silent, unless a hook of its is waiting here. */
export function createSilenceWatch({ config, clock, tracker, machines }: Deps): Service {
  const silenceMs = config.hooks.fallback_timeout * 1000;
  let cancel: Cancel | undefined;

  function look(): void {
    for (const { id, kind, online, lastSeenAt } of machines.all()) {
      if (kind !== 'remote' || !online || clock.now() - lastSeenAt < silenceMs) continue;
      const isHeld = tracker.states().some((it) => it.machineId === id && it.requests.some(({ held }) => held));
      if (!isHeld) machines.markOffline(id);
    }
  }

  return {
    start() {
      look();
      cancel = every(clock, Math.min(silenceMs, LONGEST_BETWEEN_LOOKS_MS), look);
    },
    stop: () => cancel?.(),
  };
}
