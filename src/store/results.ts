import type { SessionName } from '../state/session.ts';
import type { Sql } from './sql.ts';

/** What is known of one subagent's work so far. */
export interface ResultRecord {
  subagentId: string | null;
  callId: string | null;
  type: string | null;
  task: string | null;
  outcome: 'completed' | 'failed' | 'interrupted' | null;
  summary: string | null;
  files: string[];
  startedAt: number | null;
  endedAt: number | null;
  /** These two are the CLI's own figures. */
  durationMs: number | null;
  tokens: number | null;
  /** Its own end has been logged, so another one ends a new piece of work. */
  stopped: boolean;
  /** Every event that it was made from is trusted. */
  trusted: boolean;
  /** Its end was heard as it happened. */
  live: boolean;
}

export interface StoredResult {
  sessionId: string;
  machineId: string;
  key: string;
  at: number;
  /** When to log it, if that is still to do. */
  dueAt: number | null;
  record: ResultRecord;
}

const OF_SESSION = 'session_id = ? AND machine_id = ?';

export class ResultStore {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  get({ id, machineId }: SessionName, key: string): StoredResult | undefined {
    return this.#load(`${OF_SESSION} AND key = ?`, id, machineId, key)[0];
  }

  /** Newest first. */
  ofSession({ id, machineId }: SessionName, limit: number): StoredResult[] {
    return this.#load(`${OF_SESSION} ORDER BY +at DESC LIMIT ?`, id, machineId, limit);
  }

  dueBy(time: number): StoredResult[] {
    return this.#load('due_at <= ? ORDER BY due_at', time);
  }

  nextDueAt(): number | undefined {
    return this.#load('due_at IS NOT NULL ORDER BY due_at LIMIT 1')[0]?.dueAt ?? undefined;
  }

  save({ sessionId, machineId, key, at, dueAt, record }: StoredResult): void {
    this.#sql.run(
      'INSERT OR REPLACE INTO subagent_results (session_id, machine_id, key, at, due_at, record) VALUES (?, ?, ?, ?, ?, ?)',
      sessionId,
      machineId,
      key,
      at,
      dueAt,
      JSON.stringify(record),
    );
  }

  /** The size of a subagent's conversation at its last reply, which is what a CLI gives as its tokens. */
  lastReplyTokens({ sessionId, machineId, key }: StoredResult): number | undefined {
    return this.#sql.get<{ tokens: number }>(
      `SELECT context + output AS tokens FROM replies
       WHERE ${OF_SESSION} AND subagent_id = ? AND context > 0 ORDER BY at DESC LIMIT 1`,
      sessionId,
      machineId,
      key,
    )?.tokens;
  }

  /** Deletes up to `limit` results from before a time, and gives how many. */
  prune(before: number, limit: number): number {
    return this.#sql.run(
      'DELETE FROM subagent_results WHERE rowid IN (SELECT rowid FROM subagent_results WHERE at < ? LIMIT ?)',
      before,
      limit,
    ).changes;
  }

  #load(condition: string, ...values: (string | number)[]): StoredResult[] {
    return this.#sql
      .all<Omit<StoredResult, 'record'> & { record: string }>(
        `SELECT session_id AS sessionId, machine_id AS machineId, key, at, due_at AS dueAt, record
         FROM subagent_results WHERE ${condition}`,
        ...values,
      )
      .map((row) => ({ ...row, record: JSON.parse(row.record) }));
  }
}
