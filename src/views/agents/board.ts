import type { Services } from '../../adapters/adapters.ts';
import {
  ENDED_IN_VIEW_MS,
  type Group,
  groupOf,
  inDashboardOrder,
  isCutOff,
  isStarting,
  marksOf,
} from '../../state/board.ts';
import type { Session } from '../../state/session.ts';
import { sharedFailures } from './failures.ts';

type Deps = Pick<Services, 'clock' | 'tracker' | 'present'>;

/** A group; the failures that share a cause; the sessions that were cut off; or the fold under the last group. */
export type Section = Group | 'failed' | 'cut_off' | 'folded';

export type Placement = Record<Section, Session[]>;

// Every directory that was ever worked in leaves a card behind, and the page must not grow with them.
const MOST_FOLDED = 20;

export function placeCards(deps: Deps): Placement {
  const { tracker, clock } = deps;
  const failed = new Set(sharedFailures(deps).flatMap(({ sessions }) => sessions));
  const placement: Placement = {
    needs_you: [],
    failed: [],
    cut_off: [],
    finished: [],
    working: [],
    idle: [],
    ended: [],
    folded: [],
  };
  for (const session of inDashboardOrder(tracker.cards())) {
    const group = groupOf(session);
    placement[failed.has(session) ? 'failed' : group === 'ended' ? placeOfEnded(session, clock.now()) : group].push(
      session,
    );
  }
  return { ...placement, folded: placement.folded.slice(0, MOST_FOLDED) };
}

function placeOfEnded(session: Session, now: number): Section {
  if (isCutOff(session)) return 'cut_off';
  if (isStarting(session)) return 'idle';
  const { since } = session.status;
  return now - since >= ENDED_IN_VIEW_MS || marksOf(session).dismissed_at >= since ? 'folded' : 'ended';
}
