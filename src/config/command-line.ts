import { realpathSync } from 'node:fs';
import { basename } from 'node:path';
import { findOnPath } from '../lib/executable.ts';
import { shellWord } from '../lib/shell.ts';
import { type Environment, shippedFile } from './paths.ts';

const OWN_SCRIPT = shippedFile('bin/headspace.js');
let searched: { path: string | undefined; isOurs: boolean } | undefined;

/** A command of ours as this user runs it: from the PATH, through npx or npm, or from a checkout. */
export function commandLine(name: string, env: Environment = process.env, script = process.argv[1] ?? ''): string {
  if (env.npm_lifecycle_event === 'start' || env.npm_lifecycle_event === 'install-hooks')
    return { serve: 'npm start', 'install-hooks': 'npm run install-hooks' }[name] ?? `node bin/headspace.js ${name}`;
  if (basename(script) === 'headspace' && env.npm_command === 'exec') return `npx headspace ${name}`;

  // Any other script is a program that has Headspace inside it, and says nothing of how its user runs ours.
  const isRunDirectly = /^(headspace(\.js)?|install-hooks\.ts)$/.test(basename(script));
  return isRunDirectly && !isOnPath(env.PATH) ? `node ${shellWord(OWN_SCRIPT)} ${name}` : `headspace ${name}`;
}

/** Every page names a command, so the disk is searched only once. */
function isOnPath(path: string | undefined): boolean {
  if (searched?.path !== path || !searched) {
    const found = findOnPath('headspace', path);
    searched = { path, isOurs: found !== undefined && realpathSync(found) === OWN_SCRIPT };
  }
  return searched.isOurs;
}
