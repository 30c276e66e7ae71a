import { Alarm } from '../lib/alarm.ts';
import type { Cancel } from '../lib/clock.ts';
import { reducerOptions, tickDueAt } from '../state/reducer.ts';
import type { SessionState } from '../state/working-state.ts';
import type { Core, Service } from './core.ts';
import { onPresentClock } from './prepare.ts';

type Deps = Pick<Core, 'config' | 'clock' | 'tracker' | 'runInBackground'>;

const RETRY_MS = 1000;
const LOOK_EVERY_MS = 60_000;

/** Sends a session a tick when the reducer wants one. A relay's sessions get theirs on their own machine. */
export function createTicker({ tracker, clock, config, runInBackground }: Deps): Service {
  const alarm = new Alarm(clock, tick);
  let unsubscribe: Cancel | undefined;

  const dueAt = (session: SessionState): number => tickDueAt(session, reducerOptions(config)) ?? Infinity;

  function tick(): void {
    alarm.setBy(clock.now() + LOOK_EVERY_MS);
    for (const session of tracker.states()) {
      // A tick also moves a session back with the clock.
      const due = onPresentClock(session, clock.now()) === session ? dueAt(session) : 0;
      if (due <= clock.now()) runInBackground(tracker.applyFacts(session, { kind: 'tick' }));
      alarm.setBy(due <= clock.now() ? clock.now() + RETRY_MS : due);
    }
  }

  return {
    start() {
      unsubscribe = tracker.subscribeToStates(({ session }) => alarm.setBy(dueAt(session)));
      tick();
    },
    stop() {
      unsubscribe?.();
      alarm.stop();
    },
  };
}
