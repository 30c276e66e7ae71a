// The shape of the `usage` table, which its readers and its writer share.

import type { Usage } from '../state/usage.ts';
import type { Sql, SqlValue } from './sql.ts';

export interface UsageOwner {
  sessionId: string;
  machineId: string;
  /** Empty for the main agent. */
  subagentId: string;
  model: string;
}

/** What one agent of a session used of one model in one quarter of an hour. */
export interface UsageRow extends Usage, Pick<UsageOwner, 'subagentId' | 'model'> {
  slot: number;
}

export const OWNER = 'session_id AS sessionId, machine_id AS machineId, subagent_id AS subagentId, model';

/** The fields of a Usage, for a group of rows. */
export const SUMS = `sum(input) AS input, sum(output) AS output, sum(cache_read) AS cacheRead, sum(cache_write) AS cacheWrite,
  iif(max(unpriced > settled), NULL, sum(cost + adjustment)) AS cost, sum(cost + adjustment) AS knownCost,
  max(incomplete > 0) AS incomplete`;

export function selectUsage<Row extends Usage>(sql: Sql, query: string, ...values: SqlValue[]): Row[] {
  return sql.all<Row>(query, ...values).map((row) => Object.assign(row, { incomplete: Boolean(row.incomplete) }));
}

/** For an upsert that adds to these columns. */
export const adding = (columns: string): string => columns.replace(/\w+/g, '$& = $& + excluded.$&,').slice(0, -1);
