import type { Lane } from '../state/lane.ts';
import { dayOf } from '../state/usage.ts';
import type { Sql } from './sql.ts';
import type { UsageRow } from './usage.ts';

export type UsageCell = Omit<UsageRow, 'sessionId' | 'machineId' | 'subagentId'>;

const LANES = `SELECT day, agent_id AS cardId, project, title, until, working_ms AS workingMs, waiting_ms AS waitingMs,
  waits, longest_wait_ms AS longestWaitMs, minutes FROM lanes`;

/** The totals that Insights is drawn from. Days are YYYY-MM-DD, and a range includes both ends. */
export class InsightStore {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  lane(day: string, cardId: number): Lane | undefined {
    return this.#sql.get(`${LANES} WHERE day = ? AND agent_id = ?`, day, cardId);
  }

  lanes(day: string): Lane[] {
    return this.#sql.all(`${LANES} WHERE day = ?`, day);
  }

  saveLane(lane: Lane): void {
    const { day, cardId, project, title, until, workingMs, waitingMs, waits, longestWaitMs, minutes } = lane;
    const values = [day, cardId, project, title, until, workingMs, waitingMs, waits, longestWaitMs, minutes];
    const columns = 'day, agent_id, project, title, until, working_ms, waiting_ms, waits, longest_wait_ms, minutes';
    this.#sql.run(`INSERT OR REPLACE INTO lanes (${columns}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, ...values);
  }

  waitingByDay(first: string, last: string): { day: string; waitingMs: number }[] {
    const query = 'SELECT day, sum(waiting_ms) AS waitingMs FROM lanes WHERE day BETWEEN ? AND ? GROUP BY day';
    return this.#sql.all(query, first, last);
  }

  /** One row for each day, project and model. */
  usage(first: string, last: string): UsageCell[] {
    return this.#sql.all(
      `SELECT day, project, model, sum(input) AS input, sum(output) AS output, sum(cache_read) AS cacheRead,
              sum(cache_write) AS cacheWrite, iif(count(cost) = count(*), sum(cost), NULL) AS cost
       FROM usage WHERE day BETWEEN ? AND ? GROUP BY day, project, model`,
      first,
      last,
    );
  }

  /** Deletes lanes of the days before a time's own, and gives how many. */
  prune(before: number, limit: number): number {
    const query = 'DELETE FROM lanes WHERE rowid IN (SELECT rowid FROM lanes WHERE day < ? LIMIT ?)';
    return this.#sql.run(query, dayOf(before), limit).changes;
  }
}
