import { existsSync } from 'node:fs';
import type { Adapter, InstallOptions } from '../adapters/adapter.ts';
import type { Adapters } from '../adapters/adapters.ts';
import { adaptersFor } from '../adapters/list.ts';
import { commandLine } from '../config/command-line.ts';
import { loadConfig } from '../config/load.ts';
import { type Environment, pathsFor } from '../config/paths.ts';
import type { Config } from '../config/schema.ts';
import { messageOf, UserError } from '../lib/errors.ts';

export interface InstallFlags extends Omit<InstallOptions, 'version' | 'mod'> {
  claudeVersion?: string;
  cli?: string;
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
  const adapter = chosen(adapters, flags);
  if (!adapter.hooks?.setup) return say(needsNoHooks(adapter));
  if (version !== undefined && adapter !== adapters.usual)
    throw new UserError(`--claude-version: not for ${adapter.label}`);
  await adapter.hooks.setup.install({ ...flags, version, mod }, say);
  if (typeof config === 'string') say(`The server will not start until this is fixed: ${config}`);
  else if (adapter === adapters.usual) say(whatIsOn(config, env));
  if (flags.dryRun) say('This was a dry run: nothing was written.');
  else if (adapter === adapters.usual) say('Running sessions pick the hooks up by themselves.');
  if (flags.cli) return;
  for (const other of adapters.all.filter((it) => it !== adapter && it.isPresent?.())) {
    if (!other.hooks?.setup) say(needsNoHooks(other));
    else if (!other.hooks.setup.isInstalled())
      say(`${other.label} is here too. To see its sessions, run "${commandLine(`install-hooks --cli ${other.cli}`)}".`);
  }
}

const needsNoHooks = ({ label }: Adapter): string => `${label} needs no hooks: its sessions appear by themselves.`;

function chosen(adapters: Adapters, { cli = adapters.usual.cli }: InstallFlags): Adapter {
  const adapter = adapters.all.find((it) => it.cli === cli);
  if (!adapter)
    throw new UserError(`--cli: expected one of ${adapters.all.map((it) => it.cli).join(', ')}, got "${cli}"`);
  return adapter;
}

export async function uninstallHooks(
  flags: InstallFlags,
  env: Environment = process.env,
  say: Say = console.log,
): Promise<void> {
  const adapters = adaptersFor(env);
  const adapter = chosen(adapters, flags);
  if (!adapter.hooks?.setup) return say(`${adapter.label} has no hooks of Headspace's.`);
  await adapter.hooks.setup.uninstall(flags, say);
  for (const { cli, label } of adapters.all.filter((it) => it !== adapter && it.hooks?.setup?.isInstalled()))
    say(`${label} still has them: "${commandLine(`uninstall-hooks --cli ${cli}`)}" takes those out.`);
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
