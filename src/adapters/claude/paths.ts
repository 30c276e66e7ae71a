import { join } from 'node:path';
import { type Environment, folderFrom, type Paths, pathsFor } from '../../config/paths.ts';

export type ClaudePaths = ReturnType<typeof claudePaths>;

/** Headspace's own paths, and those in Claude Code's folder. */
export function claudePaths(
  env: Environment,
): Paths & Record<'claude' | 'settingsFile' | 'registry' | 'projects' | 'installedScript' | 'mod', string> {
  const claude = folderFrom(env, 'CLAUDE_CONFIG_DIR', '.claude');
  return {
    ...pathsFor(env),
    claude,
    settingsFile: join(claude, 'settings.json'),
    registry: join(claude, 'sessions'),
    projects: join(claude, 'projects'),
    installedScript: join(claude, 'hooks', 'notify-headspace.sh'),
    mod: join(claude, 'skills', 'headspace'),
  };
}
