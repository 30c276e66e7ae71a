// The copy of mod/register.js that Claude Code loads.

import { readFileSync, rmdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { commandLine } from '../../../config/command-line.ts';
import { type Environment, pathsFor, shippedFile } from '../../../config/paths.ts';
import { messageOf } from '../../../lib/errors.ts';
import { namesIn, orAbsent, statOf, writeAtomically } from '../../../lib/files.ts';
import { parseObject } from '../../../lib/json.ts';
import { LONGEST_SOCKET_PATH } from '../../../lib/socket-path.ts';
import { versionAtLeast } from '../../../lib/text.ts';
import type { InstallOptions } from '../../adapter.ts';
import { type Finding, ok, warning } from '../../finding.ts';
import { FIRST_WITH_MODS } from '../attributes.ts';
import type { ClaudePaths } from '../paths.ts';

type Say = (line: string) => void;

const MANIFEST = '.claude-plugin/plugin.json';
const DESCRIPTION = "Lets Headspace's dashboard prompt and interrupt this session, and read its usage.";

function filesFor({ home }: ClaudePaths, env: Environment): Map<string, string> {
  // Left unnamed, the usual home is right on every machine that shares this folder.
  const named = home === pathsFor({ HOME: env.HOME }).home ? "''" : JSON.stringify(home);
  const code = readFileSync(shippedFile('src/adapters/claude/mod/register.js'), 'utf8');
  return new Map([
    ['hooks/register.js', code.replace("const HOME = '';", () => `const HOME = ${named};`)],
    ['hooks/hooks.json', '{ "modules": ["./register.js"] }\n'],
    [MANIFEST, `${JSON.stringify({ name: 'headspace', description: DESCRIPTION }, null, 2)}\n`],
  ]);
}

const textIn = ({ mod }: ClaudePaths, name: string): string | undefined =>
  orAbsent(() => readFileSync(join(mod, name), 'utf8'));

const isInstalled = (paths: ClaudePaths): boolean =>
  parseObject(textIn(paths, MANIFEST) ?? '')?.description === DESCRIPTION ||
  textIn(paths, 'hooks/register.js')?.startsWith("// Headspace's mod.") === true;

const isForeign = (paths: ClaudePaths): boolean => namesIn(paths.mod).length > 0 && !isInstalled(paths);

const outdatedFiles = (paths: ClaudePaths, env: Environment): [string, string][] =>
  [...filesFor(paths, env)].filter(([name, text]) => textIn(paths, name) !== text);

/** The hooks work without the mod, so a failure here is only reported. */
export function installMod(paths: ClaudePaths, env: Environment, options: InstallOptions, say: Say): void {
  const { version = '0.0.0', mod = true, dryRun } = options;
  if (!mod || !versionAtLeast(version, FIRST_WITH_MODS)) {
    if (mod) say(`Claude Code has mods from ${FIRST_WITH_MODS} on. Until then, sessions are steered only in tmux.`);
    else removeMod(paths, env, options, say);
    return;
  }
  if (isForeign(paths)) {
    say(`${paths.mod} is not Headspace's, so the mod was not installed. Rename that folder and run this again.`);
    return;
  }
  const outdated = outdatedFiles(paths, env);
  try {
    if (!dryRun) for (const [name, text] of outdated) writeAtomically(join(paths.mod, name), text, 0o644);
    say(
      outdated.length === 0
        ? `The mod in ${paths.mod} is up to date.`
        : `${dryRun ? 'Would write' : 'Wrote'} a mod to ${paths.mod}. With it, the dashboard can prompt and interrupt sessions that start from now on, in any terminal.`,
    );
  } catch (error) {
    say(`Cannot install the mod: ${messageOf(error)}. Without it, sessions are steered only in tmux.`);
  }
}

/** A file that the user has put beside ours stays, and so does its folder. */
export function removeMod(paths: ClaudePaths, env: Environment, { dryRun }: InstallOptions, say: Say): void {
  if (!isInstalled(paths)) return;
  say(`${dryRun ? 'Would remove' : 'Removed'} the mod in ${paths.mod}.`);
  if (dryRun) return;
  const files = [...filesFor(paths, env).keys()].map((name) => join(paths.mod, name));
  // Claude Code writes the types of its API there.
  for (const path of [...files, join(paths.mod, '.claude-plugin/types')])
    rmSync(path, { force: true, recursive: true });
  for (const folder of new Set([...files.map(dirname), paths.mod, dirname(paths.mod)]))
    if (statOf(folder) && namesIn(folder).length === 0) orAbsent(() => rmdirSync(folder));
}

export function checkMod(paths: ClaudePaths, env: Environment, { version, mod }: InstallOptions): Finding[] {
  const install = `Run "${commandLine('install-hooks')}".`;
  const loss = 'so sessions are steered only in tmux';
  if (!mod) return isInstalled(paths) ? [warning('The mod is installed, though hooks.mod is off', install)] : [];
  if (!isInstalled(paths) && !versionAtLeast(version ?? '0.0.0', FIRST_WITH_MODS)) return [];
  if (isForeign(paths)) return [warning(`${paths.mod} is not Headspace's mod, ${loss}`, `Rename it. ${install}`)];
  if (!isInstalled(paths)) return [warning(`There is no mod in ${paths.mod}, ${loss}`, install)];
  if (outdatedFiles(paths, env).length > 0)
    return [warning(`The mod in ${paths.mod} is outdated, changed or for another home`, install)];
  if (Buffer.byteLength(paths.socket) > LONGEST_SOCKET_PATH)
    return [
      warning(
        `The path of ${paths.socket} is too long for the mod, ${loss}`,
        `Set HEADSPACE_HOME to a shorter one. ${install}`,
      ),
    ];
  return [ok(`The mod in ${paths.mod} is up to date`)];
}
