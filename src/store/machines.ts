import type { Sql } from './sql.ts';

export interface MachineRecord {
  id: string;
  name: string;
  /** `remote` posts its hooks here; `relay` runs a Headspace of its own and forwards what that has worked out. */
  kind: 'local' | 'remote' | 'relay';
  lastSeenAt: number;
}

export class MachineStore {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  all(): MachineRecord[] {
    return this.#sql.all('SELECT id, name, kind, last_seen_at AS lastSeenAt FROM machines ORDER BY rowid');
  }

  save({ id, name, kind, lastSeenAt }: MachineRecord): void {
    this.#sql.run(
      `INSERT INTO machines (id, name, kind, last_seen_at) VALUES (?, ?, ?, ?)
       ON CONFLICT DO UPDATE SET name = excluded.name, last_seen_at = excluded.last_seen_at`,
      id,
      name,
      kind,
      lastSeenAt,
    );
  }

  hasHistory(id: string): boolean {
    const query = `SELECT 1 WHERE EXISTS (SELECT 1 FROM events WHERE machine_id = ?1)
      OR EXISTS (SELECT 1 FROM sessions WHERE machine_id = ?1)`;
    return this.#sql.get(query, id) !== undefined;
  }

  remove(id: string): void {
    this.#sql.run('DELETE FROM machines WHERE id = ?', id);
  }
}
