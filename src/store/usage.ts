import type { Price } from '../config/schema.ts';
import { groupBy } from '../lib/lists.ts';
import { folderName } from '../state/project.ts';
import type { Session, SessionName } from '../state/session.ts';
import { type Part, settle, shareOf } from '../state/settlement.ts';
import {
  type CostReport,
  dayOf,
  NO_USAGE,
  type Reply,
  type RunCost,
  slotOf,
  slotOfDay,
  startOfSlot,
  TOKEN_KINDS,
  tokenCount,
  totalOf,
  type Usage,
} from '../state/usage.ts';
import { CostReports } from './cost-reports.ts';
import type { Added, ReplyStore } from './replies.ts';
import type { Sql } from './sql.ts';
import { adding, SUMS, selectUsage, type UsageRow } from './usage-rows.ts';

type UsageGrouping = 'day' | 'project' | 'model' | 'session' | 'subagent';

interface UsageFilter {
  sessionId?: string;
  machineId?: string;
  cli?: string;
  /** The first day, as YYYY-MM-DD. */
  since?: string;
}

interface UsageReport {
  totals: Usage;
  groups: (Usage & { key: string })[];
}

/** What a project used of a model. */
export type UsageCell = Usage & Pick<Session, 'machineId' | 'projectPath'> & { model: string };

type Spender = Pick<Session, 'machineId' | 'id' | 'projectPath' | 'cli'>;

const GROUP_COLUMNS = {
  day: 'slot',
  project: 'project_path',
  model: 'model',
  session: 'session_id',
  subagent: 'subagent_id',
};
const OF_SESSION = 'session_id = ? AND machine_id = ?';
const INTO_USAGE = `INTO usage (session_id, machine_id, subagent_id, model, slot, project_path, cli, input, output, cache_read, cache_write, cost, unpriced, incomplete)
  VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`;

const ADD = `INSERT ${INTO_USAGE} ON CONFLICT DO UPDATE SET ${adding('input output cache_read cache_write cost unpriced incomplete')}`;
const ADDED = [...TOKEN_KINDS, 'cost', 'unpriced', 'incomplete'] as const;

const rowOf = ({ machineId, sessionId, subagentId, model, at }: Added): string =>
  `${machineId} ${sessionId} ${subagentId} ${model} ${slotOf(at)}`;

/** Totals of tokens and cost, which outlive the history that they were added up from. */
export class UsageStore {
  readonly #sql: Sql;
  readonly #replies: ReplyStore;
  readonly #reports: CostReports;
  /** Its prices can be replaced while the server runs. */
  readonly #pricing: { prices: Record<string, Price> };

  constructor(sql: Sql, replies: ReplyStore, pricing: { prices: Record<string, Price> }) {
    this.#sql = sql;
    this.#replies = replies;
    this.#reports = new CostReports(sql);
    this.#pricing = pricing;
  }

  addReplies(session: Spender, replies: Reply[]): void {
    // Replies in a row mostly add to one row of the totals.
    let sum: Added | undefined;
    for (const added of replies.flatMap((reply) => this.#replies.add(session, reply) ?? [])) {
      if (sum && rowOf(sum) === rowOf(added)) for (const field of ADDED) sum[field] += added[field];
      else {
        if (sum) this.#add(sum, session);
        sum = added;
      }
    }
    if (sum) this.#add(sum, session);
  }

  /** Gives the replies that have no price the part of a running CLI's own figure that the others leave. */
  priceRun(session: Spender, run: RunCost): void {
    for (const added of this.#replies.price(session, run)) this.#add(added, session);
  }

  /** Brings what a session had used by then to the CLI's own figure. */
  settleCost(session: Spender, report: CostReport): void {
    const { id: sessionId, machineId } = session;
    for (const [model, total] of Object.entries(report.costs)) {
      const which = `WHERE ${OF_SESSION} AND model = ?`;
      const partsOf = (): (Part & { slot: number; subagentId: string })[] =>
        this.#sql.all(
          `SELECT slot, subagent_id AS subagentId, cost, unpriced, adjustment, output AS tokens
           FROM usage ${which} AND (slot <= ? OR slot = ?) ORDER BY slot, subagent_id DESC`,
          ...[sessionId, machineId, model, slotOf(report.at), this.#untimedSlot(session, report.at)],
        );
      const figure = { sessionId, lineage: report.lineage, model, total, tokens: report.tokens?.[model] || null };
      if (!this.#reports.add(figure, shareOf(partsOf(), figure)) && !report.again) continue;
      // A model may have been used for side requests alone.
      if (partsOf().length === 0)
        this.#add(
          {
            ...NO_USAGE,
            sessionId,
            machineId,
            subagentId: '',
            model,
            at: report.at,
            cost: 0,
            unpriced: 0,
            incomplete: 0,
          },
          session,
        );
      const parts = partsOf();
      const { adjustments, coversAll } = settle(parts, this.#reports.ownOf(sessionId, model));
      for (const [index, { slot, subagentId }] of parts.entries()) {
        const update = `UPDATE usage SET adjustment = ?, settled = ${coversAll ? 'unpriced' : 'settled'} ${which} AND slot = ? AND subagent_id = ?`;
        this.#sql.run(update, adjustments[index] ?? 0, sessionId, machineId, model, slot, subagentId);
      }
    }
  }

  /** What format 5 knew only by its day stands at noon, though it may be from before an exit that morning. */
  #untimedSlot({ id, machineId }: SessionName, at: number): number {
    const noon = slotOfDay(dayOf(at));
    const timed = `SELECT 1 FROM replies WHERE ${OF_SESSION} AND at >= ? AND at < ?`;
    return this.#sql.get(timed, id, machineId, startOfSlot(noon), startOfSlot(noon + 1)) ? -1 : noon;
  }

  rowsOf({ id, machineId }: SessionName): UsageRow[] {
    const query = `SELECT subagent_id AS subagentId, model, slot, ${SUMS} FROM usage WHERE ${OF_SESSION} GROUP BY subagent_id, model, slot`;
    return selectUsage(this.#sql, query, id, machineId);
  }

  /** Takes rows that were added up elsewhere. With `areAll`, the session has no others. */
  replace({ id, machineId, projectPath, cli }: Spender, rows: UsageRow[], areAll: boolean): void {
    if (areAll) this.#sql.run(`DELETE FROM usage WHERE ${OF_SESSION}`, id, machineId);
    for (const row of rows) {
      this.#sql.run(
        `INSERT OR REPLACE ${INTO_USAGE}`,
        ...[
          id,
          machineId,
          row.subagentId,
          row.model,
          row.slot,
          projectPath,
          cli,
          ...TOKEN_KINDS.map((kind) => row[kind]),
        ],
        ...[row.knownCost, row.cost === null ? Math.max(1, tokenCount(row)) : 0, Number(row.incomplete)],
      );
    }
  }

  totalOf({ id, machineId }: SessionName): Usage {
    const query = `SELECT model, ${SUMS} FROM usage WHERE ${OF_SESSION} GROUP BY model`;
    return totalOf(selectUsage<Usage & { model: string }>(this.#sql, query, id, machineId), this.#pricing.prices);
  }

  report(by: UsageGrouping, { sessionId, machineId, since, cli }: UsageFilter = {}): UsageReport {
    const parts = selectUsage<Usage & { key: string | null; model: string }>(
      this.#sql,
      `SELECT ${GROUP_COLUMNS[by]} AS key, model, ${SUMS} FROM usage
       WHERE ${sessionId === undefined ? '?1 IS NULL' : 'session_id = ?1'} AND machine_id = coalesce(?2, machine_id) AND slot >= ?3
       AND cli = coalesce(?4, cli) GROUP BY key, model`,
      ...[
        sessionId ?? null,
        machineId ?? null,
        since ? slotOf(new Date(`${since}T00:00`).getTime()) || 0 : 0,
        cli ?? null,
      ],
    );
    const nameOf = ({ key }: { key: string | null }): string =>
      by === 'day' ? dayOf(startOfSlot(Number(key))) : by === 'project' ? folderName(key) : String(key);
    const groups = Array.from(groupBy(parts, nameOf), ([key, ofKey]) => ({
      key,
      ...totalOf(ofKey, this.#pricing.prices),
    }));
    return { totals: totalOf(parts, this.#pricing.prices), groups: groups.sort((a, b) => (a.key < b.key ? -1 : 1)) };
  }

  /** One cell for each project and model, from one time up to another. */
  between(start: number, end: number, cli?: string): UsageCell[] {
    const query = `SELECT machine_id AS machineId, project_path AS projectPath, model, ${SUMS}
      FROM usage INDEXED BY usage_by_time WHERE slot >= ? AND slot < ? AND cli = coalesce(?, cli)
      GROUP BY machine_id, project_path, model`;
    return selectUsage(this.#sql, query, slotOf(start), slotOf(end), cli ?? null);
  }

  #add(added: Added, { projectPath, cli }: Spender): void {
    this.#sql.run(
      ADD,
      ...[added.sessionId, added.machineId, added.subagentId, added.model, slotOf(added.at), projectPath, cli],
      ...[...TOKEN_KINDS.map((kind) => added[kind]), added.cost, added.unpriced, added.incomplete],
    );
  }
}
