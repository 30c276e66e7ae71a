// The copy of bin/notify.sh that a CLI runs.

import { readFileSync, statSync } from 'node:fs';
import { shippedFile } from '../../config/paths.ts';
import { orAbsent, readIfThere, statOf } from '../../lib/files.ts';
import { shellQuote } from '../../lib/shell.ts';
import type { HookPaths } from './paths.ts';

export const SCRIPT_MODE = 0o755;

const shippedScript = (): string => readFileSync(shippedFile('bin/notify.sh'), 'utf8');

/** The shipped script with this home, and the way to start a server if that is wanted, written into it. */
export function scriptFor(paths: HookPaths, autostart: boolean): string {
  const values: Record<string, string> = {
    home: paths.home,
    ...(paths.otherCli && { other_cli: paths.otherCli }),
    ...(autostart && { autostart_node: process.execPath, autostart_launcher: shippedFile('bin/autostart.js') }),
  };
  return shippedScript().replace(/^(\w+)=$/gm, (line, name: string) => {
    const value = values[name];
    return value === undefined ? line : `${name}=${shellQuote(value)}`;
  });
}

interface InstalledScript {
  text: string;
  executable: boolean;
  autostart: boolean;
}

export function installedScript(paths: HookPaths): InstalledScript | undefined {
  const text = readIfThere(paths.installedScript)?.toString();
  if (text === undefined) return undefined;
  const executable = (statSync(paths.installedScript).mode & 0o100) !== 0;
  return { text, executable, autostart: /^autostart_node=./m.test(text) };
}

/** A plain copy, as an install by hand makes, counts too. */
export const isCurrent = (paths: HookPaths, { text, autostart }: InstalledScript): boolean =>
  text === scriptFor(paths, autostart) || (!paths.otherCli && text === shippedScript());

/** Whether the script in this CLI's folder was installed for this home. */
export const reportsTo = (paths: HookPaths): boolean =>
  statOf(paths.installedScript)?.isFile() === true &&
  orAbsent(() => installedScript(paths))?.text.includes(`\nhome=${shellQuote(paths.home)}\n`) === true;
