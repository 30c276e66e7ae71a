import { open } from 'node:fs/promises';

const ROWS_PER_SYNC = 1000;

/**
 * Syncs the write-ahead log from the thread pool as it fills. SQLite syncs it before each checkpoint, on the thread
 * that answers hooks, and then finds little left to wait for. Gives the function to tell of each commit's rows.
 */
export function writeBackOf(database: string): (rows: number) => void {
  let [unsynced, syncing] = [0, false];

  async function sync(): Promise<void> {
    // Closing any descriptor of a file drops the process's locks on it, but SQLite takes none on this one.
    const log = await open(`${database}-wal`, 'r+');
    await log.datasync().finally(() => log.close());
  }

  return (rows) => {
    unsynced += rows;
    if (syncing || unsynced < ROWS_PER_SYNC) return;
    [unsynced, syncing] = [0, true];
    // SQLite's own sync meets the same failure, and reports it.
    Promise.allSettled([sync()]).then(() => {
      syncing = false;
    });
  };
}
