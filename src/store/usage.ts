import { hash } from 'node:crypto';
import type { Price } from '../config/schema.ts';
import { projectOf } from '../state/board.ts';
import type { Session } from '../state/session.ts';
import {
  type CostReport,
  dayOf,
  NO_USAGE,
  type Reply,
  sumOf,
  tokenCount,
  totalOf,
  type Usage,
} from '../state/usage.ts';
import type { Sql } from './sql.ts';

const GROUP_COLUMNS = {
  day: 'day',
  project: 'project',
  model: 'model',
  session: 'session_id',
  subagent: 'subagent_id',
} as const;
type UsageGrouping = keyof typeof GROUP_COLUMNS;

interface UsageFilter {
  sessionId?: string;
  machineId?: string;
  /** The first day, as YYYY-MM-DD. */
  since?: string;
}

interface UsageReport {
  totals: Usage;
  groups: (Usage & { key: string })[];
}

/** What one agent of a session used of one model on one day. */
export interface UsageRow extends Usage {
  sessionId: string;
  machineId: string;
  subagentId: string;
  model: string;
  day: string;
  project: string;
}

type ReplyRow = Omit<UsageRow, 'day' | 'project'> & { at: number };

const INTO_USAGE = `INTO usage (session_id, machine_id, subagent_id, model, day, project, input, output, cache_read, cache_write, cost)
  VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`;
const OWNER = 'session_id AS sessionId, machine_id AS machineId, subagent_id AS subagentId, model';
const AMOUNTS = 'input, output, cache_read AS cacheRead, cache_write AS cacheWrite, cost';

export class UsageStore {
  readonly #sql: Sql;
  readonly #prices: Record<string, Price>;

  constructor(sql: Sql, prices: Record<string, Price>) {
    this.#sql = sql;
    this.#prices = prices;
  }

  addReplies(session: Session, replies: Reply[]): void {
    const project = projectOf(session);
    const totals = new Map<string, UsageRow>();
    for (const reply of replies) {
      const added = this.#addReply(session, reply);
      if (!added) continue;
      const day = dayOf(added.at);
      const key = [added.sessionId, added.machineId, added.subagentId, added.model, day].join('/');
      const total = totals.get(key);
      totals.set(key, total ? { ...total, ...sumOf(total, added) } : { day, project, ...added });
    }
    for (const row of totals.values()) this.#add(row);
  }

  /** The CLI's own figure replaces ours, shared out over the session's days and subagents by their tokens. */
  settleCost(session: Session, { lineage, at, costs }: CostReport): void {
    for (const [model, total] of Object.entries(costs)) {
      const inherited = this.#inheritedCost(session, lineage, model, total);
      this.#sql.run(
        'INSERT OR IGNORE INTO cost_reports (lineage, model, total, session_id, inherited) VALUES (?, ?, ?, ?, ?)',
        lineage,
        model,
        total,
        session.id,
        inherited,
      );
      const cost = this.#ownCost(session, model);
      const rows = this.rowsOf(session).filter((row) => row.model === model);
      const tokens = rows.reduce((sum, row) => sum + tokenCount(row), 0);
      for (const row of rows)
        this.replace({ ...row, cost: cost * (tokens > 0 ? tokenCount(row) / tokens : 1 / rows.length) });
      // Side requests, such as for a title, cost money and leave no reply in the transcript.
      if (rows.length === 0) {
        this.#add({
          ...NO_USAGE,
          cost,
          sessionId: session.id,
          machineId: session.machineId,
          subagentId: '',
          model,
          day: dayOf(at),
          project: projectOf(session),
        });
      }
    }
  }

  rowsOf({ id, machineId }: Session): UsageRow[] {
    return this.#sql.all(
      `SELECT ${OWNER}, day, project, ${AMOUNTS} FROM usage WHERE session_id = ? AND machine_id = ?`,
      id,
      machineId,
    );
  }

  replace(row: UsageRow): void {
    this.#sql.run(`INSERT OR REPLACE ${INTO_USAGE}`, ...valuesOf(row));
  }

  totalOf(session: Session): Usage {
    return totalOf(this.rowsOf(session), this.#prices);
  }

  report(by: UsageGrouping, { sessionId, machineId, since = '' }: UsageFilter = {}): UsageReport {
    const parts = this.#sql.all<Usage & { key: string; model: string }>(
      `SELECT ${GROUP_COLUMNS[by]} AS key, model, sum(input) AS input, sum(output) AS output, sum(cache_read) AS cacheRead,
              sum(cache_write) AS cacheWrite, iif(count(cost) = count(*), sum(cost), NULL) AS cost
       FROM usage WHERE ${sessionId === undefined ? '?1 IS NULL' : 'session_id = ?1'} AND machine_id = coalesce(?2, machine_id) AND day >= ?3
       GROUP BY key, model ORDER BY key`,
      sessionId ?? null,
      machineId ?? null,
      since,
    );
    const byKey = new Map<string, typeof parts>();
    for (const part of parts) byKey.set(part.key, [...(byKey.get(part.key) ?? []), part]);
    const groups = [...byKey].map(([key, ofKey]) => ({ key, ...totalOf(ofKey, this.#prices) }));
    return { totals: totalOf(parts, this.#prices), groups };
  }

  /** The context in use at each of the main agent's last replies, oldest first. */
  contextHistory({ id, machineId }: Session, limit: number): { at: number; tokens: number }[] {
    return this.#sql
      .all<{ at: number; tokens: number }>(
        `SELECT at, input + cache_read + cache_write AS tokens FROM replies
         WHERE session_id = ? AND machine_id = ? AND subagent_id = '' ORDER BY at DESC LIMIT ?`,
        id,
        machineId,
        limit,
      )
      .reverse();
  }

  /** Only single replies go. The totals stay. */
  prune(before: number, limit: number): number {
    const gone = this.#sql.all<{ id: string }>(
      'DELETE FROM replies WHERE rowid IN (SELECT rowid FROM replies WHERE at < ? LIMIT ?) RETURNING id',
      before,
      limit,
    );
    for (const { id } of gone) this.#sql.run('INSERT OR IGNORE INTO pruned_replies (id_hash) VALUES (?)', hashOf(id));
    return gone.length;
  }

  /** A reply's usage is repeated on each of its lines and in every fork. Each field's largest value counts, once. */
  #addReply(session: Session, reply: Reply): ReplyRow | undefined {
    const known = this.#sql.get<ReplyRow>(`SELECT ${OWNER}, at, ${AMOUNTS} FROM replies WHERE id = ?`, reply.id);
    if (!known && this.#wasPruned(reply)) return undefined;
    const more = (field: keyof Usage): number => Math.max(0, (reply[field] ?? 0) - (known?.[field] ?? 0));
    const added: ReplyRow = {
      machineId: known?.machineId ?? session.machineId,
      sessionId: known?.sessionId ?? session.id,
      subagentId: known?.subagentId ?? reply.subagentId ?? '',
      model: (known ?? reply).model,
      at: (known ?? reply).at,
      input: more('input'),
      output: more('output'),
      cacheRead: more('cacheRead'),
      cacheWrite: more('cacheWrite'),
      cost: reply.cost === null ? null : more('cost'),
    };
    if (tokenCount(added) === 0) return undefined;
    const { machineId, sessionId, subagentId, model, at } = added;
    this.#sql.run(
      `INSERT INTO replies (id, machine_id, session_id, subagent_id, model, at, input, output, cache_read, cache_write, cost)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET ${ADD_AMOUNTS}`,
      ...[reply.id, machineId, sessionId, subagentId, model, at, ...amountsOf(added)],
    );
    return added;
  }

  #wasPruned({ id }: Reply): boolean {
    return this.#sql.get('SELECT 1 FROM pruned_replies WHERE id_hash = ?', hashOf(id)) !== undefined;
  }

  #add(row: UsageRow): void {
    this.#sql.run(`INSERT ${INTO_USAGE} ON CONFLICT DO UPDATE SET ${ADD_AMOUNTS}`, ...valuesOf(row));
  }

  /** What a fork's figure took over from its parent. It is fixed by the session's first report. */
  #inheritedCost(session: Session, lineage: number, model: string, total: number): number {
    const row = this.#sql.get<{ inherited: number | null }>(
      `SELECT coalesce(max(iif(session_id = ?3, inherited, NULL)), max(iif(total <= ?4, total, NULL))) AS inherited
       FROM cost_reports WHERE lineage = ?1 AND model = ?2`,
      lineage,
      model,
      session.id,
      total,
    );
    return row?.inherited ?? 0;
  }

  /** A resume that could not restore the running figure starts a new lineage, so a session can have several. */
  #ownCost(session: Session, model: string): number {
    const row = this.#sql.get<{ cost: number }>(
      'SELECT total(cost) AS cost FROM (SELECT max(total - inherited) AS cost FROM cost_reports WHERE session_id = ? AND model = ? GROUP BY lineage)',
      session.id,
      model,
    );
    return row?.cost ?? 0;
  }
}

const hashOf = (id: string): number => Number.parseInt(hash('sha1', id).slice(0, 13), 16);

const ADD_AMOUNTS = ['input', 'output', 'cache_read', 'cache_write', 'cost']
  .map((column) => `${column} = ${column} + excluded.${column}`)
  .join(', ');

const amountsOf = (usage: Usage): (number | null)[] => [
  usage.input,
  usage.output,
  usage.cacheRead,
  usage.cacheWrite,
  usage.cost,
];

const valuesOf = (row: UsageRow): (string | number | null)[] => [
  row.sessionId,
  row.machineId,
  row.subagentId,
  row.model,
  row.day,
  row.project,
  ...amountsOf(row),
];
