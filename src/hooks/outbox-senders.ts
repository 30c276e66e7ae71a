import { closeSync, constants, openSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { byTimeThenWriter, type Listed, listed, waitingIn } from './outbox-listing.ts';

const HEADER_BYTES = 256;

/** Which CLI process each waiting file is from, so that one process's events can pass a backlog together. */
export class Senders {
  readonly #folder: string;
  readonly #pids = new Map<string, string | undefined>();

  /** It reads them all now, since a hook that asks has only two seconds. */
  constructor(folder: string, files: Listed[]) {
    this.#folder = folder;
    for (const { name } of files) this.#pidOf(name);
  }

  /** The files that the same process has left before this one, oldest first. */
  before(file: Listed): Listed[] {
    this.#pids.delete(file.name);
    const pid = this.#pidOf(file.name);
    if (!pid) return [];
    return waitingIn(this.#folder)
      .flatMap((name) => (name !== file.name && this.#pidOf(name) === pid && listed(this.#folder, name)) || [])
      .filter((other) => byTimeThenWriter(other, file) <= 0)
      .sort(byTimeThenWriter);
  }

  #pidOf(name: string): string | undefined {
    if (!this.#pids.has(name)) this.#pids.set(name, pidIn(join(this.#folder, name)));
    return this.#pids.get(name);
  }
}

/** What is wrong with a file is told when its turn comes. */
function pidIn(path: string): string | undefined {
  const header = Buffer.alloc(HEADER_BYTES);
  let descriptor: number | undefined;
  try {
    // A named pipe that has strayed in here must not block.
    descriptor = openSync(path, constants.O_NONBLOCK);
    return /^pid=(\d+)$/m.exec(header.toString('latin1', 0, readSync(descriptor, header)))?.[1];
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
