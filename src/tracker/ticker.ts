import type { Cancel } from '../clock.ts';
import type { Core, Service } from '../core.ts';
import { tickDueAt } from '../state/reducer.ts';
import type { Session } from '../state/session.ts';

// Timers stand still while a laptop sleeps, so none is set further ahead than this.
const LONGEST_WAIT_MS = 60_000;
const RETRY_MS = 1000;

/** Sends a session a tick when the reducer wants one. A relay's sessions get theirs on their own machine. */
export function createTicker({ tracker, machines, clock, rules, unattended }: Core): Service {
  let wake: { at: number; cancel: Cancel } | undefined;
  let unsubscribe: Cancel | undefined;

  const dueAt = (session: Session): number =>
    machines.get(session.machineId)?.kind === 'relay' ? Infinity : (tickDueAt(session, rules) ?? Infinity);

  function wakeBy(at: number): void {
    if (at >= (wake?.at ?? Infinity)) return;
    wake?.cancel();
    const delay = Math.min(at - clock.now(), LONGEST_WAIT_MS);
    wake = { at: clock.now() + delay, cancel: clock.after(delay, tick) };
  }

  function tick(): void {
    wake = undefined;
    for (const session of tracker.cards()) {
      const due = dueAt(session);
      if (due <= clock.now()) unattended(tracker.tell(session, { kind: 'tick' }));
      wakeBy(due <= clock.now() ? clock.now() + RETRY_MS : due);
    }
  }

  return {
    start() {
      unsubscribe = tracker.subscribe(({ session }) => session && wakeBy(dueAt(session)));
      tick();
    },
    stop() {
      unsubscribe?.();
      wake?.cancel();
    },
  };
}
