// What every part may know of a session. The rest is in its view, or in the reducer's own working state.

import type { STATES } from '../config/states.ts';
import type { RequestFields } from './facts.ts';
import type { SessionView } from './view-schema.ts';

export type State = (typeof STATES)[number];
export type WaitingReason = RequestFields['reason'];
export type Source = 'hook' | 'registry' | 'transcript' | 'process' | 'timeout';

export interface Status {
  state: State;
  reason: WaitingReason | null;
  source: Source;
  confidence: 'high' | 'low';
  since: number;
}

/** One conversation. */
export interface Session {
  machineId: string;
  id: string;
  cli: string;
  /** Null for a session known only from imported history. */
  cardId: number | null;
  status: Status;
  /** The directory it was first seen in, however far `cd` goes. */
  root: string | null;
  /** The same place in its repository's main checkout, which names its project. */
  projectPath: string | null;
  lastActiveAt: number;
}

/** A session whose state another Headspace keeps. */
export interface RelayedSession extends Session {
  view: SessionView;
}

export type SessionName = Pick<Session, 'machineId' | 'id'>;

export const isRelayed = (session: Session): session is RelayedSession => 'view' in session;

export const isLive = (session: Session | null | undefined): boolean =>
  Boolean(session && session.status.state !== 'ended');

/** A session's identity as one string. A machine's id has no slash. */
export const sessionKey = ({ machineId, id }: SessionName): string => `${machineId}/${id}`;

/** Ids become file names and command arguments, so they keep to a plain alphabet. */
export const SESSION_ID_PATTERN = '^[A-Za-z0-9_][A-Za-z0-9_.:@-]{0,199}$';
const SESSION_ID = new RegExp(SESSION_ID_PATTERN);

export const isSessionId = (value: unknown): value is string => typeof value === 'string' && SESSION_ID.test(value);
