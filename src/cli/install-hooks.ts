import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { CATALOGUE } from '../catalogue.ts';
import { loadConfig } from '../config/load.ts';
import { messageOf, UserError } from '../errors.ts';
import { claudeVersion, versionIn } from '../install/claude-version.ts';
import { writeAtomically } from '../install/files.ts';
import { ASSUMED_VERSION, handlersFor, shellQuote } from '../install/handlers.ts';
import { installedScript, SCRIPT_MODE, scriptFor } from '../install/script.ts';
import { backupOf, type Content, readSettings, settingsWithoutUs, writeSettings } from '../install/settings-file.ts';
import { ourHandlersIn, withHandlers } from '../install/settings-text.ts';
import { parseObject } from '../json.ts';
import { type Environment, type Paths, pathsFor } from '../paths.ts';

export interface InstallOptions {
  dryRun?: boolean;
  claudeVersion?: string;
  autostart?: boolean;
}

type Say = (line: string) => void;

export async function installHooks(
  options: InstallOptions,
  env: Environment = process.env,
  say: Say = console.log,
): Promise<void> {
  const { dryRun = false, autostart = false } = options;
  const paths = pathsFor(env);
  const version = await versionToInstallFor(options.claudeVersion, env, say);
  const handlers = handlersFor(shellQuote(paths.installedScript), version);
  const before = readSettingsToEdit(paths);
  const after = withHandlers(before ?? '', handlers);
  const hadAutostart = installScript(paths, { dryRun, autostart }, say);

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
  if (parseObject(after)?.disableAllHooks === true)
    say('These settings have "disableAllHooks": true, so no hook runs until you take that out.');
  if (autostart) say('Autostart is on: a new session starts the server if none runs. "headspace stop" ends it.');
  else if (hadAutostart) say('Autostart is now off. Run install-hooks with --autostart to keep it.');
  sayWhatIsOn(paths, env, say);
  say(dryRun ? 'This was a dry run: nothing was written.' : 'Running sessions pick the hooks up by themselves.');
}

export function uninstallHooks(
  { dryRun }: InstallOptions,
  env: Environment = process.env,
  say: Say = console.log,
): void {
  const paths = pathsFor(env);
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
  if (existsSync(paths.installedScript)) {
    if (!dryRun) rmSync(paths.installedScript);
    say(`${dryRun ? 'Would remove' : 'Removed'} ${paths.installedScript}.`);
  }
  if (existsSync(paths.home)) say(`Your history stays in ${paths.home}.`);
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

function readSettingsToEdit(paths: Paths): Content {
  try {
    return readSettings(paths);
  } catch (error) {
    throw new UserError(`${messageOf(error)}\nNothing was changed. Mend the file and run this again.`);
  }
}

/** Tells whether the script that was there had autostart. */
function installScript(
  paths: Paths,
  { dryRun, autostart }: Required<Omit<InstallOptions, 'claudeVersion'>>,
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

function save(paths: Paths, change: Parameters<typeof writeSettings>[1], command: string): void {
  try {
    writeSettings(paths, change);
  } catch (error) {
    throw new UserError(
      `Cannot write ${paths.claudeSettings}: ${messageOf(error)}. It was not changed.\nMake it writable and run this again, or make the change by hand: "headspace ${command} --dry-run" prints it.`,
    );
  }
}

function diffOf({ claudeSettings: file }: Paths, before: Content, after: Content): string {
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

/** These features speak to the user or to Claude, so nobody should find out about them by surprise. */
function sayWhatIsOn(paths: Paths, env: Environment, say: Say): void {
  try {
    const { hooks, context } = loadConfig(paths, env);
    const state = (on: boolean): string => (on ? 'on' : 'off');
    say(`
Holding is ${state(hooks.hold_requests)} (hooks.hold_requests): a permission request can be answered from the dashboard, and in the terminal as before.
The context guardian is ${state(context.guardian)} (context.guardian): the terminal warns you as the context window fills.
The brief is ${state(context.brief)} (context.brief): after a compaction, Claude is reminded of your instructions.
Each is a switch in ${paths.config}.
`);
  } catch (error) {
    say(`The server will not start until this is mended: ${messageOf(error)}`);
  }
}
