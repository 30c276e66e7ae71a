import type { Entry } from '../events/entry.ts';
import type { Session } from '../state/session.ts';
import { EVENT_COLUMNS, type EventPage, type EventRow, entryFrom } from './event-queries.ts';
import type { Sql } from './sql.ts';

export interface EventRange {
  from?: number;
  before?: number;
}

type Outline = { id: number; type: string; bytes: number };

// A page ends at whichever of these it reaches first, which bounds the time that it takes to render.
const PAGE = { turns: 20, events: 160, bytes: 1_500_000 };
// These are rendered whole and as Markdown, where a tool's output is only quoted from.
const PROSE = new Set(['UserPromptSubmit', 'Stop', 'SubagentStop']);
const PROSE_WEIGHT = 20;

// The "+" keeps SQLite to the session's index.
const OF_SESSION = 'session_id = ?1 AND +machine_id = ?2';
const TELLS_OF_TURNS = "+type NOT IN ('StateChange', 'Notification', 'PermissionRequest', 'Snapshot', 'Brief')";
// How many events after a page are searched for the results of its calls.
const RESULT_REACH = 20_000;

/** Reads one session's part of the event log, for its page. */
export class HistoryQueries {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /** A session's last turns in a range, oldest entry first. A turn is split only if it fills a page alone. */
  turns({ id, machineId }: Session, { from = 0, before = Number.MAX_SAFE_INTEGER }: EventRange): EventPage {
    const inRange = `FROM events WHERE ${OF_SESSION} AND id >= ?3 AND id < ?4 AND ${TELLS_OF_TURNS}`;
    const outline = this.#sql.all<Outline>(
      `SELECT id, type, octet_length(data) AS bytes ${inRange} ORDER BY id DESC LIMIT ${PAGE.events + 1}`,
      id,
      machineId,
      from,
      before,
    );
    const length = pageLength(outline);
    const first = outline[length - 1]?.id ?? before;
    const rows = this.#sql.all<EventRow>(
      `SELECT ${EVENT_COLUMNS} ${inRange} ORDER BY id`,
      id,
      machineId,
      first,
      before,
    );
    return { entries: rows.map(entryFrom), next: length < outline.length ? first : null };
  }

  /** Newest first. */
  stateChanges({ id, machineId }: Session, limit: number): Entry[] {
    const query = `SELECT ${EVENT_COLUMNS} FROM events INDEXED BY state_changes_by_session
      WHERE ${OF_SESSION} AND type = 'StateChange' ORDER BY id DESC LIMIT ?3`;
    return this.#sql.all<EventRow>(query, id, machineId, limit).map(entryFrom);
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
function pageLength(outline: Outline[]): number {
  let [turns, bytes, whole] = [0, 0, 0];
  for (const [index, event] of outline.entries()) {
    bytes += event.bytes * (PROSE.has(event.type) ? PROSE_WEIGHT : 1);
    const isPrompt = event.type === 'UserPromptSubmit';
    const full = index === PAGE.events || bytes > PAGE.bytes || (isPrompt && turns === PAGE.turns);
    if (full) return whole || Math.max(index, 1);
    if (isPrompt) [turns, whole] = [turns + 1, index + 1];
  }
  return outline.length;
}
