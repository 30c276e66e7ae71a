import { idAt } from './event-log.ts';
import type { MetaStore } from './meta.ts';
import type { SearchIndex } from './search-index.ts';
import type { Sql } from './sql.ts';

/** The key in `meta` of the highest sequence number that has been pruned. */
export const PRUNED_SEQ = 'pruned_seq';

/** The key in `meta` of the time before which the log may lack what a transcript has. */
export const WHOLE_SINCE = 'whole_since';
/** The key in `meta` of the last pruning for size: the limit then, and the time that it pruned up to. */
export const PRUNED_FOR_SIZE = 'pruned_for_size';

/** Deletes at most `limit` rows from before a time, and gives how many went. */
export interface Prunable {
  prune(before: number, limit: number): number;
}

/** Deletes old events, and gives their room back to the disk. */
export class Retention implements Prunable {
  readonly #sql: Sql;
  readonly #meta: MetaStore;
  readonly #index: SearchIndex;

  constructor(sql: Sql, meta: MetaStore, index: SearchIndex) {
    this.#sql = sql;
    this.#meta = meta;
    this.#index = index;
  }

  prune(before: number, limit: number): number {
    const gone = this.#sql.all<{ id: number; seq: number }>(
      'DELETE FROM events WHERE id IN (SELECT id FROM events WHERE id < ? ORDER BY id LIMIT ?) RETURNING id, seq',
      idAt(before),
      limit,
    );
    if (gone.length === 0) return 0;
    for (const { id } of gone) this.#index.remove(id);
    this.#meta.set(PRUNED_SEQ, Math.max(this.#meta.get<number>(PRUNED_SEQ) ?? 0, ...gone.map(({ seq }) => seq)));
    this.noteGapBefore(before);
    return gone.length;
  }

  noteGapBefore(time: number): void {
    this.#meta.set(WHOLE_SINCE, Math.max(this.#meta.get<number>(WHOLE_SINCE) ?? 0, time));
  }

  /** A time that the oldest `count` events come before; undefined if there are none. */
  timeAfterOldest(count: number): number | undefined {
    const query = 'SELECT max(at) + 1 AS at FROM (SELECT at FROM events ORDER BY id LIMIT ?)';
    return this.#sql.get<{ at: number | null }>(query, count)?.at ?? undefined;
  }

  bytesUsed(): number {
    return (this.#pragma('page_count') - this.#pragma('freelist_count')) * this.#pragma('page_size');
  }

  /** Shortens the file by at most so many free pages, and gives how many went. */
  shrink(pages: number): number {
    const free = this.#pragma('freelist_count');
    this.#sql.exec(`PRAGMA incremental_vacuum(${pages})`);
    return free - this.#pragma('freelist_count');
  }

  #pragma(name: string): number {
    return this.#sql.get<Record<string, number>>(`PRAGMA ${name}`)?.[name] ?? 0;
  }
}
