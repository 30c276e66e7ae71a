import type { LoggedEvent } from '../state/event.ts';
import type { SessionName } from '../state/session.ts';
import { unpack } from './packed-facts.ts';
import type { SearchIndex } from './search-index.ts';
import type { Sql, SqlValue } from './sql.ts';

export interface EventFilter {
  sessionId?: string;
  machineId?: string;
  /** Any of its `projectNames`. */
  project?: string;
  type?: string;
  /** Whatever the user typed. */
  search?: string;
  /** Only what was committed after this sequence number. */
  afterSeq?: number;
}

export interface EventPage {
  entries: LoggedEvent[];
  /** The `before` of the next page. */
  next: number | null;
}

type EventRow = Omit<LoggedEvent, 'data' | 'trusted' | 'facts'> & {
  data: string;
  trusted: number;
  translation: string;
};

const COLUMNS = `id, seq, at, machine_id AS machineId, session_id AS sessionId, project, cli, kind, turn_id AS turnId,
  subagent_id AS subagentId, source, trusted, delivery, type, summary, translation`;

/** Selects events. Without `payloads`, which can be thousands of times larger, facts lack their long values. */
export const selectEvents = (sql: Sql, from: string, values: SqlValue[], { payloads = true } = {}): LoggedEvent[] =>
  sql.all<EventRow>(`SELECT ${COLUMNS}, ${payloads ? '' : "'{}' AS"} data ${from}`, ...values).map(eventFrom);

const PAGE_BYTES = 16 * 1024 * 1024;
const MOST_NEW = 10_000;
const MOST_NAMES = 200;
const SESSIONS_OF_PROJECT = 'FROM sessions WHERE project = ? OR folder = ? OR project_path = ?';
const OF_PROJECT = `AND (project = ? OR (session_id, machine_id) IN (SELECT session_id, machine_id ${SESSIONS_OF_PROJECT}))`;

function eventFrom({ translation, ...row }: EventRow): LoggedEvent {
  const data = JSON.parse(row.data);
  const ids = { turnId: row.turnId ?? undefined, subagentId: row.subagentId ?? undefined };
  return Object.assign(row, ids, unpack(JSON.parse(translation), data), { data, trusted: row.trusted === 1 });
}

/** Reads the event log. */
export class EventQueries {
  readonly #sql: Sql;
  readonly #index: SearchIndex;

  constructor(sql: Sql, index: SearchIndex) {
    this.#sql = sql;
    this.#index = index;
  }

  get(id: number): LoggedEvent | undefined {
    return selectEvents(this.#sql, 'FROM events WHERE id = ?', [id])[0];
  }

  /** The start of a tool call. */
  callStart(sessionId: string, callId: string): LoggedEvent | undefined {
    const from = `FROM events INDEXED BY events_by_session
      WHERE session_id = ? AND call_id = ? AND kind = 'call-started' AND trusted ORDER BY id DESC LIMIT 1`;
    return selectEvents(this.#sql, from, [sessionId, callId])[0];
  }

  /** The last request that a session reported, among its latest events. */
  lastRequest({ id, machineId }: SessionName): LoggedEvent | undefined {
    const from = `FROM (SELECT id FROM events WHERE session_id = ? ORDER BY id DESC LIMIT ${MOST_NEW}) CROSS JOIN events USING (id)
      WHERE machine_id = ? AND kind = 'request' LIMIT 1`;
    return selectEvents(this.#sql, from, [id, machineId])[0];
  }

  /** In the order of commit, a few at a time. */
  *committedAfter(seq: number): Generator<LoggedEvent> {
    for (let last: number | undefined = seq; last !== undefined; ) {
      const events = selectEvents(this.#sql, 'FROM events WHERE seq > ? ORDER BY seq LIMIT 50', [last]);
      yield* events;
      last = events.at(-1)?.seq;
    }
  }

  /** Newest first. A page of large events is cut short. */
  page(filter: EventFilter, limit: number, before: number = Number.MAX_SAFE_INTEGER): EventPage {
    const found = this.#find(filter, limit + 1, before);
    const entries: LoggedEvent[] = [];
    let bytes = 0;
    for (const { id, size } of found.slice(0, limit)) {
      const entry = bytes < PAGE_BYTES && this.get(id);
      if (entry) entries.push(entry);
      bytes += size;
    }
    return { entries, next: found.length > entries.length ? (entries.at(-1)?.id ?? null) : null };
  }

  /** A machine's latest events that a CLI gave rise to, newest first, with the size of each payload. */
  latestHooks(machineId: string, limit: number): { id: number; at: number; bytes: number }[] {
    return this.#sql.all(
      `SELECT id, at, octet_length(data) AS bytes FROM events
       WHERE machine_id = ? AND kind NOT IN ('text', 'state-change', 'headspace') ORDER BY id DESC LIMIT ?`,
      machineId,
      limit,
    );
  }

  #find(filter: EventFilter, limit: number, before: number): { id: number; size: number }[] {
    const { sessionId, type, project, machineId, afterSeq = 0 } = filter;
    const search = filter.search?.trim() || undefined;
    const given = Object.entries({ session_id: sessionId, type, machine_id: machineId }).filter(
      ([, value]) => value !== undefined,
    );
    const conditions = given.map(([column]) => `AND ${column} = ?`).join(' ');
    const [ofProject, projects] = project === undefined ? ['', []] : [OF_PROJECT, [project, project, project, project]];
    const hasOwnIndex = search === undefined && project === undefined && given.length <= 1;
    const [tables, id] = hasOwnIndex
      ? ['events WHERE', 'id']
      : ['event_words CROSS JOIN events ON id = event_words.rowid WHERE event_words MATCH ? AND', 'event_words.rowid'];
    return this.#sql.all(
      `SELECT id, octet_length(data) AS size FROM ${tables} ${id} < ? AND ${id} >= ? AND +seq > ? ${conditions} ${ofProject}
       ORDER BY ${id} DESC LIMIT ?`,
      ...(hasOwnIndex
        ? []
        : [this.#index.expression({ sessionId, machineId, type }, search, this.loggedNames(project))]),
      before,
      this.#lowestIdAfter(afterSeq),
      afterSeq,
      ...given.map(([, value]): SqlValue => value ?? null),
      ...projects,
      limit,
    );
  }

  /** The names under which a project's events may be logged. Before a worktree was known for one, that was its own. */
  loggedNames(project: string | undefined): string[] {
    if (project === undefined) return [];
    const rows = this.#sql.all<{ project: string; folder: string }>(
      `SELECT DISTINCT project, folder ${SESSIONS_OF_PROJECT} LIMIT ${MOST_NAMES}`,
      ...[project, project, project],
    );
    return [...new Set([project, ...rows.flatMap((row) => [row.project, row.folder])])];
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
