import { existsSync, mkdtempSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import type { InstallOptions } from '../../src/adapters/adapter.ts';
import { eventNamed } from '../../src/adapters/claude/hooks/catalogue.ts';
import { installHooks as install } from '../../src/cli/install-hooks.ts';
import { newUser, type User } from './user.ts';
import { until } from './wait.ts';

/** Runs the real installer for a throw-away user, in this process. Resolves to what it said. */
export async function installHooks(user: User, options: InstallOptions = { claudeVersion: '2.1.358' }) {
  const lines: string[] = [];
  await install(options, user.env, (line) => lines.push(line));
  return lines.join('\n');
}

export const settingsOf = (user: User) => JSON.parse(readFileSync(user.paths.settingsFile, 'utf8').trim());

/** The installed command line for an event. */
export const commandFor = (user: User, name: string): string =>
  settingsOf(user)
    .hooks[name].flatMap(({ hooks }) => hooks)
    .find(({ command }) => command.includes('notify-headspace.sh')).command;

/**
 * Runs an installed hook as Claude Code would, with this process as the CLI.
 * Gives execa's subprocess: await it for `stdout`, `stderr` and `exitCode`.
 */
export function fireHook(user: User, name: string, payload: object = {}, { env = {}, ...options } = {}) {
  return execa('/bin/sh', ['-c', commandFor(user, name)], {
    input: JSON.stringify({ session_id: 'a', cwd: '/work/shop', hook_event_name: name, ...payload }),
    env: { ...user.env, CLAUDE_CODE_ENTRYPOINT: 'cli', ...env },
    extendEnv: false,
    cwd: user.root,
    reject: false,
    ...options,
  });
}

/** A PATH on which only these programs are found. */
export function pathWith(user: User, programs: string[]) {
  const folder = mkdtempSync(join(user.root, 'path-'));
  for (const name of programs) {
    const found = user.env.PATH.split(':').find((entry) => existsSync(join(entry, name)));
    symlinkSync(join(found, name), join(folder, name));
  }
  return folder;
}

/** Puts a shell script first on the user's PATH. Within it, the name still means the real program. */
export function addProgram(user: User, name: string, script: string) {
  const folder = mkdtempSync(join(user.root, 'programs-'));
  writeFileSync(join(folder, name), `#!/bin/sh\nPATH='${user.env.PATH}'\n${script}\n`, { mode: 0o755 });
  user.env.PATH = `${folder}:${user.env.PATH}`;
}

export const fakeClaude = (user: User, version: string) => addProgram(user, 'claude', `echo '${version}'`);

/** What a hook does when it has nothing to say. */
export const SILENT = { exitCode: 0, stdout: '', stderr: '' };

export async function installed(user = newUser()) {
  await installHooks(user);
  return user;
}

/** The names of the files in a user's outbox. */
export const waiting = (user: User) => readdirSync(user.paths.outbox);

/** The hook events in a server's log, oldest first. */
export const hooksIn = async (app, filter = {}) =>
  (await app.events(filter)).filter(({ type, source }) => eventNamed(type) && source === 'hook');

export const heldRequest = (app) =>
  until(async () => (await app.session('a')).requests?.find(({ answerable }) => answerable), 'a held request');
