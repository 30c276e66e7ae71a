import type { Sql } from './sql.ts';

/** Small values that belong to no session. */
export class MetaStore {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  get<Value>(key: string): Value | undefined {
    const row = this.#sql.get<{ value: string }>('SELECT value FROM meta WHERE key = ?', key);
    return row && JSON.parse(row.value);
  }

  remove(key: string): void {
    this.#sql.run('DELETE FROM meta WHERE key = ?', key);
  }

  set(key: string, value: unknown): void {
    this.#sql.run(
      'INSERT INTO meta (key, value) VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value',
      key,
      JSON.stringify(value),
    );
  }
}
