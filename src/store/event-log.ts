import type { Delivery, Entry, Twin } from '../events/entry.ts';
import type { JsonObject } from '../json.ts';
import type { Road } from '../state/session.ts';
import type { SearchIndex } from './search-index.ts';
import type { Sql } from './sql.ts';

export type NewEntry = Omit<Entry, 'id' | 'seq'> & { delivery?: Delivery };

const IDS_PER_MS = 1000;
const ROAD_BITS: Record<Road, number> = { hook: 1, transcript: 2, sdk: 4 };
// A twin is looked for among this many of the session's events on either side.
const TWIN_REACH = 2000;
const TURN_MS = 3_600_000;

/** The first id of a millisecond. */
export const idAt = (at: number): number => Math.floor(at) * IDS_PER_MS;

/** Writes the event log. */
export class EventLog {
  readonly #sql: Sql;
  readonly #index: SearchIndex;
  #highestId: number;
  #lastSeq: number;

  /** `seqFloor` keeps sequence numbers rising after the newest events have been pruned. */
  constructor(sql: Sql, index: SearchIndex, seqFloor: number) {
    this.#sql = sql;
    this.#index = index;
    this.#highestId = this.#number('SELECT max(id) AS value FROM events') ?? 0;
    this.#lastSeq = Math.max(seqFloor, this.#number('SELECT max(seq) AS value FROM events') ?? 0);
  }

  get lastSeq(): number {
    return this.#lastSeq;
  }

  append({ delivery = 'live', ...fields }: NewEntry, road?: Road, twin?: Twin): Entry {
    const { at, machineId, sessionId, project, type, source, trusted, summary, data } = fields;
    const id = this.#freeId(at);
    const seq = ++this.#lastSeq;
    this.#sql.run(
      'INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)',
      id,
      seq,
      at,
      machineId,
      sessionId,
      project,
      type,
      source,
      Number(trusted),
      road ? ROAD_BITS[road] : 0,
      twin?.key ?? null,
      summary,
      JSON.stringify(data),
      delivery,
    );
    this.#index.add(id, fields);
    return { id, seq, ...fields };
  }

  /** If the event has come by another road already, notes this one on it and gives the source that told it first. */
  joinTwin(fields: NewEntry, road: Road, twin: Twin): Entry['source'] | undefined {
    const { at, machineId, sessionId, type, summary, data, source, trusted } = fields;
    const middle = idAt(at);
    const row = this.#sql.get<{ id: number; source: Entry['source']; trusted: number }>(
      `WITH near AS (
         SELECT * FROM (SELECT id, twin FROM events WHERE session_id = ?1 AND id BETWEEN ?9 AND ?3 ORDER BY id DESC LIMIT ${TWIN_REACH})
         UNION ALL
         SELECT * FROM (SELECT id, twin FROM events WHERE session_id = ?1 AND id > ?3 AND id <= ?10 ORDER BY id LIMIT ${TWIN_REACH})
       )
       SELECT id, source, trusted FROM near CROSS JOIN events USING (id)
       WHERE near.twin = ?5 AND machine_id = ?6 AND roads & ?7 = 0
         AND coalesce(iif(source = 'hook', data ->> 'prompt_id' = ?8, NULL), id BETWEEN ?2 AND ?4)
       ORDER BY abs(id - ?3) LIMIT 1`,
      sessionId,
      idAt(at - twin.earlierMs),
      middle,
      idAt(at + twin.laterMs),
      twin.key,
      machineId,
      ROAD_BITS[road],
      twin.turnId ?? null,
      idAt(at - (twin.turnId ? TURN_MS : twin.earlierMs)),
      idAt(at + (twin.turnId ? TURN_MS : twin.laterMs)),
    );
    if (!row) return undefined;
    this.#sql.run('UPDATE events SET roads = roads | ? WHERE id = ?', ROAD_BITS[road], row.id);
    // A hook's payload says more than a transcript's line, and a trusted report replaces one that anyone could have sent.
    const better = trusted && (!row.trusted || (row.source === 'transcript' && source === 'hook'));
    if (better) {
      this.#sql.run(
        'UPDATE events SET project = ?, type = ?, source = ?, trusted = 1, summary = ?, data = ? WHERE id = ?',
        fields.project,
        type,
        source,
        summary,
        JSON.stringify(data),
        row.id,
      );
      this.#index.remove(row.id);
      this.#index.add(row.id, fields);
    }
    return row.source;
  }

  /** The logged start of a tool call. */
  callStart(sessionId: string, callId: string): JsonObject | undefined {
    const row = this.#sql.get<{ data: string }>(
      'SELECT data FROM events WHERE session_id = ? AND twin = ? AND trusted ORDER BY id DESC LIMIT 1',
      sessionId,
      `PreToolUse:${callId}`,
    );
    return row && (JSON.parse(row.data) as JsonObject);
  }

  #freeId(at: number): number {
    let first = idAt(at);
    if (first + IDS_PER_MS > this.#highestId) {
      this.#highestId = Math.max(first, this.#highestId + 1);
      return this.#highestId;
    }
    for (; ; first += IDS_PER_MS) {
      const taken = this.#number(
        'SELECT max(id) AS value FROM events WHERE id >= ? AND id < ?',
        first,
        first + IDS_PER_MS,
      );
      const id = taken === undefined ? first : taken + 1;
      this.#highestId = Math.max(this.#highestId, id);
      if (id < first + IDS_PER_MS) return id;
    }
  }

  #number(query: string, ...values: number[]): number | undefined {
    return this.#sql.get<{ value: number | null }>(query, ...values)?.value ?? undefined;
  }
}
