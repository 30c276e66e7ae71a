import { basename, dirname } from 'node:path';
import type { Session } from './session.ts';

/**
 * Where `claude --resume` finds a session. Claude Code files its transcript under the directory that it began in,
 * or the worktree that it has moved to, whatever `cd` has done since.
 */
export function resumeDirectory({ root, attributes }: Session, another?: string): string | undefined {
  const known = [root, attributes.cwd, another].filter((directory) => typeof directory === 'string');
  const filedUnder = basename(dirname(attributes.transcriptPath ?? ''));
  return known.find((directory) => directory.replace(/[^A-Za-z0-9]/g, '-') === filedUnder) ?? known[0];
}
