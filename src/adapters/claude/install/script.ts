// The copy of bin/notify.sh that Claude Code runs.

import { readFileSync, statSync } from 'node:fs';
import { shippedFile } from '../../../config/paths.ts';
import { orAbsent, readIfThere, statOf } from '../../../lib/files.ts';
import { shellQuote } from '../../../lib/shell.ts';
import type { ClaudePaths } from '../paths.ts';

export const SCRIPT_MODE = 0o755;

const shippedScript = (): string => readFileSync(shippedFile('bin/notify.sh'), 'utf8');

/** The shipped script with this home, and the way to start a server if that is wanted, written into it. */
export function scriptFor(paths: ClaudePaths, autostart: boolean): string {
  const values: Record<string, string> = {
    home: paths.home,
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

export function installedScript(paths: ClaudePaths): InstalledScript | undefined {
  const text = readIfThere(paths.installedScript)?.toString();
  if (text === undefined) return undefined;
  const executable = (statSync(paths.installedScript).mode & 0o100) !== 0;
  return { text, executable, autostart: /^autostart_node=./m.test(text) };
}

/** A plain copy, as an install by hand makes, counts too. */
export const isCurrent = (paths: ClaudePaths, { text, autostart }: InstalledScript): boolean =>
  text === scriptFor(paths, autostart) || text === shippedScript();

/** Whether the script in this Claude folder was installed for this home. */
export const reportsTo = (paths: ClaudePaths): boolean =>
  statOf(paths.installedScript)?.isFile() === true &&
  orAbsent(() => installedScript(paths))?.text.includes(`\nhome=${shellQuote(paths.home)}\n`) === true;
