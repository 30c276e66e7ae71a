import { execFileSync, spawn } from 'node:child_process';
import { createHash, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { shippedFile } from '../../src/config/paths.ts';
import type { User } from './user.ts';
import { until } from './wait.ts';

/** Makes a certificate for loopback in a folder. `pin` is what Chromium takes in order to trust it. */
export function certificateIn(folder: string) {
  const [keyFile, file] = ['key.pem', 'cert.pem'].map((name) => join(folder, name));
  const names = ['-subj', '/CN=test', '-addext', 'subjectAltName=IP:127.0.0.1,DNS:localhost,DNS:desk.localhost'];
  const kind = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1', '-nodes'];
  execFileSync('openssl', ['req', '-x509', ...kind, '-keyout', keyFile, '-out', file, ...names], { stdio: 'pipe' });
  const [key, cert] = [readFileSync(keyFile), readFileSync(file)];
  const publicKey = new X509Certificate(cert).publicKey.export({ type: 'spki', format: 'der' });
  return { file, keyFile, key, cert, pin: createHash('sha256').update(publicKey).digest('base64') };
}

const isOpen = (port: number) =>
  new Promise((resolve) => {
    const socket = connect(port, '127.0.0.1', () => resolve(socket.end())).on('error', () => resolve(false));
  });

/** The real Caddy in front of `target`, with TLS if it gets a certificate. `lines` go into its reverse_proxy block. */
export async function caddy(user: User, port: number, target: string, { certificate = undefined, lines = [] } = {}) {
  const file = join(user.root, `Caddyfile-${port}`);
  writeFileSync(
    file,
    `{
      admin off
      auto_https off
      servers {
        protocols h1 h2
      }
    }
    :${port} {
      bind 127.0.0.1
      ${certificate ? `tls ${certificate.file} ${certificate.keyFile}` : ''}
      reverse_proxy ${new URL(target).host} {
        ${lines.join('\n')}
      }
    }`,
  );
  const unpacked = shippedFile('node_modules/.cache/tools/usr/bin/caddy');
  const env = { HOME: user.root, PATH: process.env.PATH };
  const child = spawn(existsSync(unpacked) ? unpacked : 'caddy', ['run', '--config', file, '--adapter', 'caddyfile'], {
    env,
    stdio: 'ignore',
  });
  await once(child, 'spawn');
  const exited = once(child, 'exit');
  async function stop() {
    child.kill('SIGKILL');
    await exited;
  }
  onTestFinished(stop);
  await until(() => isOpen(port), 'Caddy');
  return { stop };
}
