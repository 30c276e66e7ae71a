import type { Sql, SqlValue } from './sql.ts';

export interface Tool {
  kind: 'builtin' | 'agent' | 'skill' | 'command' | 'mcp';
  name: string;
}

export interface ToolUse extends Tool {
  failed: boolean;
  durationMs: number | undefined;
}

export interface ToolTotal extends Tool {
  calls: number;
  failures: number;
  lastUsedAt: number;
  /** The number of calls for each duration in milliseconds. */
  durations: Record<string, number>;
}

const TOTALS = 'SELECT kind, name, calls, failures, last_used_at AS lastUsedAt, durations FROM tool_totals';

/** Running totals of tool calls, which outlive the history that they were added up from. */
export class ToolStore {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /** Each tool's row is written once, however many of the uses are its own. */
  add(uses: (ToolUse & { at: number })[]): void {
    const totals: ToolTotal[] = [];
    for (const { kind, name, failed, durationMs, at } of uses) {
      let total = totals.find((other) => other.name === name && other.kind === kind);
      if (!total) {
        const [stored] = this.#load('WHERE kind = ? AND name = ?', kind, name);
        total = stored ?? { kind, name, calls: 0, failures: 0, lastUsedAt: 0, durations: {} };
        totals.push(total);
      }
      total.calls++;
      total.failures += Number(failed);
      total.lastUsedAt = Math.max(total.lastUsedAt, at);
      // Two significant digits keep a tool's row small however often it is called.
      const rounded = durationMs === undefined ? undefined : Math.round(Number(durationMs.toPrecision(2)));
      if (rounded !== undefined) total.durations[rounded] = (total.durations[rounded] ?? 0) + 1;
    }
    for (const { kind, name, calls, failures, lastUsedAt, durations } of totals) {
      this.#sql.run(
        `INSERT INTO tool_totals (kind, name, calls, failures, last_used_at, durations) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
         ON CONFLICT DO UPDATE SET calls = ?3, failures = ?4, last_used_at = ?5, durations = ?6`,
        ...[kind, name, calls, failures, lastUsedAt, JSON.stringify(durations)],
      );
    }
  }

  /** Most called first. */
  totals(limit: number): ToolTotal[] {
    return this.#load('ORDER BY calls DESC, name LIMIT ?', limit);
  }

  #load(which: string, ...values: SqlValue[]): ToolTotal[] {
    return this.#sql
      .all<Omit<ToolTotal, 'durations'> & { durations: string }>(`${TOTALS} ${which}`, ...values)
      .map((row) => ({ ...row, durations: JSON.parse(row.durations) }));
  }
}
