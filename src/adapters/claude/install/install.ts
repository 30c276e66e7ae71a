import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { commandLine } from '../../../config/command-line.ts';
import type { Environment } from '../../../config/paths.ts';
import { messageOf, UserError } from '../../../lib/errors.ts';
import { writeAtomically } from '../../../lib/files.ts';
import { parseObject } from '../../../lib/json.ts';
import type { InstallOptions } from '../../adapter.ts';
import { ClaudeFolders } from '../folders.ts';
import { CATALOGUE } from '../hooks/catalogue.ts';
import { type ClaudePaths, claudePaths } from '../paths.ts';
import { claudeVersion, versionIn } from './claude-version.ts';
import { ASSUMED_VERSION, handlersFor, scriptFinder } from './handlers.ts';
import { installMod, removeMod } from './mod.ts';
import { installedScript, SCRIPT_MODE, scriptFor } from './script.ts';
import { backupOf, type Content, readSettings, settingsWithoutUs, writeSettings } from './settings-file.ts';
import { ourHandlersIn, withHandlers } from './settings-text.ts';

type Say = (line: string) => void;

export async function install(env: Environment, options: InstallOptions, say: Say): Promise<void> {
  const { dryRun = false, autostart = false } = options;
  const paths = claudePaths(env);
  const version = await versionToInstallFor(options.version, env, say);
  const before = readSettingsToEdit(paths);
  const handlers = handlersFor(scriptFinder(paths, ourHandlersIn(before ?? '')), version);
  const after = withHandlers(before ?? '', handlers);
  const hadAutostart = installScript(paths, { dryRun, autostart }, say);

  if (!dryRun) new ClaudeFolders(env).add(paths.claude);
  const events = `${handlers.size} of ${CATALOGUE.length} events, those that Claude Code ${version} knows`;
  if (after === before) {
    say(`${paths.claudeSettings} is up to date: ${events}.`);
  } else if (dryRun) {
    say(`Would hook ${events}:\n${diffOf(paths, before, after)}`);
  } else {
    const backup = settingsWithoutUs(paths, before);
    save(paths, { before, after, backup }, 'install-hooks');
    say(`Hooked ${events}, in ${paths.claudeSettings}${changesBetween(before, after)}.`);
    if (backup !== undefined) say(`The file as it is without them is kept as ${backupOf(paths)}.`);
  }
  installMod(paths, env, { ...options, version }, say);
  if (parseObject(after)?.disableAllHooks === true)
    say('These settings have "disableAllHooks": true, so no hook runs until you take that out.');
  if (autostart)
    say(`Autostart is on: a new session starts the server if none runs. "${commandLine('stop')}" ends it.`);
  else if (hadAutostart) say(`Autostart is now off. Run "${commandLine('install-hooks --autostart')}" to keep it.`);
}

export function uninstall(env: Environment, { dryRun }: InstallOptions, say: Say): void {
  const paths = claudePaths(env);
  const before = readSettingsToEdit(paths);
  const after = settingsWithoutUs(paths, before);
  const count = ourHandlersIn(before ?? '').length;
  if (count === 0) {
    say(`${paths.claudeSettings} has no hooks of Headspace's.`);
  } else if (dryRun) {
    say(`Would take out ${count} handlers:\n${diffOf(paths, before, after)}`);
  } else {
    save(paths, { before, after, backup: undefined }, 'uninstall-hooks');
    say(`Took ${count} handlers out of ${paths.claudeSettings}.`);
  }
  if (!dryRun) new ClaudeFolders(env).remove(paths.claude);
  removeMod(paths, env, { dryRun }, say);
  if (existsSync(paths.installedScript)) {
    if (!dryRun) rmSync(paths.installedScript);
    say(`${dryRun ? 'Would remove' : 'Removed'} ${paths.installedScript}.`);
  }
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

function readSettingsToEdit(paths: ClaudePaths): Content {
  try {
    return readSettings(paths);
  } catch (error) {
    throw new UserError(`${messageOf(error)}\nNothing was changed. Fix the file and run this again.`);
  }
}

/** Tells whether the script that was there had autostart. */
function installScript(
  paths: ClaudePaths,
  { dryRun, autostart }: Required<Pick<InstallOptions, 'dryRun' | 'autostart'>>,
  say: Say,
): boolean {
  try {
    const former = installedScript(paths);
    const script = scriptFor(paths, autostart);
    if (!dryRun) mkdirSync(paths.outbox, { recursive: true, mode: 0o700 });
    if (former?.text === script && former.executable) {
      say(`${paths.installedScript} is up to date.`);
    } else {
      if (!dryRun) writeAtomically(paths.installedScript, script, SCRIPT_MODE);
      say(`${dryRun ? 'Would write' : 'Wrote'} ${paths.installedScript}, which reports to ${paths.home}.`);
    }
    return former?.autostart ?? false;
  } catch (error) {
    throw new UserError(`Cannot install the hook script: ${messageOf(error)}.\nThe settings were not changed.`);
  }
}

function save(paths: ClaudePaths, change: Parameters<typeof writeSettings>[1], command: string): void {
  try {
    writeSettings(paths, change);
  } catch (error) {
    throw new UserError(
      `Cannot write ${paths.claudeSettings}: ${messageOf(error)}. It was not changed.\nMake it writable and run this again, or make the change by hand: "${commandLine(command)} --dry-run" prints it.`,
    );
  }
}

function diffOf({ claudeSettings: file }: ClaudePaths, before: Content, after: Content): string {
  return createTwoFilesPatch(file, file, before ?? '', after ?? '', undefined, undefined, {
    context: 3,
    headerOptions: FILE_HEADERS_ONLY,
  });
}

/** For an upgrade, the events that it added, changed and removed. */
function changesBetween(before: Content, after: string): string {
  const byEvent = (text: string): Map<string, string> =>
    new Map(ourHandlersIn(text).map(({ event, handler }) => [event, JSON.stringify(handler)]));
  const [former, now] = [byEvent(before ?? ''), byEvent(after)];
  const changes = Object.entries({
    added: [...now.keys()].filter((event) => !former.has(event)),
    changed: [...now.keys()].filter((event) => former.has(event) && former.get(event) !== now.get(event)),
    removed: [...former.keys()].filter((event) => !now.has(event)),
  }).flatMap(([verb, events]) => (events.length > 0 ? `${verb} ${events.join(', ')}` : []));
  return former.size > 0 && changes.length > 0 ? ` (${changes.join('; ')})` : '';
}
