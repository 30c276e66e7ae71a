import type { Sql } from './sql.ts';

type KeyKind = 'browser' | 'cookie' | 'code';

export class KeyStore {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  add(hash: string, kind: KeyKind, at: number): void {
    this.#sql.run('INSERT INTO browser_keys (hash, kind, created_at) VALUES (?, ?, ?)', hash, kind, at);
  }

  has(hash: string, kind: KeyKind, since = 0): boolean {
    return (
      this.#sql.get('SELECT 1 FROM browser_keys WHERE hash = ? AND kind = ? AND created_at >= ?', hash, kind, since) !==
      undefined
    );
  }

  remove(hash: string): void {
    this.#sql.run('DELETE FROM browser_keys WHERE hash = ?', hash);
  }

  /** Deletes all sign-in codes but the newest. */
  trimCodes(kept: number): void {
    const older = "SELECT hash FROM browser_keys WHERE kind = 'code' ORDER BY created_at DESC LIMIT -1 OFFSET ?";
    this.#sql.run(`DELETE FROM browser_keys WHERE hash IN (${older})`, kept);
  }
}
