import type { Entry } from '../events/entry.ts';
import type { SuggestionJson, Tool } from '../present/context-schemas.ts';
import { idAt } from './event-log.ts';
import type { Sql } from './sql.ts';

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

// A suggestion rests on this many of the latest prompts for each keyword, so its cost does not grow with history.
const PROMPTS_PER_KEYWORD = 250;

/** Running totals of tool calls, kept so that no page has to add up the event log. */
export class ToolStore {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  addPrompt({ id, sessionId, machineId }: Entry, words: string): void {
    if (this.#sql.run('INSERT OR IGNORE INTO prompts VALUES (?, ?, ?)', id, sessionId, machineId).changes === 0) return;
    this.#sql.run('INSERT INTO prompt_words (rowid, words) VALUES (?, ?)', id, words.replaceAll('\0', ' '));
  }

  /** Counts a call for its tool, and for the last prompt before it. */
  addUse({ id, at, sessionId, machineId }: Entry, { kind, name, failed, durationMs }: ToolUse): void {
    // Two significant digits keep a tool's row small however often it is called.
    const rounded = durationMs === undefined ? null : String(Math.round(Number(durationMs.toPrecision(2))));
    this.#sql.run(
      `INSERT INTO tool_totals VALUES (?1, ?2, 1, ?3, ?4, iif(?5 IS NULL, '{}', json_object(?5, 1)))
       ON CONFLICT DO UPDATE SET calls = calls + 1, failures = failures + ?3, last_used_at = max(last_used_at, ?4),
       durations = iif(?5 IS NULL, durations, json_set(durations, '$.' || ?5, coalesce(durations ->> ('$.' || ?5), 0) + 1))`,
      kind,
      name,
      Number(failed),
      at,
      rounded,
    );
    // As one INSERT … SELECT it would open a savepoint, at which FTS5 writes out all that it has gathered.
    const prompt = this.#sql.get<{ id: number | null }>(
      'SELECT max(id) AS id FROM prompts WHERE session_id = ? AND machine_id = ? AND id <= ?',
      sessionId,
      machineId,
      id,
    );
    if (!prompt?.id) return;
    this.#sql.run(
      'INSERT INTO prompt_tools VALUES (?1, ?2, ?3, 1, ?4) ON CONFLICT DO UPDATE SET calls = calls + 1, failures = failures + ?4',
      prompt.id,
      kind,
      name,
      Number(failed),
    );
  }

  /** Most called first. */
  totals(limit: number): ToolTotal[] {
    return this.#sql
      .all<Omit<ToolTotal, 'durations'> & { durations: string }>(
        `SELECT kind, name, calls, failures, last_used_at AS lastUsedAt, durations FROM tool_totals
         ORDER BY calls DESC, name LIMIT ?`,
        limit,
      )
      .map((row) => ({ ...row, durations: JSON.parse(row.durations) }));
  }

  /** On each prompt, a tool scores the number of keywords in it times the share of its calls that succeeded. */
  suggest(keywords: string[], limit: number): SuggestionJson[] {
    const hits = new Map<number, number>();
    for (const { id } of keywords.flatMap((keyword) => this.#promptsWith(keyword)))
      hits.set(id, (hits.get(id) ?? 0) + 1);
    return this.#sql.all(
      `SELECT kind, name, round(total(hits.value * (calls - failures) * 1.0 / calls), 2) AS score,
              sum(calls > failures) AS prompts, sum(calls) AS calls, sum(failures) AS failures
       FROM json_each(?) AS hits CROSS JOIN prompt_tools ON prompt_id = CAST(hits.key AS INTEGER)
       GROUP BY kind, name HAVING prompts > 0 ORDER BY score DESC, 5 DESC, name LIMIT ?`,
      JSON.stringify(Object.fromEntries(hits)),
      limit,
    );
  }

  /** Deletes up to `limit` prompts from before a time, and gives how many. The totals stay. */
  prune(before: number, limit: number): number {
    const oldest = 'SELECT id FROM prompts WHERE id < ? ORDER BY id LIMIT ?';
    const bounds = [idAt(before), limit];
    this.#sql.run(`DELETE FROM prompt_words WHERE rowid IN (${oldest})`, ...bounds);
    this.#sql.run(`DELETE FROM prompt_tools WHERE prompt_id IN (${oldest})`, ...bounds);
    return this.#sql.run(`DELETE FROM prompts WHERE id IN (${oldest})`, ...bounds).changes;
  }

  /** The keyword is quoted, so nothing typed is read as FTS5 syntax. */
  #promptsWith(keyword: string): { id: number }[] {
    return this.#sql.all(
      `SELECT rowid AS id FROM prompt_words WHERE prompt_words MATCH ? ORDER BY rowid DESC LIMIT ${PROMPTS_PER_KEYWORD}`,
      `"${keyword.replace(/["\0]/g, ' ')}"`,
    );
  }
}
