import type { JsonObject } from '../json.ts';
import type { Accepted, Delivery } from './report.ts';

/** A committed hook event, as the features that may answer it see it. */
export interface ReceivedHook extends Accepted {
  name: string;
  /** Sanitized. */
  payload: JsonObject;
  machineId: string;
  trusted: boolean;
  delivery: Delivery;
  /** The request that it opened. */
  requestId: string | null;
}
