// What the CLIs that run in a terminal have in common when they are started.

import { basename } from 'node:path';
import { HttpError } from '../lib/errors.ts';
import { findOnPath } from '../lib/executable.ts';
import type { Origin } from '../lib/processes.ts';
import { shellWord } from '../lib/shell.ts';
import type { LaunchRecord } from '../state/notes.ts';
import type { SessionState } from '../state/working-state.ts';
import type { Surroundings } from './adapter.ts';

// No quoting protects a terminal from a pasted control character, or a reader from reordered text.
export const PASTABLE_PATH = /^\/[^\p{Cc}\p{Bidi_Control}]*$/u;

export const NOT_SEEN = 'Headspace did not see its last start, so it now runs without any flags that it had.';

export const lineIn = (directory: string | null, command: string): string =>
  directory && PASTABLE_PATH.test(directory) ? `cd ${shellWord(directory)} && ${command}` : command;

/** A single word could be taken for a subcommand, such as `update`, even after `--`. */
export const promptWords = (prompt: string | undefined): string[] =>
  prompt ? ['--', /^[a-z-]+$/.test(prompt) ? `${prompt} ` : prompt] : [];

/** Throws a 409 unless the program is there, and tmux to run it in. */
export function programInTerminal(name: string, { env, hasTerminal }: Surroundings): string {
  const program = findOnPath(name, env.PATH);
  if (!program) throw new HttpError(409, `${name} is not on your login shell's PATH, so it could not be started.`);
  if (!hasTerminal) throw new HttpError(409, `${name} needs a terminal, and tmux is not on Headspace's PATH.`);
  return program;
}

/** The folder in which a session is taken up again. Throws a 409 if it cannot be. */
export function resumeFolder({ attributes }: SessionState, transcript: string | undefined): string {
  if (!transcript) throw new HttpError(409, "This session's transcript is not there, so it cannot be resumed.");
  if (!attributes.trustedCwd) throw new HttpError(409, 'It is not known in which folder this session ran.');
  return attributes.trustedCwd;
}

/** Keeps the flags that `kept` names, each with the number of its values. Nothing else is repeated by a resume. */
export function recordOf(
  { args, directory, isSplitAtSpaces }: Origin,
  kept: Map<string, 0 | 1>,
): Omit<LaunchRecord, 'process'> {
  const words = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
  const flags = words.flatMap((word, at) => {
    const [name = '', attached] = word.split(/=(.*)/s, 2);
    const count = kept.get(name);
    return count === undefined ? [] : [attached === undefined ? words.slice(at, at + 1 + count) : [word]];
  });
  // A prompt that mentions a flag would look like one that was given.
  const isUnsure = isSplitAtSpaces && flags.length > 0;
  return {
    program: basename(args[0] ?? ''),
    flags: isUnsure ? { unreadable: 'this system does not tell its flags from its first prompt' } : flags,
    folders: directory ? [directory] : [],
    env: {},
  };
}

/** The flags of a session's last start, if that was seen. */
export function recordedFlags({ notes: { launch }, attributes }: SessionState): string[] | undefined {
  return Array.isArray(launch?.flags) && launch.process.pid === attributes.process?.pid
    ? launch.flags.flat()
    : undefined;
}
