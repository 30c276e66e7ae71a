import { readFileSync } from 'node:fs';
import { execa } from 'execa';
import { type InstallOptions, installHooks as install } from '../../src/cli/install-hooks.ts';
import type { User } from './user.ts';

/** Runs the real installer for a throw-away user, in this process. Resolves to what it said. */
export async function installHooks(user: User, options: InstallOptions = { claudeVersion: '2.1.358' }) {
  const lines: string[] = [];
  await install(options, user.env, (line) => lines.push(line));
  return lines.join('\n');
}

export const settingsOf = (user: User) => JSON.parse(readFileSync(user.paths.claudeSettings, 'utf8').trim());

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
