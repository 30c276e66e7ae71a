import type { Entry } from '../events/entry.ts';
import type { Session } from '../state/session.ts';
import { EVENT_COLUMNS, type EventPage, type EventRow, entryFrom } from './event-queries.ts';
import type { Sql } from './sql.ts';

/** A page ends at whichever of these it reaches first. */
export interface PageLimits {
  turns: number;
  events: number;
  bytes: number;
}

type Outline = { id: number; type: string; bytes: number };

// The "+" keeps SQLite to the session's index.
const OF_SESSION = 'session_id = ?1 AND +machine_id = ?2';
const TELLS_OF_TURNS = "+type NOT IN ('StateChange', 'Notification')";
// How many events after a page are searched for the results of its calls.
const RESULT_REACH = 20_000;

/** Reads the event log for the pages that look back. */
export class HistoryQueries {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /** A session's last turns before an event, oldest entry first. A turn is split only if it fills a page alone. */
  turns({ id, machineId }: Session, limits: PageLimits, before: number = Number.MAX_SAFE_INTEGER): EventPage {
    const from = `FROM events WHERE ${OF_SESSION} AND id < ?3 AND ${TELLS_OF_TURNS}`;
    const outline = this.#sql.all<Outline>(
      `SELECT id, type, octet_length(data) AS bytes ${from} ORDER BY id DESC LIMIT ?4`,
      id,
      machineId,
      before,
      limits.events + 1,
    );
    const length = pageLength(outline, limits);
    const first = outline[length - 1]?.id ?? before;
    const rows = this.#sql.all<EventRow>(
      `SELECT ${EVENT_COLUMNS} ${from} AND id >= ?4 ORDER BY id`,
      id,
      machineId,
      before,
      first,
    );
    return { entries: rows.map(entryFrom), next: length < outline.length ? first : null };
  }

  /** The results of these calls that were logged from an event on. */
  callResults({ id, machineId }: Session, callIds: string[], from: number): Entry[] {
    return this.#sql
      .all<EventRow>(
        `WITH later AS (SELECT id, twin FROM events WHERE session_id = ?1 AND id >= ?3 ORDER BY id LIMIT ${RESULT_REACH})
         SELECT ${EVENT_COLUMNS} FROM later CROSS JOIN events USING (id)
         WHERE later.twin IN (SELECT 'PostToolUse:' || value FROM json_each(?4)) AND machine_id = ?2 LIMIT ?5`,
        id,
        machineId,
        from,
        JSON.stringify(callIds),
        callIds.length,
      )
      .map(entryFrom);
  }
}

/** How many of these events, newest first, make a page. */
function pageLength(outline: Outline[], limits: PageLimits): number {
  let [turns, bytes, whole] = [0, 0, 0];
  for (const [index, event] of outline.entries()) {
    bytes += event.bytes;
    const isPrompt = event.type === 'UserPromptSubmit';
    const full = index === limits.events || bytes > limits.bytes || (isPrompt && turns === limits.turns);
    if (full) return whole || Math.max(index, 1);
    if (isPrompt) [turns, whole] = [turns + 1, index + 1];
  }
  return outline.length;
}
