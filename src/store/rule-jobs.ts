import type { JsonObject } from '../lib/json.ts';
import { type SessionName, sessionKey } from '../state/session.ts';
import type { Sql } from './sql.ts';

export interface RuleJob {
  id: number;
  rule: string;
  machineId: string;
  sessionId: string;
  dueAt: number;
  episode: string | null;
  eventId: number | null;
  attempts: number;
  notice: JsonObject | null;
}

/** The queue of each rule. It is bounded by its writer, so it needs no pruning. */
export class RuleJobStore {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  add({ rule, machineId, sessionId, dueAt, episode, eventId, notice }: Omit<RuleJob, 'id' | 'attempts'>): void {
    this.#sql.run(
      `INSERT INTO rule_jobs (rule, machine_id, session_id, due_at, episode, event_id, attempts, notice)
       VALUES (?, ?, ?, ?, ?, ?, 0, ?)`,
      rule,
      machineId,
      sessionId,
      dueAt,
      episode,
      eventId,
      notice && JSON.stringify(notice),
    );
  }

  /** The job that is due first. */
  next(rule: string, offline: string[]): RuleJob | undefined {
    return this.#load(rule, offline, 'ORDER BY due_at, id LIMIT 1')[0];
  }

  /** The jobs whose "after" has passed, and that have no notice yet. */
  due(rule: string, offline: string[], now: number): RuleJob[] {
    return this.#load(rule, offline, 'AND due_at <= ? AND notice IS NULL', now);
  }

  nextDueAt(rule: string, offline: string[]): number | undefined {
    return this.#load(rule, offline, 'AND notice IS NULL ORDER BY due_at LIMIT 1')[0]?.dueAt;
  }

  update({ id, episode, attempts, notice }: RuleJob): void {
    this.#sql.run(
      'UPDATE rule_jobs SET episode = ?, attempts = ?, notice = ? WHERE id = ?',
      episode,
      attempts,
      notice && JSON.stringify(notice),
      id,
    );
  }

  remove({ id }: RuleJob): void {
    this.#sql.run('DELETE FROM rule_jobs WHERE id = ?', id);
  }

  /** Deletes a session's jobs that depend on an episode. */
  withdraw(rule: string, { id, machineId }: SessionName): void {
    this.#sql.run(
      'DELETE FROM rule_jobs WHERE rule = ? AND session_id = ? AND machine_id = ? AND episode IS NOT NULL',
      rule,
      id,
      machineId,
    );
  }

  /** Deletes the oldest jobs beyond a number, and gives how many. */
  trim(rule: string, kept: number): number {
    return this.#sql.run(
      'DELETE FROM rule_jobs WHERE id IN (SELECT id FROM rule_jobs WHERE rule = ? ORDER BY due_at DESC, id DESC LIMIT -1 OFFSET ?)',
      rule,
      kept,
    ).changes;
  }

  /** Deletes what belongs to rules that are gone, and gives the rule of each job among that. */
  keepOnly(rules: string[]): string[] {
    const gone = 'rule NOT IN (SELECT value FROM json_each(?))';
    this.#sql.run(`DELETE FROM rule_waits WHERE ${gone}`, JSON.stringify(rules));
    return this.#sql
      .all<{ rule: string }>(`DELETE FROM rule_jobs WHERE ${gone} RETURNING rule`, JSON.stringify(rules))
      .map(({ rule }) => rule);
  }

  /** Notes that a rule has fired for a session's wait. False if that was known. */
  noteWait(rule: string, { id, machineId }: SessionName, wait: string): boolean {
    const insert = `INSERT INTO rule_waits (rule, machine_id, session_id, wait) VALUES (?, ?, ?, ?)
      ON CONFLICT DO UPDATE SET wait = excluded.wait WHERE wait != excluded.wait`;
    return this.#sql.run(insert, rule, machineId, id, wait).changes > 0;
  }

  /** Forgets the waits of all sessions but these. */
  keepWaitsOf(sessions: SessionName[]): void {
    const keys = JSON.stringify(sessions.map(sessionKey));
    this.#sql.run(
      "DELETE FROM rule_waits WHERE machine_id || '/' || session_id NOT IN (SELECT value FROM json_each(?))",
      keys,
    );
  }

  forgetWait(rule: string, { id, machineId }: SessionName): void {
    this.#sql.run('DELETE FROM rule_waits WHERE rule = ? AND machine_id = ? AND session_id = ?', rule, machineId, id);
  }

  /** Whether the last that a session told us, by a hook or its transcript, is trusted. */
  lastWordIsTrusted({ machineId, id: sessionId }: SessionName): boolean {
    const row = this.#sql.get<{ trusted: number }>(
      `SELECT trusted FROM events INDEXED BY events_by_session
       WHERE session_id = ? AND machine_id = ? AND source IN ('hook', 'transcript') AND kind NOT IN ('text', 'state-change')
       ORDER BY id DESC LIMIT 1`,
      sessionId,
      machineId,
    );
    return row?.trusted !== 0;
  }

  /** The id of the last event that began or ended one of a session's turns. */
  lastTurnEvent({ machineId, id: sessionId }: SessionName): number | undefined {
    return this.#sql.get<{ id: number }>(
      `SELECT id FROM events INDEXED BY events_by_session
       WHERE session_id = ? AND machine_id = ? AND kind IN ('prompt', 'turn-ended') ORDER BY id DESC LIMIT 1`,
      sessionId,
      machineId,
    )?.id;
  }

  /** Passes over the jobs that depend on an episode on one of the `offline` machines. */
  #load(rule: string, offline: string[], rest: string, ...values: number[]): RuleJob[] {
    return this.#sql
      .all<Omit<RuleJob, 'notice'> & { notice: string | null }>(
        `SELECT id, rule, machine_id AS machineId, session_id AS sessionId, due_at AS dueAt, episode,
                event_id AS eventId, attempts, notice FROM rule_jobs
         WHERE rule = ? AND (episode IS NULL OR machine_id NOT IN (SELECT value FROM json_each(?))) ${rest}`,
        rule,
        JSON.stringify(offline),
        ...values,
      )
      .map((row) => ({ ...row, notice: row.notice === null ? null : JSON.parse(row.notice) }));
  }
}
