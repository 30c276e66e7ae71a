import type { LoggedEvent } from '../state/event.ts';
import type { SessionName } from '../state/session.ts';
import { selectEvents } from './event-queries.ts';
import type { Sql } from './sql.ts';

type ContextEventType = 'ContextZone' | 'ContextWarning' | 'Snapshot' | 'Brief';

/** Reads a session's part of the event log, for the guardian and the brief. */
export class ContextEvents {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /** Newest first. */
  latest({ id, machineId }: SessionName, type: ContextEventType, limit = 1): LoggedEvent[] {
    const from = `FROM events INDEXED BY context_events
      WHERE kind = 'headspace' AND type IN ('ContextZone', 'ContextWarning', 'Snapshot', 'Brief')
      AND session_id = ? AND type = ? AND machine_id = ? ORDER BY id DESC LIMIT ?`;
    return selectEvents(this.#sql, from, [id, type, machineId, limit]);
  }

  /** The id after which a session has at most `count` events. */
  startOfLast({ id }: SessionName, count: number): number {
    const query = 'SELECT id FROM events WHERE session_id = ? ORDER BY id DESC LIMIT 1 OFFSET ?';
    return this.#sql.get<{ id: number }>(query, id, count)?.id ?? 0;
  }

  /** The trusted events that a brief is made from, oldest first and without their payloads. */
  outline({ id, machineId }: SessionName, after: number, limit: number): LoggedEvent[] {
    const from = `FROM events INDEXED BY events_by_session WHERE session_id = ? AND id > ? AND machine_id = ? AND trusted
      AND kind NOT IN ('state-change', 'call-started', 'request', 'notice', 'text', 'turn-ended', 'other') ORDER BY id LIMIT ?`;
    return selectEvents(this.#sql, from, [id, after, machineId, limit], { payloads: false });
  }
}
