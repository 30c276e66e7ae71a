import type { Entry } from '../events/entry.ts';
import type { Sql, SqlValue } from './sql.ts';

export interface EventFilter {
  sessionId?: string;
  machineId?: string;
  project?: string;
  type?: string;
  /** Whatever the user typed. */
  search?: string;
  /** Only what was committed after this sequence number. */
  afterSeq?: number;
}

export interface EventPage {
  entries: Entry[];
  /** The `before` of the next page. */
  next: number | null;
}

export type EventRow = Omit<Entry, 'data' | 'trusted'> & { data: string; trusted: number };

export const EVENT_COLUMNS =
  'id, seq, at, machine_id AS machineId, session_id AS sessionId, project, type, source, trusted, summary, data';

const MOST_SEARCH_TERMS = 16;
const MOST_NEW = 10_000;

export const entryFrom = (row: EventRow): Entry => ({ ...row, trusted: row.trusted === 1, data: JSON.parse(row.data) });

/** Reads the event log. */
export class EventQueries {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  get(id: number): Entry | undefined {
    return this.#sql.all<EventRow>(`SELECT ${EVENT_COLUMNS} FROM events WHERE id = ?`, id).map(entryFrom)[0];
  }

  /** Newest first. */
  page(filter: EventFilter, limit: number, before: number = Number.MAX_SAFE_INTEGER): EventPage {
    const { search, sessionId, type, project, machineId, afterSeq = 0 } = filter;
    const match = search?.trim() ? matchExpression(search) : undefined;
    // The narrowest filter comes first, and the "+" keeps SQLite from walking the index of a wider one.
    const given = Object.entries({ session_id: sessionId, type, project, machine_id: machineId }).filter(
      ([, value]) => value !== undefined,
    );
    const conditions = given.map(([column], index) => `AND ${index > 0 || match ? '+' : ''}${column} = ?`).join(' ');
    const values = given.map(([, value]): SqlValue => value ?? null);
    const [tables, id] = match
      ? ['event_words CROSS JOIN events ON id = event_words.rowid WHERE event_words MATCH ? AND', 'event_words.rowid']
      : ['events WHERE', 'id'];
    const rows = this.#sql.all<EventRow>(
      `SELECT ${EVENT_COLUMNS} FROM ${tables} ${id} < ? AND ${id} >= ? AND +seq > ? ${conditions} ORDER BY ${id} DESC LIMIT ?`,
      ...(match ? [match] : []),
      before,
      this.#lowestIdAfter(afterSeq),
      afterSeq,
      ...values,
      limit + 1,
    );
    const entries = rows.slice(0, limit).map(entryFrom);
    return { entries, next: rows.length > limit ? (entries.at(-1)?.id ?? null) : null };
  }

  /** A machine's latest events that Claude Code gave rise to, newest first, with the size of each payload. */
  latestHooks(machineId: string, limit: number): { id: number; bytes: number }[] {
    return this.#sql.all(
      `SELECT id, octet_length(data) AS bytes FROM events
       WHERE machine_id = ? AND +type != 'StateChange' AND source != 'headspace' ORDER BY id DESC LIMIT ?`,
      machineId,
      limit,
    );
  }

  /** Where a search for new events can stop, so that a rare filter does not walk all history. */
  #lowestIdAfter(seq: number): number {
    if (seq === 0) return 0;
    const { lowest = null, count = 0 } =
      this.#sql.get<{ lowest: number | null; count: number }>(
        `SELECT min(id) AS lowest, count(*) AS count FROM (SELECT id FROM events WHERE seq > ? ORDER BY seq LIMIT ${MOST_NEW})`,
        seq,
      ) ?? {};
    return count < MOST_NEW ? (lowest ?? Number.MAX_SAFE_INTEGER) : 0;
  }
}

/** Every word must occur, the last perhaps unfinished. Each is quoted, so nothing typed is read as FTS5 syntax. */
function matchExpression(search: string): string {
  const words = search
    .toWellFormed()
    .split(/[\s\0]+/)
    .filter((word) => /[\p{L}\p{N}]/u.test(word))
    .slice(0, MOST_SEARCH_TERMS);
  return words.length === 0 ? '""' : `${words.map((word) => `"${word.replaceAll('"', '""')}"`).join(' ')}*`;
}
