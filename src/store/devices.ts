import type { Sql } from './sql.ts';

/** What a browser's push service needs in order to reach it. */
export interface Subscription {
  endpoint: string;
  keys: { p256dh: string; auth: string };
}

export interface Device {
  id: number;
  name: string | null;
  createdAt: number;
  lastSeenAt: number;
  push: Subscription | null;
}

export class DeviceStore {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /** The one used last comes first. */
  all(): Device[] {
    return this.#sql
      .all<Omit<Device, 'push'> & { push: string | null }>(
        'SELECT id, name, created_at AS createdAt, last_seen_at AS lastSeenAt, push FROM devices ORDER BY last_seen_at DESC',
      )
      .map((row) => ({ ...row, push: row.push === null ? null : JSON.parse(row.push) }));
  }

  /** Gives its id, which no other device has had. */
  add(name: string, at: number): number {
    return Number(
      this.#sql.run('INSERT INTO devices (name, created_at, last_seen_at) VALUES (?, ?, ?)', name, at, at)
        .lastInsertRowid,
    );
  }

  noteUse(id: number, at: number, nameIfNone: string): void {
    this.#sql.run('UPDATE devices SET last_seen_at = ?, name = coalesce(name, ?) WHERE id = ?', at, nameIfNone, id);
  }

  rename(id: number, name: string): void {
    this.#sql.run('UPDATE devices SET name = ? WHERE id = ?', name, id);
  }

  setPush(id: number, push: Subscription | null): void {
    this.#sql.run('UPDATE devices SET push = ? WHERE id = ?', push && JSON.stringify(push), id);
  }

  remove(id: number): void {
    this.#sql.run('DELETE FROM devices WHERE id = ?', id);
  }
}
