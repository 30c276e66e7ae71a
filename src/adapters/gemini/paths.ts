import { homedir } from 'node:os';
import { join } from 'node:path';
import { type Environment, pathsFor } from '../../config/paths.ts';
import type { HookPaths } from '../hook-files/paths.ts';

export const GEMINI = 'gemini';

export type GeminiPaths = HookPaths & Record<'gemini' | 'projects', string>;

export function geminiPaths(env: Environment): GeminiPaths {
  const gemini = join(env.GEMINI_CLI_HOME || env.HOME || homedir(), '.gemini');
  return {
    ...pathsFor(env),
    gemini,
    projects: join(gemini, 'tmp'),
    settingsFile: join(gemini, 'settings.json'),
    installedScript: join(gemini, 'hooks', 'notify-headspace.sh'),
    allowsComments: true,
    otherCli: GEMINI,
  };
}
