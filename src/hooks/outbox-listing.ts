import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

export interface Listed {
  name: string;
  path: string;
  /** The pid of the hook that writes it, or NaN if its name is not the script's. */
  writer: number;
  mtimeMs: number;
  size: number;
  isFile: boolean;
}

// Two hooks in one tick of the file system's clock have pids this far apart only if the pids wrapped between them.
const PID_WRAP = 16_384;

/** The files that wait for this server. Those that start with "remote." are bound for HEADSPACE_URL. */
export const waitingIn = (folder: string): string[] =>
  readdirSync(folder).filter((name) => !name.startsWith('.') && !name.startsWith('remote.'));

/** The oldest files in the order of their events, with no gap, and whether newer ones were left for the next listing. */
export function listInOrder(folder: string): { files: Listed[]; more: boolean } {
  const seen = new Set(waitingIn(folder));
  if (seen.size === 0) return { files: [], more: false };
  // A listing may miss a file that is made while it runs, yet show a later one. A second has all that came before the first.
  const files = waitingIn(folder)
    .flatMap((name) => listed(folder, name) ?? [])
    .sort(byTimeThenWriter);
  const firstNew = files.findIndex(({ name }) => !seen.has(name));
  return firstNew === -1 ? { files, more: false } : { files: files.slice(0, firstNew), more: true };
}

export function listed(folder: string, name: string): Listed | undefined {
  const path = join(folder, name);
  const stats = lstatSync(path, { throwIfNoEntry: false });
  const writer = Number(/^([1-9]\d{0,6})\.\d+$/.exec(name)?.[1]);
  return stats && { name, path, writer, mtimeMs: stats.mtimeMs, size: stats.size, isFile: stats.isFile() };
}

export function byTimeThenWriter(a: Listed, b: Listed): number {
  const apart = a.writer - b.writer || 0;
  return a.mtimeMs - b.mtimeMs || (Math.abs(apart) > PID_WRAP ? -apart : apart);
}
