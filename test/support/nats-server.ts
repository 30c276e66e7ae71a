import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { shippedFile } from '../../src/config/paths.ts';

/** The real nats-server, with its files in `folder`. Started there again, it has what it had stored. */
export async function natsServer(folder: string, config: string) {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'nats.conf'), config);
  const env = { PATH: `${process.env.PATH}:${shippedFile('node_modules/.cache/tools/usr/sbin')}` };
  const child = spawn('nats-server', ['-c', 'nats.conf'], { cwd: folder, env, stdio: ['ignore', 'ignore', 'pipe'] });
  const exited = once(child, 'exit');
  let log = '';
  await new Promise((resolve, reject) => {
    child.stderr.on('data', (chunk) => {
      log = (log + chunk).slice(-5000);
      if (log.includes('Server is ready')) resolve(undefined);
    });
    exited.then(() => reject(new Error(`nats-server exited: ${log}`)), reject);
  });
  return {
    address: /client connections on (\S+)/.exec(log)?.[1] ?? '',
    pid: child.pid,
    async kill() {
      child.kill('SIGKILL');
      await exited;
    },
  };
}

export const OPEN_BROKER = 'listen: "127.0.0.1:-1"\njetstream { store_dir: data }\n';
