// What install-hooks and uninstall-hooks do to any CLI's settings file and script.

import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { commandLine } from '../../config/command-line.ts';
import { messageOf, UserError } from '../../lib/errors.ts';
import { writeAtomically } from '../../lib/files.ts';
import type { InstallOptions } from '../adapter.ts';
import { type Finding, failure, ok } from '../finding.ts';
import type { HookPaths } from './paths.ts';
import { installedScript, isCurrent, SCRIPT_MODE, scriptFor } from './script.ts';
import { backupOf, type Content, readSettings, settingsWithoutUs, writeSettings } from './settings-file.ts';
import { ourHandlersIn, withHandlers } from './settings-text.ts';

export type Say = (line: string) => void;

interface Wanted {
  /** By event, given the settings as they are. */
  handlers(settings: string): Map<string, object>;
  /** The events that so many handlers are for, in words. */
  events(count: number): string;
}

const commandFor = (command: string, { otherCli }: HookPaths): string =>
  commandLine(otherCli ? `${command} --cli ${otherCli}` : command);

/** Gives the settings as they are to be. */
export function installFiles(paths: HookPaths, wanted: Wanted, options: InstallOptions, say: Say): string {
  const { dryRun = false, autostart = false } = options;
  const before = readSettingsToEdit(paths);
  const handlers = wanted.handlers(before ?? '');
  const [after, events] = [withHandlers(before ?? '', handlers), wanted.events(handlers.size)];
  const hadAutostart = installScript(paths, { dryRun, autostart }, say);
  if (after === before) {
    say(`${paths.settingsFile} is up to date: ${events}.`);
  } else if (dryRun) {
    say(`Would hook ${events}:\n${diffOf(paths, before, after)}`);
  } else {
    const backup = settingsWithoutUs(paths, before);
    save(paths, { before, after, backup }, 'install-hooks');
    say(`Hooked ${events}, in ${paths.settingsFile}${changesBetween(before, after)}.`);
    if (backup !== undefined) say(`The file as it is without them is kept as ${backupOf(paths)}.`);
  }
  if (autostart)
    say(`Autostart is on: a new session starts the server if none runs. "${commandLine('stop')}" ends it.`);
  else if (hadAutostart)
    say(`Autostart is now off. Run "${commandFor('install-hooks', paths)} --autostart" to keep it.`);
  return after;
}

export function uninstallFiles(paths: HookPaths, { dryRun }: InstallOptions, say: Say): void {
  const before = readSettingsToEdit(paths);
  const after = settingsWithoutUs(paths, before);
  const count = ourHandlersIn(before ?? '').length;
  if (count === 0) {
    say(`${paths.settingsFile} has no hooks of Headspace's.`);
  } else if (dryRun) {
    say(`Would take out ${count} handlers:\n${diffOf(paths, before, after)}`);
  } else {
    save(paths, { before, after, backup: undefined }, 'uninstall-hooks');
    say(`Took ${count} handlers out of ${paths.settingsFile}.`);
  }
  if (existsSync(paths.installedScript)) {
    if (!dryRun) rmSync(paths.installedScript);
    say(`${dryRun ? 'Would remove' : 'Removed'} ${paths.installedScript}.`);
  }
}

export const reinstall = (paths: HookPaths): string =>
  `Run "${commandFor('install-hooks', paths)}${installedScript(paths)?.autostart ? ' --autostart' : ''}".`;

export function checkScript(paths: HookPaths): Finding {
  const script = installedScript(paths);
  const file = paths.installedScript;
  if (!script) return failure(`${file} is missing`, reinstall(paths));
  if (!script.executable) return failure(`${file} is not executable`, reinstall(paths));
  if (!isCurrent(paths, script))
    return failure(`${file} is from another Headspace, or for another home or Node`, reinstall(paths));
  return ok(`${file} is current${script.autostart ? ', with autostart' : ''}`);
}

function readSettingsToEdit(paths: HookPaths): Content {
  try {
    return readSettings(paths);
  } catch (error) {
    throw new UserError(`${messageOf(error)}\nNothing was changed. Fix the file and run this again.`);
  }
}

/** Tells whether the script that was there had autostart. */
function installScript(
  paths: HookPaths,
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

function save(paths: HookPaths, change: Parameters<typeof writeSettings>[1], command: string): void {
  try {
    writeSettings(paths, change);
  } catch (error) {
    throw new UserError(
      `Cannot write ${paths.settingsFile}: ${messageOf(error)}. It was not changed.\nMake it writable and run this again, or make the change by hand: "${commandFor(command, paths)} --dry-run" prints it.`,
    );
  }
}

function diffOf({ settingsFile: file }: HookPaths, before: Content, after: Content): string {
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
