import type { Services } from '../../adapters/adapters.ts';
import type { Cancel } from '../../lib/clock.ts';
import { stretchesOf, withStretch } from '../../state/lane.ts';
import type { Change } from '../../tracker/change.ts';
import type { Service } from '../../tracker/core.ts';

type Deps = Pick<Services, 'store' | 'tracker'>;

/** Adds each state that a card leaves to its lane, in the transaction that changes it. */
export function createLaneRecorder({ tracker, store }: Deps): Service {
  const { insights } = store;
  let cancel: Cancel | undefined;

  function record({ previous, session }: Change): void {
    if (!previous || !session) return;
    const { state, reason, source, since } = session.status;
    if (state === previous.status.state && reason === previous.status.reason) return;
    // Nobody knows what a session did in the hours of silence that timed it out.
    const end = state === 'ended' && source === 'timeout' ? previous.lastActiveAt : since;
    for (const stretch of stretchesOf(previous, end)) {
      insights.saveLane(withStretch(insights.lane(stretch.day, stretch.cardId), stretch));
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
