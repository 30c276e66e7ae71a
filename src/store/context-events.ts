import type { Entry } from '../events/entry.ts';
import type { Session } from '../state/session.ts';
import { EVENT_COLUMNS, type EventRow, entryFrom } from './event-queries.ts';
import type { Sql } from './sql.ts';

type ContextEventType = 'ContextZone' | 'ContextWarning' | 'Snapshot' | 'Brief';

/** An event without its payload, which can be thousands of times larger. */
export interface Outline extends Pick<Entry, 'id' | 'type' | 'summary'> {
  callId: string | null;
}

type Owner = Pick<Session, 'id' | 'machineId'>;

/** Reads a session's part of the event log, for the guardian and the brief. */
export class ContextEvents {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /** Newest first. */
  latest({ id, machineId }: Owner, type: ContextEventType, limit = 1): Entry[] {
    return this.#sql
      .all<EventRow>(
        `SELECT ${EVENT_COLUMNS} FROM events INDEXED BY context_events
         WHERE source = 'headspace' AND type IN ('ContextZone', 'ContextWarning', 'Snapshot', 'Brief')
         AND session_id = ? AND type = ? AND machine_id = ? ORDER BY id DESC LIMIT ?`,
        id,
        type,
        machineId,
        limit,
      )
      .map(entryFrom);
  }

  /** The session's trusted events, newest first. */
  outline({ id, machineId }: Owner, before: number, limit: number): Outline[] {
    return this.#sql.all(
      `SELECT id, type, summary, iif(twin GLOB 'P*ToolUse:*', substr(twin, instr(twin, ':') + 1), NULL) AS callId
       FROM events INDEXED BY events_by_session
       WHERE session_id = ? AND id < ? AND machine_id = ? AND trusted AND type <> 'StateChange'
       AND (type <> 'Action' OR source = 'headspace') ORDER BY id DESC LIMIT ?`,
      id,
      before,
      machineId,
      limit,
    );
  }
}
