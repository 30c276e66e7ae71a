import type { CorrelationMethod } from '../state/correlation.ts';
import type { Delivery, LoggedEvent, SessionEvent } from '../state/event.ts';
import type { Session } from '../state/session.ts';
import type { SessionState } from '../state/working-state.ts';

/** What the tracker has committed for one event. */
export interface Change<Kind extends Session = Session> {
  delivery: Delivery;
  trusted: boolean;
  /** Null for an event that belongs to no session that we track. */
  session: Kind | null;
  /** Null for a session that is new. */
  previous: Kind | null;
  /** What was logged with it. */
  entries: LoggedEvent[];
  /** The event behind it, unless it was mirrored from another machine or only logged. */
  event: SessionEvent | null;
  /** How its session found its card. */
  correlation?: CorrelationMethod;
  /** Its receipt had been committed before, so nothing was done. */
  repeated?: boolean;
}

/** The change that an event made to a session whose state is kept here. */
export type OwnChange = Change<SessionState> & { event: SessionEvent };
