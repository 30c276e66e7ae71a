// In a folder that it does not trust, Gemini CLI runs a first prompt behind its dialog, with no hooks, and then fails to restart.

import { readFileSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse } from 'jsonc-parser';
import { orAbsent } from '../../lib/files.ts';
import { type JsonObject, objectOf } from '../../lib/json.ts';
import { geminiPaths } from './paths.ts';

const objectIn = (file: string): JsonObject => objectOf(parse(orAbsent(() => readFileSync(file, 'utf8')) ?? ''));
const real = (path: string): string => orAbsent(() => realpathSync(path)) ?? path;

/** As Gemini CLI decides it: by the longest rule that covers the folder. */
export function isTrusted(folder: string, env: Record<string, string>): boolean {
  const { gemini, settingsFile } = geminiPaths(env);
  if (env.GEMINI_CLI_TRUST_WORKSPACE) return env.GEMINI_CLI_TRUST_WORKSPACE === 'true';
  if (objectOf(objectOf(objectIn(settingsFile).security).folderTrust).enabled === false) return true;
  const rules = Object.entries(objectIn(env.GEMINI_CLI_TRUSTED_FOLDERS_PATH ?? join(gemini, 'trustedFolders.json')));
  const covering = rules.filter(([path, level]) =>
    join(real(folder), '/').startsWith(join(real(level === 'TRUST_PARENT' ? dirname(path) : path), '/')),
  );
  const [, level] = covering.sort(([a], [b]) => b.length - a.length)[0] ?? [];
  return level === 'TRUST_FOLDER' || level === 'TRUST_PARENT';
}
