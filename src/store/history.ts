import type { EventKind, LoggedEvent } from '../state/event.ts';
import type { SessionName } from '../state/session.ts';
import { type EventPage, selectEvents } from './event-queries.ts';
import type { Sql } from './sql.ts';

export interface EventRange {
  from?: number;
  before?: number;
}

type Outline = { id: number; kind: EventKind; bytes: number };

/** A page ends at whichever of these it reaches first. */
export interface PageSize {
  turns: number;
  events: number;
  bytes: number;
}
// These are rendered whole and as Markdown, where a tool's output is only quoted from.
const PROSE = new Set<EventKind>(['prompt', 'text', 'turn-ended', 'subagent-ended']);
const PROSE_WEIGHT = 20;

// The "+" keeps SQLite to the session's index.
const OF_SESSION = 'session_id = ?1 AND +machine_id = ?2';
const TELLS_OF_TURNS = "kind NOT IN ('state-change', 'notice', 'request') AND +type NOT IN ('Snapshot', 'Brief')";
// How many events after a page are searched for the results of its calls.
const RESULT_REACH = 20_000;

/** Reads one session's part of the event log, for its page. */
export class HistoryQueries {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /** A session's last turns in a range, oldest entry first. A turn is split only if it fills a page alone. */
  turns(
    { id, machineId }: SessionName,
    { from = 0, before = Number.MAX_SAFE_INTEGER }: EventRange,
    size: PageSize,
  ): EventPage {
    const inRange = `FROM events WHERE ${OF_SESSION} AND id >= ?3 AND id < ?4 AND ${TELLS_OF_TURNS}`;
    const outline = this.#sql.all<Outline>(
      `SELECT id, kind, octet_length(data) AS bytes ${inRange} ORDER BY id DESC LIMIT ?5`,
      id,
      machineId,
      from,
      before,
      size.events + 1,
    );
    const length = pageLength(outline, size);
    const first = outline[length - 1]?.id ?? before;
    const entries = selectEvents(this.#sql, `${inRange} ORDER BY id`, [id, machineId, first, before]);
    return { entries, next: length < outline.length ? first : null };
  }

  /** Newest first. */
  stateChanges({ id, machineId }: SessionName, limit: number): LoggedEvent[] {
    const from = `FROM events INDEXED BY state_changes_by_session
      WHERE ${OF_SESSION} AND kind = 'state-change' ORDER BY id DESC LIMIT ?3`;
    return selectEvents(this.#sql, from, [id, machineId, limit]);
  }

  /** The results of these calls that were logged from an event on. */
  callResults({ id, machineId }: SessionName, callIds: string[], from: number): LoggedEvent[] {
    const later = `FROM (SELECT id FROM events WHERE session_id = ?1 AND id >= ?3 ORDER BY id LIMIT ${RESULT_REACH})
      CROSS JOIN events USING (id)
      WHERE kind = 'call-ended' AND call_id IN (SELECT value FROM json_each(?4)) AND machine_id = ?2`;
    return selectEvents(this.#sql, later, [id, machineId, from, JSON.stringify(callIds)]);
  }

  /** A prompt, and the prompts and ends of calls that follow it in its session: about 1,000 at most, without their payloads. */
  *fromPrompt(eventId: number): Generator<LoggedEvent> {
    const from = `FROM events INDEXED BY events_by_session
      WHERE (session_id, machine_id) = (SELECT session_id, machine_id FROM events WHERE id = ?1)
      AND id > ?2 AND kind IN ('prompt', 'call-ended') ORDER BY id LIMIT ?3`;
    let after: number | undefined = eventId - 1;
    // Most turns are short, so the first read is too.
    for (let limit = 16; after !== undefined && limit <= 512; limit *= 2) {
      const events = selectEvents(this.#sql, from, [eventId, after, limit], { payloads: false });
      yield* events;
      after = events[limit - 1]?.id;
    }
  }
}

/** How many of these events, newest first, make a page. */
function pageLength(outline: Outline[], size: PageSize): number {
  let [turns, bytes, whole] = [0, 0, 0];
  for (const [index, event] of outline.entries()) {
    bytes += event.bytes * (PROSE.has(event.kind) ? PROSE_WEIGHT : 1);
    const isPrompt = event.kind === 'prompt';
    const full = index === size.events || bytes > size.bytes || (isPrompt && turns === size.turns);
    if (full) return whole || Math.max(index, 1);
    if (isPrompt) [turns, whole] = [turns + 1, index + 1];
  }
  return outline.length;
}
