import type { Sql } from './sql.ts';

type KeyKind = 'browser' | 'cookie' | 'code';

interface Key {
  hash: string;
  kind: KeyKind;
  createdAt: number;
  /** Whose it is, or for a sign-in code, who asked for it. */
  deviceId: number | null;
  expiresAt: number | null;
}

export class KeyStore {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  add({ hash, kind, createdAt, deviceId, expiresAt }: Key): void {
    const insert = 'INSERT INTO browser_keys (hash, kind, created_at, device_id, expires_at) VALUES (?, ?, ?, ?, ?)';
    this.#sql.run(insert, hash, kind, createdAt, deviceId, expiresAt);
  }

  get(hash: string, kind: KeyKind): Pick<Key, 'deviceId' | 'expiresAt'> | undefined {
    const select =
      'SELECT device_id AS deviceId, expires_at AS expiresAt FROM browser_keys WHERE hash = ? AND kind = ?';
    return this.#sql.get(select, hash, kind);
  }

  remove(hash: string): void {
    this.#sql.run('DELETE FROM browser_keys WHERE hash = ?', hash);
  }

  removeOf(deviceId: number): void {
    this.#sql.run('DELETE FROM browser_keys WHERE device_id = ?', deviceId);
  }

  /** Leaves the sign-in codes that it has asked for. */
  removeSecretsOf(deviceId: number): void {
    this.#sql.run("DELETE FROM browser_keys WHERE device_id = ? AND kind != 'code'", deviceId);
  }

  /** Deletes all sign-in codes but the newest. */
  trimCodes(kept: number): void {
    const older = "SELECT hash FROM browser_keys WHERE kind = 'code' ORDER BY created_at DESC LIMIT -1 OFFSET ?";
    this.#sql.run(`DELETE FROM browser_keys WHERE hash IN (${older})`, kept);
  }
}
