import type { Environment } from '../../../config/paths.ts';
import { UserError } from '../../../lib/errors.ts';
import { parseObject } from '../../../lib/json.ts';
import type { InstallOptions } from '../../adapter.ts';
import { installFiles, type Say, uninstallFiles } from '../../hook-files/install.ts';
import { ourHandlersIn } from '../../hook-files/settings-text.ts';
import { ClaudeFolders } from '../folders.ts';
import { CATALOGUE } from '../hooks/catalogue.ts';
import { claudePaths } from '../paths.ts';
import { claudeVersion, versionIn } from './claude-version.ts';
import { ASSUMED_VERSION, handlersFor, scriptFinder } from './handlers.ts';
import { installMod, removeMod } from './mod.ts';

export async function install(env: Environment, options: InstallOptions, say: Say): Promise<void> {
  const paths = claudePaths(env);
  const version = await versionToInstallFor(options.version, env, say);
  const wanted = {
    handlers: (settings: string) => handlersFor(scriptFinder(paths, ourHandlersIn(settings)), version),
    events: (count: number) => `${count} of ${CATALOGUE.length} events, those that Claude Code ${version} knows`,
  };
  const settings = installFiles(paths, wanted, options, say);
  if (!options.dryRun) new ClaudeFolders(env).add(paths.claude);
  installMod(paths, env, { ...options, version }, say);
  if (parseObject(settings)?.disableAllHooks === true)
    say('These settings have "disableAllHooks": true, so no hook runs until you take that out.');
}

export function uninstall(env: Environment, { dryRun }: InstallOptions, say: Say): void {
  const paths = claudePaths(env);
  uninstallFiles(paths, { dryRun }, say);
  if (!dryRun) new ClaudeFolders(env).remove(paths.claude);
  removeMod(paths, env, { dryRun }, say);
}

async function versionToInstallFor(given: string | undefined, env: Environment, say: Say): Promise<string> {
  const version = given === undefined ? await claudeVersion(env) : versionIn(given.replace(/^v/, ''));
  if (version) return version;
  if (given !== undefined) throw new UserError(`--claude-version: expected a version such as 2.1.358, got "${given}"`);
  say(
    `No "claude" on PATH told its version, so ${ASSUMED_VERSION} is assumed. For the other events, put it on PATH and run this again, or pass --claude-version.`,
  );
  return ASSUMED_VERSION;
}
