import { basename, dirname, join } from 'node:path';
import type { SessionState } from '../../state/working-state.ts';
import { folderOfTranscript } from './folders.ts';

// Claude Code cuts a longer name, and adds a hash.
const LONGEST_FILED_NAME = 200;

/** What CLAUDE_CONFIG_DIR must be for a session to be found. Naming the usual folder would move its other files. */
export function cliFolderOf(
  { notes }: SessionState,
  transcript: string | undefined,
  home?: string,
): string | undefined {
  const folder = folderOfTranscript(transcript);
  const isUsual = folder === undefined || (home ? folder === join(home, '.claude') : basename(folder) === '.claude');
  return notes.launch?.env.CLAUDE_CONFIG_DIR ?? (isUsual ? undefined : folder);
}

/**
 * Where `claude --resume` finds a session. Claude Code files its transcript under the directory that it began in,
 * or the worktree that it has moved to, whatever `cd` has done since.
 */
export function filedDirectory(
  { root, attributes }: SessionState,
  transcript: string,
  others: (string | undefined)[] = [],
): string | undefined {
  const filedUnder = basename(dirname(transcript)).slice(0, LONGEST_FILED_NAME);
  const isIt = (directory: string): boolean =>
    directory.replace(/[^A-Za-z0-9]/g, '-').slice(0, LONGEST_FILED_NAME) === filedUnder;
  return [root, attributes.cwd, ...others].filter((directory) => typeof directory === 'string').find(isIt);
}

export const resumeDirectory = (session: SessionState, transcript = '', another?: string): string | undefined =>
  filedDirectory(session, transcript, [another]) ?? session.root ?? session.attributes.cwd ?? another;
