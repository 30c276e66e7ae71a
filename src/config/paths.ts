import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

export type Environment = Record<string, string | undefined>;

export interface Paths {
  home: string;
  config: string;
  database: string;
  lock: string;
  /** Where a running server says how it can be reached. */
  serverInfo: string;
  token: string;
  ingestToken: string;
  socket: string;
  outbox: string;
  /** Outbox files that could not be read. */
  setAside: string;
  /** Where the hook script counts the events that it had to drop. */
  dropped: string;
  /** What the hook script and the SDK call this home when they report to HEADSPACE_URL. */
  senderId: string;
}

/** The folder that a variable names, or else the usual one in the user's home. */
export function folderFrom(env: Environment, variable: string, usual: string): string {
  const [user, given] = [env.HOME || homedir(), env[variable]];
  return resolve(given ? given.replace(/^~(?=\/|$)/, () => user) : join(user, usual));
}

export function pathsFor(env: Environment): Paths {
  const home = folderFrom(env, 'HEADSPACE_HOME', '.headspace');
  return {
    home,
    config: join(home, 'config.yaml'),
    database: join(home, 'headspace.db'),
    lock: join(home, 'server.lock'),
    serverInfo: join(home, 'server.json'),
    token: join(home, 'token'),
    ingestToken: join(home, 'ingest-token'),
    socket: join(home, 'hooks.sock'),
    outbox: join(home, 'outbox'),
    setAside: join(home, 'set-aside'),
    dropped: join(home, 'dropped'),
    senderId: join(home, 'machine-id'),
  };
}

/** A file that ships with Headspace, by its path from the package's root. */
export const shippedFile = (path: string): string => fileURLToPath(new URL(`../../${path}`, import.meta.url));
