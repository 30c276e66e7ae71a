import { DAY_MS } from '../lib/clock.ts';
import type { LoggedEvent } from '../state/event.ts';
import type { Stretch } from '../state/lane.ts';
import type { SessionName } from '../state/session.ts';
import type { Sql } from './sql.ts';

const COLUMNS = 'machine_id AS machineId, session_id AS id, agent_id AS cardId, cli, state, start, end';

/** The time between each two changes of state in the log, so that Insights need not read that. */
export class StretchStore {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /** What a session's last change of state before an event began, as if it lasted until `end`. */
  last({ id, machineId }: SessionName, end: number, beforeEvent = Number.MAX_SAFE_INTEGER): Stretch | undefined {
    return this.#sql.get(
      `SELECT * FROM (
         SELECT machine_id AS machineId, session_id AS id, cli, data ->> 'agent_id' AS cardId, data ->> 'to' AS state, at AS start, max(at, ?4) AS end
         FROM events INDEXED BY state_changes_by_session
         WHERE session_id = ?1 AND +machine_id = ?2 AND kind = 'state-change' AND events.id < ?3 ORDER BY events.id DESC LIMIT 1)
       WHERE state IN ('idle', 'processing', 'waiting') AND cardId IS NOT NULL`,
      ...[id, machineId, beforeEvent, end],
    );
  }

  /** Keeps the stretch that a change of state ends. */
  endWith({ id, machineId, sessionId, at, source }: LoggedEvent, lastActiveAt: number): void {
    // Nobody knows what a session did in the hours of silence that timed it out.
    const stretch = this.last(
      { machineId, id: sessionId ?? '' },
      source === 'timeout' ? Math.min(at, lastActiveAt) : at,
      id,
    );
    if (!stretch) return;
    this.#sql.run(
      'INSERT INTO stretches (machine_id, session_id, agent_id, cli, state, start, end) VALUES (?, ?, ?, ?, ?, ?, ?)',
      ...[machineId, sessionId, stretch.cardId, stretch.cli ?? '', stretch.state, stretch.start, stretch.end],
    );
  }

  /** Those that reach into a span of time. The few that last over a day have an index of their own. */
  within(start: number, end: number): Stretch[] {
    return this.#sql.all(
      `SELECT ${COLUMNS} FROM stretches WHERE end >= ?1 AND end < ?2 + ${DAY_MS} AND start < ?2 UNION ALL
       SELECT ${COLUMNS} FROM stretches INDEXED BY long_stretches WHERE end - start > ${DAY_MS} AND end >= ?2 + ${DAY_MS} AND start < ?2`,
      start,
      end,
    );
  }

  waitsSince(time: number): Pick<Stretch, 'start' | 'end' | 'cli'>[] {
    return this.#sql.all(
      "SELECT start, end, cli FROM stretches INDEXED BY waits WHERE state = 'waiting' AND end >= ?",
      time,
    );
  }

  /** Deletes those that ended before a time, and gives how many. */
  prune(before: number, limit: number): number {
    const query = 'DELETE FROM stretches WHERE rowid IN (SELECT rowid FROM stretches WHERE end < ? LIMIT ?)';
    return this.#sql.run(query, before, limit).changes;
  }
}
