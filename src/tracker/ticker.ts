import { Alarm } from '../alarm.ts';
import type { Cancel } from '../clock.ts';
import type { Core, Service } from '../core.ts';
import { tickDueAt } from '../state/reducer.ts';
import type { Session } from '../state/session.ts';

const RETRY_MS = 1000;

/** Sends a session a tick when the reducer wants one. A relay's sessions get theirs on their own machine. */
export function createTicker({ tracker, machines, clock, rules, unattended }: Core): Service {
  const alarm = new Alarm(clock, tick);
  let unsubscribe: Cancel | undefined;

  const dueAt = (session: Session): number =>
    machines.get(session.machineId)?.kind === 'relay' ? Infinity : (tickDueAt(session, rules) ?? Infinity);

  function tick(): void {
    for (const session of tracker.cards()) {
      const due = dueAt(session);
      if (due <= clock.now()) unattended(tracker.tell(session, { kind: 'tick' }));
      alarm.setBy(due <= clock.now() ? clock.now() + RETRY_MS : due);
    }
  }

  return {
    start() {
      unsubscribe = tracker.subscribe(({ session }) => session && alarm.setBy(dueAt(session)));
      tick();
    },
    stop() {
      unsubscribe?.();
      alarm.stop();
    },
  };
}
