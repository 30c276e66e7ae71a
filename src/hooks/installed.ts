import { readFileSync } from 'node:fs';
import { ourHandlersIn } from '../install/settings-text.ts';
import type { Paths } from '../paths.ts';

/** Whether Claude Code's settings can be read, and have a handler of ours. */
export function hooksInstalled(paths: Paths): boolean {
  try {
    return ourHandlersIn(readFileSync(paths.claudeSettings, 'utf8')).length > 0;
  } catch {
    return false;
  }
}
