import { mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

// macOS allows 104 bytes with the closing NUL, Linux 108.
export const LONGEST_SOCKET_PATH = 103;

/** Binds or connects to a Unix socket, through a short-lived link if its own path is too long for that. */
export async function withSocketPath<Result>(
  path: string,
  use: (shortPath: string) => Promise<Result>,
): Promise<Result> {
  if (Buffer.byteLength(path) <= LONGEST_SOCKET_PATH) return use(path);
  const folder = mkdtempSync('/tmp/headspace-');
  try {
    symlinkSync(dirname(path), join(folder, 'home'));
    return await use(join(folder, 'home', basename(path)));
  } finally {
    rmSync(folder, { recursive: true });
  }
}
