import type { JsonObject } from '../lib/json.ts';
import type { Receipt } from '../state/event.ts';
import type { CostReport } from '../state/usage.ts';
import type { Sql } from './sql.ts';

/** How far a transcript has been read, and what the next reading must know of the lines before. */
export interface Cursor {
  position: number;
  memo: {
    /** A checksum of the bytes just before `position`, which tells if the file has been written anew. */
    tail?: number;
    /** The time and the directory of its first lines. */
    firstAt?: number;
    root?: string;
    /** The CLI's own figure, while no turn has followed it. */
    cost?: CostReport;
    /** Of the lines before this time, only the usage was taken. */
    skippedBefore?: number;
    /** While it is read again: how far it was read before, and `skippedBefore` as it was then. */
    former?: { position: number; skippedBefore: number };
    /** Its adapter's own. */
    reader?: JsonObject;
  };
}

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

  cursor(name: string): Cursor {
    const row = this.#sql.get<{ position: number; memo: string }>(
      'SELECT position, memo FROM cursors WHERE name = ?',
      name,
    );
    return { position: row?.position ?? 0, memo: row ? JSON.parse(row.memo) : {} };
  }

  setCursor(name: string, { position, memo }: Cursor): void {
    this.#sql.run(
      'INSERT OR REPLACE INTO cursors (name, position, memo) VALUES (?, ?, ?)',
      name,
      position,
      JSON.stringify(memo),
    );
  }
}
