import type { Services } from '../../adapters/adapters.ts';
import { ENDED_IN_VIEW_MS, type Group, groupOf, inDashboardOrder, marksOf } from '../../state/board.ts';
import type { Session } from '../../state/session.ts';
import { sharedFailures } from './failures.ts';

type Deps = Pick<Services, 'clock' | 'tracker' | 'present'>;

/** A group, the fold of the failures that share a cause, or the fold under the last group. */
export type Section = Group | 'failed' | 'folded';

type Placement = Record<Section, Session[]>;

// Every directory that was ever worked in leaves a card behind, and the page must not grow with them.
const MOST_FOLDED = 20;

export function placeCards(deps: Deps): Placement {
  const { tracker, clock } = deps;
  const failed = new Set(sharedFailures(deps).flatMap(({ sessions }) => sessions));
  const placement: Placement = {
    needs_you: [],
    failed: [],
    finished: [],
    working: [],
    idle: [],
    ended: [],
    folded: [],
  };
  for (const session of inDashboardOrder(tracker.cards())) {
    const group = groupOf(session);
    const { since } = session.status;
    const isOld =
      group === 'ended' && (clock.now() - since >= ENDED_IN_VIEW_MS || marksOf(session).dismissed_at >= since);
    placement[isOld ? 'folded' : failed.has(session) ? 'failed' : group].push(session);
  }
  return { ...placement, folded: placement.folded.slice(0, MOST_FOLDED) };
}
