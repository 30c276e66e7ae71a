// The CLI's own figures for what conversations have cost. Each is a running total, which a fork takes over.

import type { Sql } from './sql.ts';

export interface Figure {
  sessionId: string;
  lineage: number;
  model: string;
  total: number;
  tokens: number | null;
}

export class CostReports {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /**
   * False if it was known. What a session took over is fixed by its first figure: the largest before it, or, where a fork
   * was read first and has counted their common past, all but what it `holds` itself.
   */
  add({ sessionId, lineage, model, total, tokens }: Figure, holds: number): boolean {
    const insert = `INSERT OR IGNORE INTO cost_reports (lineage, model, total, session_id, tokens, inherited)
      SELECT ?1, ?2, ?3, ?4, ?5, coalesce(
        max(iif(session_id = ?4, inherited, NULL)), max(iif(total <= ?3, total, NULL)), iif(count(*) > 0, max(0, ?3 - ?6), 0))
      FROM cost_reports WHERE lineage = ?1 AND model = ?2`;
    return this.#sql.run(insert, lineage, model, total, sessionId, tokens, holds).changes > 0;
  }

  /** Less what it took over. A resume that could not restore the running figure starts a new lineage, so a session can have several. */
  ownOf(sessionId: string, model: string): { cost: number; tokens: number } {
    const lineages = this.#sql.all<{ cost: number; tokens: number | null }>(
      `SELECT max(total - inherited) AS cost, tokens - coalesce((
         SELECT max(tokens) FROM cost_reports WHERE lineage = own.lineage AND model = own.model AND total = own.inherited), 0) AS tokens
       FROM cost_reports AS own WHERE session_id = ? AND model = ? GROUP BY lineage`,
      sessionId,
      model,
    );
    return {
      cost: lineages.reduce((sum, { cost }) => sum + cost, 0),
      tokens: lineages.reduce((sum, { tokens }) => sum + (tokens ?? Infinity), 0),
    };
  }
}
