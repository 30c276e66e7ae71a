import { basename, join, resolve } from 'node:path';
import { HttpError } from '../../lib/errors.ts';
import { findOnPath, isExecutable } from '../../lib/executable.ts';
import { shellWord } from '../../lib/shell.ts';
import { inTurn } from '../../state/activity.ts';
import { isSameProcess } from '../../state/lifecycle.ts';
import type { LaunchRecord } from '../../state/notes.ts';
import type { Launch } from '../adapter.ts';
import { lineIn, PASTABLE_PATH, promptWords } from '../launching.ts';
import { FORBIDDING, flagsIn, HEADLESS_LIMITS, WITHOUT_TERMINAL_ONLY, wordsOf } from './flags.ts';
import { jobOf, startedJob } from './jobs.ts';
import { ERASED, inMode, keptFlags } from './kept-flags.ts';
import { cliFolderOf, filedDirectory, resumeDirectory } from './resume-folders.ts';
import { shownMode } from './steer/input-box.ts';
import { screenWithBox } from './steer/typing.ts';
import { modeAtExit } from './transcripts/exit-mode.ts';

const INTERPRETER = /^(node|nodejs|bun|sh|bash|dash)$/;

const NOT_SEEN =
  'Headspace did not see its last start, so it now runs without any flags that it had, such as --disallowedTools.';
const LOOSE_MODES: unknown[] = ['acceptEdits', 'auto', 'bypassPermissions'];

export const launch: Launch = {
  modes: [
    { name: 'default', label: 'Ask before acting' },
    { name: 'plan', label: 'Plan first' },
    { name: 'acceptEdits', label: 'Accept edits' },
    { name: 'auto', label: 'Auto mode' },
    { name: 'dontAsk', label: 'Deny what is not allowed' },
    { name: 'bypassPermissions', label: 'Skip permissions', skipsPermissions: true },
  ],
  models: ['opus', 'sonnet', 'haiku'],

  start({ cwd, prompt, sessionId, model, permission_mode: mode }, { env, hasTerminal }) {
    const flags = [...(hasTerminal ? ['--session-id', sessionId] : ['--bg']), '--permission-mode', mode];
    const command = [programOf(undefined, env), ...flags, ...(model ? ['--model', model] : []), ...promptWords(prompt)];
    return { command, directory: cwd, detaches: !hasTerminal };
  },

  resume(session, { transcript, prompt }, { env, hasTerminal }) {
    if (!transcript) throw new HttpError(409, "This session's transcript is not there, so it cannot be resumed.");
    const record = session.notes.launch;
    const directory = filedDirectory(session, transcript, record?.folders) ?? record?.folders[0];
    if (!directory) throw new HttpError(409, 'It is not known in which folder this session ran.');
    // A job keeps its own flags, and given any it starts a copy of the conversation.
    const job = session.attributes.detached === false ? undefined : jobOf(session, transcript);
    const isJob = job !== undefined;
    if (job?.hasMovedOn)
      throw new HttpError(
        409,
        "This conversation's background job has moved on to another, which would get the prompt. Resume this one in a terminal, with its flags.",
      );
    // Without a record of its last run, nothing vouches for a looser mode or for a flag that allows something.
    const isRecorded = isSameProcess(record?.process, session.attributes.process);
    const known = modeAtExit(transcript) ?? session.attributes.permissionMode;
    const mode = isRecorded || known === 'plan' ? known : 'default';
    const recorded = record && !isJob ? keptFlags(session, record, directory, false) : [];
    const kept = recorded.filter(
      ([name = '']) => !WITHOUT_TERMINAL_ONLY.has(name) && (isRecorded || FORBIDDING.has(name)),
    );
    const flags = isJob ? [] : inMode(kept, mode).flatMap(wordsOf);
    const lost = recorded.flatMap(([name = '']) => (HEADLESS_LIMITS.has(name) ? name : []));
    const caveats = [
      !isRecorded && !isJob && NOT_SEEN,
      lost.length > 0 && `In a terminal it runs without ${lost.join(' and ')}.`,
    ];
    const detaches = isJob || !hasTerminal;
    const program = programOf(isJob ? undefined : record, env);
    // By any other id than its first, a job may not be found, and a new one starts without its flags.
    const id = job?.firstSessionId ?? session.id;
    const command = [program, ...(detaches ? ['--bg'] : []), '--resume', id, ...flags, ...promptWords(prompt)];
    const caveat = caveats.filter(Boolean).join(' ') || undefined;
    return {
      command,
      directory,
      detaches,
      job: job?.id,
      caveat,
      env: { CLAUDE_CONFIG_DIR: cliFolderOf(session, transcript, env.HOME) },
    };
  },

  // A tmux server keeps the command line of the client that started it.
  isResuming: ([program = '', ...words], id) =>
    basename(program) !== 'tmux' &&
    !words.includes('--fork-session') &&
    words.some((word, at) => word === `--resume=${id}` || (['--resume', '-r'].includes(word) && words[at + 1] === id)),

  questionOn: (screen) =>
    /trust (this folder|the files in this folder)/i.test(screen)
      ? 'Claude Code asks whether you trust this folder.'
      : undefined,

  supervisor: {
    started: startedJob,
    stop: (session, { env }, job = jobOf(session)?.id ?? session.id.slice(0, 8)) => ({
      command: [programOf(undefined, env), 'stop', job],
      directory: '/',
      detaches: true,
      env: { CLAUDE_CONFIG_DIR: cliFolderOf(session, session.attributes.transcriptPath, env.HOME) },
    }),
    wasStopped: (session) => jobOf(session)?.isStopped === true,
  },
  record({ args, isSplitAtSpaces, directory, env }) {
    const start = INTERPRETER.test(basename(args[0] ?? ''))
      ? args.findIndex((word, index) => index > 0 && !word.startsWith('-'))
      : 0;
    // Versions that run on Node write their name over the command line. On Linux that leaves its length in empty words.
    const isOverwritten = args.length > 2 && args.slice(1).every((word) => word === '');
    const flags = flagsIn(args.slice(start + 1), isSplitAtSpaces);
    return {
      program: args[start] ?? '',
      flags: isOverwritten || start < 0 ? { unreadable: ERASED } : flags,
      mayBeErased: isSplitAtSpaces && args.length === 1,
      folders: [directory, env.PWD].filter((folder) => folder !== undefined),
      env: Object.fromEntries(Object.entries(env).filter(([name]) => name === 'CLAUDE_CONFIG_DIR')),
    };
  },

  capture: screenWithBox,

  restart(session, record, { transcript, env, screen }) {
    const { transcriptPath, version } = session.attributes;
    // Claude Code has told us where it keeps this session, by a hook or the registry, and nothing is there.
    const isUnwritten = !transcript && (transcriptPath ?? version) !== undefined;
    if (isUnwritten && session.firstPrompt)
      throw new HttpError(409, "This session's transcript is missing, so it could not be resumed.");
    // Before its first prompt a session has nothing to resume, and so it begins again under its id.
    const conversation = [isUnwritten ? '--session-id' : '--resume', session.id];
    const directory = resumeDirectory(session, transcript, env.PWD);
    const kept = keptFlags(session, record, directory, isUnwritten);
    const mode = shownMode(screen) ?? session.attributes.permissionMode;
    // No hook reports Shift+Tab, so the mode of the last one may be looser than the present one.
    if (!shownMode(screen) && !inTurn(session) && session.status.state !== 'waiting' && LOOSE_MODES.includes(mode))
      throw new HttpError(
        409,
        "This session's permission mode cannot be read off its screen. Close what is open there, and try again.",
      );
    return { command: [programOf(record, env), ...conversation, ...inMode(kept, mode).flatMap(wordsOf)], directory };
  },

  resumeFrom(session) {
    const { transcriptPath } = session.attributes;
    // Any program can report through the SDK or a pipe. Only Claude Code names a transcript.
    if (session.channels.includes('sdk') && !transcriptPath) return null;
    const cli_folder = cliFolderOf(session, transcriptPath);
    return { directory: resumeDirectory(session, transcriptPath) ?? null, cli_folder };
  },

  resumeLine(sessionId, { directory, cli_folder: folder }) {
    const variable = folder && PASTABLE_PATH.test(folder) ? `CLAUDE_CONFIG_DIR=${shellWord(folder)} ` : '';
    return lineIn(directory, `${variable}claude --resume ${shellWord(sessionId)}`);
  },
};

/** A name is looked up again, so that a reload picks up an update. A shell alias, as for a local install, is not on the PATH. */
function programOf(record: LaunchRecord | undefined, env: Record<string, string>): string {
  const { program = 'claude', folders = [] } = record ?? {};
  const own = program.includes('/')
    ? folders.map((folder) => resolve(folder, program))
    : [findOnPath(program, env.PATH)];
  const others = [findOnPath('claude', env.PATH), join(env.HOME ?? '', '.claude/local/claude')];
  const found = [...own, ...others].find((file) => file !== undefined && isExecutable(file));
  if (!found)
    throw new HttpError(
      409,
      `claude is not on ${record ? "this session's" : "your login shell's"} PATH, so it could not be started.`,
    );
  return found;
}
