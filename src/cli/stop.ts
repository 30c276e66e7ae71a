import { setTimeout as sleep } from 'node:timers/promises';
import { type Paths, pathsFor } from '../config/paths.ts';
import { readServerInfo, type ServerInfo } from '../config/server-info.ts';
import { codeOf, messageOf, UserError } from '../lib/errors.ts';
import { processes } from '../lib/processes.ts';
import { askServer, NoServerError } from './client.ts';

// The server gives itself five seconds to close.
const PATIENCE_MS = 7000;
const FROZEN_MS = 1000;

export async function stop(): Promise<void> {
  const server = await runningServer(pathsFor(process.env));
  if (!server) {
    console.log('Headspace is not running.');
    return;
  }
  // A suspended process acts on a signal only once it is continued.
  const ended = (await end(server.pid, 'SIGTERM', 'SIGCONT')) || (await end(server.pid, 'SIGKILL'));
  if (!ended) throw new UserError(`The server (pid ${server.pid}) does not end, even when killed.`);
  console.log(`Stopped Headspace at ${server.url}. Hook events wait in the outbox until it runs again.`);
}

/** After a crash the stored pid may be another program's, so it counts only while something holds the socket. */
async function runningServer(paths: Paths): Promise<ServerInfo | undefined> {
  try {
    return await askServer<ServerInfo>(paths, 'GET', '/health', FROZEN_MS);
  } catch (error) {
    if (error instanceof NoServerError) return undefined;
    // EAGAIN: hooks have filled the queue of a server that takes no connection.
    const frozen = (error instanceof UserError || codeOf(error) === 'EAGAIN') && readServerInfo(paths);
    if (!frozen) throw new UserError(`Cannot reach the server: ${messageOf(error)}`);
    return frozen;
  }
}

async function end(pid: number, ...signals: NodeJS.Signals[]): Promise<boolean> {
  try {
    for (const signal of signals) process.kill(pid, signal);
  } catch (error) {
    if (codeOf(error) !== 'ESRCH') throw new UserError(`Cannot stop the server (pid ${pid}): ${messageOf(error)}`);
  }
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(25)) {
    if (!(await processes.read([pid])).get(pid)) return true;
  }
  return false;
}
