import { type Clock, DAY_MS } from '../lib/clock.ts';
import { type Channel, callIn, type DedupeKey, type LoggedEvent, type NewEvent } from '../state/event.ts';
import { factIn } from '../state/facts.ts';
import { pack } from './packed-facts.ts';
import type { SearchIndex } from './search-index.ts';
import type { Sql, SqlValue } from './sql.ts';

const IDS_PER_MS = 1000;
const CHANNEL_BITS: Record<Channel, number> = { hook: 1, transcript: 2, sdk: 4 };
// A duplicate is looked for among this many of the session's events on either side.
const DEDUPE_REACH = 2000;
const TURN_MS = 3_600_000;
// No event is dated ahead, so a log that leads the clock by more than this shows that it was set back.
const SET_BACK_MS = 1000;
// How long before we notice it that may have been.
const DELIVERY_MS = 10_000;

/** The first id of a millisecond. */
export const idAt = (at: number): number => Math.floor(at) * IDS_PER_MS;

/** The columns that a better report of the same event replaces. */
const CONTENT = 'project, kind, turn_id, subagent_id, call_id, source, trusted, type, summary, translation, data';
const CONTENT_VALUES = CONTENT.replace(/\w+/g, '?');
const INSERT = `INSERT INTO events (id, seq, at, machine_id, session_id, cli, delivery, channels, dedupe_key, ${CONTENT})
  VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ${CONTENT_VALUES})`;

function contentOf(event: NewEvent): SqlValue[] {
  const { project, kind, turnId = null, subagentId = null, source, trusted, type, summary, data } = event;
  const [callId, translation] = [callIn(event)?.id ?? null, JSON.stringify(pack(event))];
  return [
    project,
    kind,
    turnId,
    subagentId,
    callId,
    source,
    Number(trusted),
    type,
    summary,
    translation,
    JSON.stringify(data),
  ];
}

export function insertEvent(sql: Sql, event: LoggedEvent, channels: number, dedupeKey: string | null): void {
  const { id, seq, at, machineId, sessionId, cli, delivery } = event;
  sql.run(INSERT, id, seq, at, machineId, sessionId, cli, delivery, channels, dedupeKey, ...contentOf(event));
}

/** Writes the event log. */
export class EventLog {
  readonly #sql: Sql;
  readonly #index: SearchIndex;
  readonly #clock: Pick<Clock, 'now'>;
  #highestId: number;
  /** After the clock was set back: the time that it is going through again, and the first id since. */
  #repeated: { from: number; until: number; firstId: number } | undefined;
  #lastSeq: number;

  /** `seqFloor` keeps sequence numbers rising after the newest events have been pruned. */
  constructor(sql: Sql, index: SearchIndex, seqFloor: number, clock: Pick<Clock, 'now'>) {
    this.#clock = clock;
    this.#sql = sql;
    this.#index = index;
    this.#highestId = this.#number('SELECT max(id) AS value FROM events') ?? 0;
    this.#lastSeq = Math.max(seqFloor, this.committedSeq());
  }

  /** Unlike `lastSeq`, it leaves out the numbers that a failed transaction used up. */
  committedSeq(): number {
    return this.#number('SELECT max(seq) AS value FROM events') ?? 0;
  }

  get lastSeq(): number {
    return this.#lastSeq;
  }

  append(event: NewEvent, channel?: Channel, dedupe?: DedupeKey): LoggedEvent {
    const logged = Object.assign(event, { id: this.#freeId(event.at), seq: ++this.#lastSeq });
    insertEvent(this.#sql, logged, channel ? CHANNEL_BITS[channel] : 0, dedupe?.key ?? null);
    this.#index.add(logged);
    return logged;
  }

  /** If the event has come by another channel already, notes this one on it and gives the source that came first. */
  mergeDuplicate(event: NewEvent, channel: Channel, dedupe: DedupeKey): LoggedEvent['source'] | undefined {
    const { at, machineId, sessionId, source, trusted } = event;
    const reach = (ms: number): number => (dedupe.turnId ? TURN_MS : ms);
    const [lowest, here, highest] = this.#isRepeated(at)
      ? [Math.min(idAt(at - reach(dedupe.earlierMs)), this.#repeated?.firstId ?? 0), this.#highestId, this.#highestId]
      : [idAt(at - reach(dedupe.earlierMs)), idAt(at), idAt(at + reach(dedupe.laterMs))];
    const row = this.#sql.get<Pick<LoggedEvent, 'id' | 'source'> & { trusted: number }>(
      `WITH near AS (
         SELECT * FROM (SELECT id, dedupe_key FROM events WHERE session_id = ?1 AND id BETWEEN ?9 AND ?3 ORDER BY id DESC LIMIT ${DEDUPE_REACH})
         UNION ALL
         SELECT * FROM (SELECT id, dedupe_key FROM events WHERE session_id = ?1 AND id > ?3 AND id <= ?10 ORDER BY id LIMIT ${DEDUPE_REACH})
       )
       SELECT id, source, trusted FROM near CROSS JOIN events USING (id)
       WHERE near.dedupe_key = ?5 AND machine_id = ?6 AND channels & ?7 = 0
         AND coalesce(iif(source = 'hook', turn_id = ?8, NULL), at BETWEEN ?2 AND ?4)
       ORDER BY abs(at - ?11) LIMIT 1`,
      ...[sessionId, at - dedupe.earlierMs, here, at + dedupe.laterMs, dedupe.key, machineId, CHANNEL_BITS[channel]],
      ...[dedupe.turnId ?? null, lowest, highest, at],
    );
    if (!row) return undefined;
    this.#sql.run('UPDATE events SET channels = channels | ? WHERE id = ?', CHANNEL_BITS[channel], row.id);
    // A hook's payload says more than a transcript's line, and a trusted report replaces one that anyone could have sent.
    if (trusted && (!row.trusted || (row.source === 'transcript' && source === 'hook'))) {
      this.#sql.run(`UPDATE events SET (${CONTENT}) = (${CONTENT_VALUES}) WHERE id = ?`, ...contentOf(event), row.id);
      this.#index.replace({ ...event, id: row.id });
    }
    // Only the transcript may know that a prompt was the CLI's own.
    if (trusted && factIn(event, 'turn-started')?.author === 'system')
      this.#sql.run(
        `UPDATE events SET translation = json_set(translation, '$.facts[#-1].author', 'system') WHERE id = ? AND translation ->> '$.facts[#-1].author' = 'user'`,
        row.id,
      );
    // And that a running turn took it in.
    if (trusted && factIn(event, 'turn-started')?.joinsTurn)
      this.#sql.run(
        `UPDATE events SET translation = json_set(translation, '$.facts[#-1].joinsTurn', json('true')) WHERE id = ?`,
        row.id,
      );
    return row.source;
  }

  /** Events of a time that the clock is going through again are logged in the order of their arrival. */
  #isRepeated(at: number): boolean {
    const [now, until] = [this.#clock.now(), this.#highestId / IDS_PER_MS];
    const lead = until - now;
    if (
      lead > SET_BACK_MS &&
      lead < DAY_MS &&
      (!this.#repeated || now < this.#repeated.from || until > this.#repeated.until + SET_BACK_MS)
    )
      this.#repeated = { from: now - DELIVERY_MS, until, firstId: this.#highestId };
    return this.#repeated !== undefined && at >= this.#repeated.from && at <= this.#repeated.until;
  }

  #freeId(at: number): number {
    if (this.#isRepeated(at)) return ++this.#highestId;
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
