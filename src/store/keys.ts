import type { Sql } from './sql.ts';

type KeyKind = 'browser' | 'cookie';

export class KeyStore {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  add(hash: string, kind: KeyKind, at: number): void {
    this.#sql.run('INSERT INTO browser_keys (hash, kind, created_at) VALUES (?, ?, ?)', hash, kind, at);
  }

  has(hash: string, kind: KeyKind): boolean {
    return this.#sql.get('SELECT 1 FROM browser_keys WHERE hash = ? AND kind = ?', hash, kind) !== undefined;
  }
}
