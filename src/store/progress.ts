import type { Receipt } from '../state/event.ts';
import type { Sql } from './sql.ts';

/** What has been taken in already, so that nothing counts twice. */
export class ProgressStore {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /** False if this delivery has been committed before. */
  claim({ id, sentAt }: Receipt): boolean {
    return (
      this.#sql.run('INSERT OR IGNORE INTO receipts (sent_at, id) VALUES (?, ?)', Math.floor(sentAt), id).changes === 1
    );
  }

  /** A receipt with no time is kept, since nothing says when its sender will have given up. */
  prune(before: number, limit: number): number {
    return this.#sql.run(
      'DELETE FROM receipts WHERE (sent_at, id) IN (SELECT * FROM receipts WHERE sent_at > 0 AND sent_at < ? LIMIT ?)',
      before,
      limit,
    ).changes;
  }

  cursor(name: string): number | undefined {
    return this.#sql.get<{ position: number }>('SELECT position FROM cursors WHERE name = ?', name)?.position;
  }

  setCursor(name: string, position: number): void {
    this.#sql.run('INSERT OR REPLACE INTO cursors (name, position) VALUES (?, ?)', name, position);
  }
}
