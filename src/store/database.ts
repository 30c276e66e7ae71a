import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { shippedFile } from '../config/paths.ts';
import { UserError } from '../lib/errors.ts';
import { isLocked, storageFailure } from './failure.ts';
import { finishFormat5, type Upgrade } from './format-5.ts';
import { Sql } from './sql.ts';

const MIGRATIONS = shippedFile('src/store/migrations');
// Waiting for a lock stops the whole process, hooks and all, so it is kept short.
const BUSY_TIMEOUT_MS = 100;

/** Opens the database and brings it up to date. One from a newer Headspace is left untouched. */
export function openDatabase(file: string, upgrade: Upgrade): Sql {
  const migrations = readdirSync(MIGRATIONS)
    .sort()
    .map((name) => ({ version: Number.parseInt(name, 10), path: join(MIGRATIONS, name) }));
  let sql: Sql | undefined;
  try {
    const found = versionOf(file);
    const newest = migrations.at(-1)?.version ?? 0;
    if (found > newest) {
      throw new UserError(
        `${file} is from a newer Headspace (format ${found}; this one reads up to ${newest}). Upgrade Headspace, or set HEADSPACE_HOME to another folder.`,
      );
    }
    sql = new Sql(new DatabaseSync(file, { timeout: BUSY_TIMEOUT_MS }));
    if (found === 0) sql.exec('PRAGMA auto_vacuum = INCREMENTAL');
    sql.exec(
      'PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = FAST; PRAGMA wal_autocheckpoint = 1500; PRAGMA journal_size_limit = 16777216',
    );
    for (const { version, path } of migrations) if (version > found) migrate(sql, version, path);
    finishFormat5(sql, upgrade);
    return sql;
  } catch (error) {
    sql?.close();
    throw error;
  }
}

/** For a process that no hook waits for. Fewer and larger checkpoints write each index page less often. */
export const writeInBulk = (sql: Sql): void => sql.exec('PRAGMA wal_autocheckpoint = 16000');

/** Leaves all the data in the main file, where a backup looks. The driver does so only when it collects its statements. */
export function closeDatabase(sql: Sql): void {
  try {
    sql.exec('PRAGMA wal_checkpoint(TRUNCATE)');
  } catch (error) {
    if (!storageFailure(error)) throw error;
  } finally {
    sql.close();
  }
}

function versionOf(file: string): number {
  if (!existsSync(file)) return 0;
  const reader = new Sql(new DatabaseSync(file, { readOnly: true, timeout: BUSY_TIMEOUT_MS }));
  try {
    return reader.get<{ user_version: number }>('PRAGMA user_version')?.user_version ?? 0;
  } finally {
    reader.close();
  }
}

function migrate(sql: Sql, version: number, path: string): void {
  sql.transaction(() => sql.exec(`${readFileSync(path, 'utf8')}; PRAGMA user_version = ${version}`));
}

/**
 * Takes the lock that lets one process write to a home; undefined if another has it.
 * SQLite's file lock serves because the system frees it however its holder dies.
 */
export function tryLock(file: string): (() => void) | undefined {
  const lock = new DatabaseSync(file);
  try {
    // Of several that start together, exactly one gets this kind of lock. An exclusive one can fail for them all.
    lock.exec('PRAGMA journal_mode = OFF; BEGIN IMMEDIATE');
    return () => lock.close();
  } catch (error) {
    lock.close();
    if (isLocked(error)) return undefined;
    throw error;
  }
}
