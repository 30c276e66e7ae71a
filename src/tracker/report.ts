// What goes into the tracker, and what comes out.
import type { Delivery, Draft, Entry } from '../events/entry.ts';
import type { CorrelationMethod } from '../state/correlation.ts';
import type { Observation } from '../state/observation.ts';
import type { Session } from '../state/session.ts';
import type { CostReport, Reply } from '../state/usage.ts';
import type { Receipt } from '../store/progress.ts';

export type { Delivery };

export interface Report {
  machineId: string;
  sessionId: string;
  delivery: Delivery;
  trusted: boolean;
  observation: Observation;
  /** Its line in the log. */
  draft?: Draft;
  receipt?: Receipt;
  replies?: Reply[];
  cost?: CostReport;
  /** Its process has left the session that it ran before, as on /clear. */
  succeeds?: boolean;
}

export interface Change {
  delivery: Delivery;
  trusted: boolean;
  /** Null for an entry that belongs to no session that we track. */
  session: Session | null;
  /** Null for a session that is new. */
  previous: Session | null;
  /** What was logged with it. */
  entries: Entry[];
  /** The report behind it, unless it was mirrored from another machine or only logged. */
  report: Report | null;
}

export interface Accepted {
  /** Null if a passive observation, which starts no session, found none. */
  session: Session | null;
  stateChanged: boolean;
  correlation: CorrelationMethod;
  /** Its receipt had been committed before, so nothing was done. */
  repeated: boolean;
}

// An event older than this has waited for us somewhere.
const FRESH_MS = 10_000;

export const deliveryAt = (at: number, now: number): Delivery => (now - at > FRESH_MS ? 'backlog' : 'live');
