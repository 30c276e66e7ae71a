import type { Services } from '../../adapters/adapters.ts';
import type { Cancel } from '../../lib/clock.ts';
import { midnight, onDay, type Stretch } from '../../state/lane.ts';
import { isLive } from '../../state/session.ts';
import type { Change } from '../../tracker/change.ts';
import type { Service } from '../../tracker/core.ts';

type Deps = Pick<Services, 'clock' | 'store' | 'tracker' | 'machines'>;

/** Keeps each stretch that a change of state ends, in the transaction that logs the change. */
export function createStretchRecorder({ tracker, store }: Pick<Deps, 'store' | 'tracker'>): Service {
  let cancel: Cancel | undefined;

  function record({ entries, session }: Change): void {
    for (const entry of entries)
      if (entry.kind === 'state-change') store.stretches.endWith(entry, session?.lastActiveAt ?? entry.at);
  }

  return {
    start() {
      cancel = tracker.addEffect((changes) => changes.forEach(record));
    },
    stop() {
      // A state that is left in the last commit counts too.
      tracker.flush();
      cancel?.();
    },
  };
}

/** The stretches that have not ended. What an offline machine's agents do is not known, so theirs stop where it was last heard. */
export function openStretches({ tracker, machines, clock, store }: Deps): Stretch[] {
  return tracker
    .cards()
    .filter(isLive)
    .flatMap((session) => {
      const machine = machines.get(session.machineId);
      return store.stretches.last(session, machine?.online === false ? machine.lastSeenAt : clock.now()) ?? [];
    });
}

/** What the agents did on the day that begins at `start`. */
export const stretchesOn = (deps: Deps, start: number, cli?: string): Stretch[] =>
  onDay([...deps.store.stretches.within(start, midnight(start, 1)), ...openStretches(deps)], start).filter(
    (stretch) => !cli || stretch.cli === cli,
  );
