import { existsSync } from 'node:fs';
import type { InstallOptions } from '../adapters/adapter.ts';
import type { Adapters } from '../adapters/adapters.ts';
import { adaptersFor } from '../adapters/list.ts';
import { loadConfig } from '../config/load.ts';
import { type Environment, pathsFor } from '../config/paths.ts';
import type { Config } from '../config/schema.ts';
import { messageOf } from '../lib/errors.ts';

export interface InstallFlags extends Omit<InstallOptions, 'version' | 'mod'> {
  claudeVersion?: string;
}

type Say = (line: string) => void;

export async function installHooks(
  { claudeVersion: version, ...flags }: InstallFlags,
  env: Environment = process.env,
  say: Say = console.log,
): Promise<void> {
  const adapters = adaptersFor(env);
  const config = settingsOrFault(adapters, env);
  const mod = typeof config === 'string' || config.hooks.mod;
  await adapters.usual.hooks?.setup?.install({ ...flags, version, mod }, say);
  say(typeof config === 'string' ? `The server will not start until this is fixed: ${config}` : whatIsOn(config, env));
  say(flags.dryRun ? 'This was a dry run: nothing was written.' : 'Running sessions pick the hooks up by themselves.');
}

export async function uninstallHooks(
  flags: InstallFlags,
  env: Environment = process.env,
  say: Say = console.log,
): Promise<void> {
  await adaptersFor(env).usual.hooks?.setup?.uninstall(flags, say);
  const { home } = pathsFor(env);
  if (existsSync(home)) say(`Your history stays in ${home}.`);
}

function settingsOrFault(adapters: Adapters, env: Environment): Config | string {
  try {
    return loadConfig(pathsFor(env), env, adapters.hookNames());
  } catch (error) {
    return messageOf(error);
  }
}

/** These features speak to the user or to the model, so nobody should find out about them by surprise. */
function whatIsOn({ hooks, context }: Config, env: Environment): string {
  const state = (on: boolean): string => (on ? 'on' : 'off');
  return `
Holding is ${state(hooks.hold_requests)} (hooks.hold_requests): a permission request can be answered from the dashboard, and in the terminal as before.
The mod is ${state(hooks.mod)} (hooks.mod): a signed-in dashboard can speak to a session as you.
The context guardian is ${state(context.guardian)} (context.guardian): the terminal warns you as the context window fills.
The brief is ${state(context.brief)} (context.brief): after a compaction, Claude is reminded of your instructions.
Each is a switch in ${pathsFor(env).config}.
`;
}
