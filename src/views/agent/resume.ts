import { resumeDirectory } from '../../state/directory.ts';
import type { Session } from '../../state/session.ts';

// No quoting protects a terminal from a pasted control character, or a reader from reordered text.
const PASTABLE_PATH = /^\/[^\p{Cc}\p{Bidi_Control}]*$/u;

/** A line for sh, bash, zsh or fish. It leaves out a directory that cannot be written safely. */
export function resumeCommand(session: Session): string | null {
  // Any program can report through the SDK or a pipe. Only Claude Code names a transcript.
  if (session.roads.includes('sdk') && !session.attributes.transcriptPath) return null;
  const directory = resumeDirectory(session);
  const resume = `claude --resume ${quoted(session.id)}`;
  return directory && PASTABLE_PATH.test(directory) ? `cd ${quoted(directory)} && ${resume}` : resume;
}

/** Fish reads a backslash between single quotes too, so that goes outside them, as the quote itself does. */
const quoted = (word: string): string =>
  /^[\w./:@-]+$/.test(word) ? word : `'${word.replace(/['\\]/g, (character) => `'\\${character}'`)}'`;
