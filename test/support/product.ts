import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { shippedFile } from '../../src/config/paths.ts';
import { readServerInfo } from '../../src/config/server-info.ts';
import { clientFor } from './client.ts';
import { newUser, type User } from './user.ts';
import { until } from './wait.ts';

/** Headspace as a user runs it: through its command, in processes of its own. */
export function product(user: User = newUser(), bin = shippedFile('bin/headspace.js')) {
  let server;
  let url = '';

  /** Resolves to execa's result whatever the exit code; `all` is both outputs. */
  const run = (args: string[], options: { env?: object; [option: string]: unknown } = {}) =>
    execa(process.execPath, [bin, ...args], {
      cwd: user.home,
      reject: false,
      all: true,
      ...options,
      extendEnv: false,
      env: { ...user.env, ...options.env },
    });

  async function stop(signal = 'SIGTERM') {
    server?.kill('SIGCONT');
    server?.kill(signal);
    return await server;
  }
  onTestFinished(() => stop('SIGKILL'));

  return {
    user,
    run,
    /** Resolves to the server's result, with its output. */
    stop,
    url: () => url,
    pid: () => server.pid,
    /** A restart comes back on the same port. */
    async start(env = {}) {
      server = run(['serve'], { env: { ...(url && { HEADSPACE_SERVER_PORT: new URL(url).port }), ...env } });
      let exit;
      server.then((result) => {
        exit = result;
      });
      url = await until(() => {
        if (exit) throw new Error(`headspace serve exited: ${exit.all}`);
        const info = readServerInfo(user.paths);
        return info?.pid === server.pid ? info.url : undefined;
      }, 'the server');
    },
    ...clientFor(user.paths, () => url),
  };
}
