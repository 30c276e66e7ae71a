import type { Cancel } from '../clock.ts';
import type { Core, Service } from '../core.ts';
import { stretchesOf, withStretch } from '../state/lane.ts';
import type { Change } from './report.ts';

/** Adds each state that a card leaves to its lane, in the transaction that changes it. */
export function createLaneRecorder({ tracker, store: { insights } }: Core): Service {
  let cancel: Cancel | undefined;

  function record({ previous, session }: Change): void {
    if (!previous || !session) return;
    const { state, reason, source, since } = session.status;
    if (state === previous.status.state && reason === previous.status.reason) return;
    // Nobody knows what a session did in the hours of silence that timed it out.
    const end = state === 'ended' && source === 'timeout' ? previous.lastActiveAt : since;
    for (const stretch of stretchesOf(previous, end)) {
      insights.saveLane(withStretch(insights.lane(stretch.day, stretch.agentId), stretch));
    }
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
