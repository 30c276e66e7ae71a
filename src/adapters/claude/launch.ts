// How Claude Code is started on a conversation that it has had.

import { basename, dirname, join } from 'node:path';
import { HttpError } from '../../lib/errors.ts';
import { findOnPath, isExecutable } from '../../lib/executable.ts';
import type { Origin } from '../../lib/processes.ts';
import { shellWord } from '../../lib/shell.ts';
import type { SessionState } from '../../state/working-state.ts';
import type { Launch } from '../adapter.ts';

// No quoting protects a terminal from a pasted control character, or a reader from reordered text.
const PASTABLE_PATH = /^\/[^\p{Cc}\p{Bidi_Control}]*$/u;

export const launch: Launch = {
  restart(session, transcript, origin) {
    const { transcriptPath, version } = session.attributes;
    // Claude Code has told us where it keeps this session, by a hook or the registry, and nothing is there.
    const isUnwritten = !transcript && (transcriptPath ?? version) !== undefined;
    if (isUnwritten && session.firstPrompt)
      throw new HttpError(409, "This session's transcript is missing, so it could not be resumed.");
    // Before its first prompt a session has nothing to resume, and so it begins again under its id.
    const command = [programOf(origin), isUnwritten ? '--session-id' : '--resume', session.id];
    return { command, directory: resumeDirectory(session, transcript, origin.env.PWD) };
  },

  resumeFrom(session) {
    const { transcriptPath } = session.attributes;
    // Any program can report through the SDK or a pipe. Only Claude Code names a transcript.
    if (session.channels.includes('sdk') && !transcriptPath) return null;
    return { directory: resumeDirectory(session, transcriptPath) ?? null };
  },

  resumeLine(sessionId, directory) {
    const resume = `claude --resume ${shellWord(sessionId)}`;
    return directory && PASTABLE_PATH.test(directory) ? `cd ${shellWord(directory)} && ${resume}` : resume;
  },
};

/**
 * Where `claude --resume` finds a session. Claude Code files its transcript under the directory that it began in,
 * or the worktree that it has moved to, whatever `cd` has done since.
 */
function resumeDirectory({ root, attributes }: SessionState, transcript = '', another?: string): string | undefined {
  const known = [root, attributes.cwd, another].filter((directory) => typeof directory === 'string');
  const filedUnder = basename(dirname(transcript));
  return known.find((directory) => directory.replace(/[^A-Za-z0-9]/g, '-') === filedUnder) ?? known[0];
}

/** The PATH comes first, so that a reload picks up an update. A shell alias, as for a local install, is not on it. */
function programOf({ program, env }: Origin): string {
  const others = [program, join(env.HOME ?? '', '.claude/local/claude')];
  const found =
    findOnPath('claude', env.PATH) ?? others.find((file) => basename(file).startsWith('claude') && isExecutable(file));
  if (!found) throw new HttpError(409, "claude is not on this session's PATH, so it could not be started again.");
  return found;
}
