import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa, type ResultPromise } from 'execa';
import { type ClaudePaths, claudePaths } from '../../src/adapters/claude/paths.ts';
import { shippedFile } from '../../src/config/paths.ts';
import type { Scope } from './scope.ts';

export interface Home {
  root: string;
  env: Record<string, string>;
  paths: ClaudePaths;
}

export interface Server {
  url: string;
  pid: number;
  readyMs: number;
  stop(): Promise<unknown>;
}

const COMMAND = shippedFile('bin/headspace.js');

export function newHome(scope: Scope): Home {
  const root = mkdtempSync(join(tmpdir(), 'hs-bench-'));
  scope.defer(() => rmSync(root, { recursive: true, force: true }));
  const env = { HOME: root, PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, HEADSPACE_SERVER_PORT: '0' };
  const paths = claudePaths(env);
  for (const folder of [paths.registry, paths.projects]) mkdirSync(folder, { recursive: true });
  return { root, env, paths };
}

export const headspace = ({ env }: Home, ...args: string[]): ResultPromise =>
  execa(process.execPath, [COMMAND, ...args], { env, extendEnv: false });

/** Installs the hooks, and gives each event's command line. */
export async function installHooks(home: Home): Promise<(event: string) => string> {
  await headspace(home, 'install-hooks', '--claude-version', '2.1.358');
  const { hooks } = JSON.parse(readFileSync(home.paths.settingsFile, 'utf8'));
  return (event) => hooks[event][0].hooks[0].command;
}

export const startHeadspace = (scope: Scope, home: Home, settings: Record<string, string> = {}): Promise<Server> =>
  start(scope, { ...home, env: { ...home.env, ...settings } }, COMMAND);

export const startBare = (scope: Scope): Promise<Server> =>
  start(scope, newHome(scope), join(import.meta.dirname, 'bare-server.js'));

async function start(scope: Scope, { root, env }: Home, script: string): Promise<Server> {
  const log = join(root, 'output.log');
  const output = openSync(log, 'w');
  const startedAt = performance.now();
  const child = spawn(process.execPath, [script], { env, stdio: ['ignore', output, 'inherit'] });
  closeSync(output);
  const exited = once(child, 'exit');
  const stop = (): Promise<unknown> => {
    child.kill();
    return exited;
  };
  scope.defer(stop);
  while (child.pid && child.exitCode === null) {
    const url = /running at (\S+)/.exec(readFileSync(log, 'utf8'))?.[1];
    if (url) return { url, pid: child.pid, readyMs: performance.now() - startedAt, stop };
    await sleep(10);
  }
  throw new Error(`${script} did not start`);
}
