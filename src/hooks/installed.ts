import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import type { Paths } from '../paths.ts';

/** Whether Claude Code's settings name our script. */
export function hooksInstalled(paths: Paths): boolean {
  try {
    return readFileSync(paths.claudeSettings, 'utf8').includes(basename(paths.installedScript));
  } catch {
    return false;
  }
}
