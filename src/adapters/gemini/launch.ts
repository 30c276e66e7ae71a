import { basename, dirname } from 'node:path';
import { commandLine } from '../../config/command-line.ts';
import { HttpError } from '../../lib/errors.ts';
import { shellWord } from '../../lib/shell.ts';
import type { Launch, Surroundings } from '../adapter.ts';
import { lineIn, NOT_SEEN, programInTerminal, recordedFlags, recordOf, resumeFolder } from '../launching.ts';
import { typeable } from '../prompt-text.ts';
import { isTrusted } from './trust.ts';

const KEPT_FLAGS = new Map<string, 0 | 1>([
  ...['--sandbox', '-s', '--yolo', '-y', '--screen-reader', '--skip-trust'].map((name) => [name, 0] as const),
  ...['--model', '-m', '--approval-mode', '--policy', '--admin-policy', '--extensions', '-e'].map(
    (name) => [name, 1] as const,
  ),
  ...['--allowed-tools', '--allowed-mcp-server-names', '--include-directories'].map((name) => [name, 1] as const),
]);

const promptWords = (prompt: string | undefined): string[] =>
  prompt ? [`--prompt-interactive=${typeable(prompt)}`] : [];

export function launchWith(hasHooks: () => boolean): Launch {
  function program(around: Surroundings, folder: string): string {
    const found = programInTerminal('gemini', around);
    if (!isTrusted(folder, around.env))
      throw new HttpError(
        409,
        `Gemini CLI does not trust ${folder}, so it cannot be followed there. Run gemini there once and trust it; for a new worktree, run it in ${dirname(folder)}.`,
      );
    if (hasHooks()) return found;
    throw new HttpError(
      409,
      `Gemini CLI cannot be followed without hooks. Run "${commandLine('install-hooks --cli gemini')}".`,
    );
  }

  return {
    modes: [
      { name: 'default', label: 'Ask before acting' },
      { name: 'plan', label: 'Plan first' },
      { name: 'auto_edit', label: 'Accept edits' },
      { name: 'yolo', label: 'Skip permissions', skipsPermissions: true },
    ],
    models: ['auto', 'pro', 'flash'],
    // A resume writes an empty transcript for a moment. Another start that sees it deletes the real one too.
    startsAlone: true,
    resumesWithoutPrompt: true,

    start({ cwd, prompt, sessionId, model, permission_mode: mode }, around) {
      const flags = ['--session-id', sessionId, '--approval-mode', mode, ...(model ? ['--model', model] : [])];
      return { command: [program(around, cwd), ...flags, ...promptWords(prompt)], directory: cwd, detaches: false };
    },

    resume(session, { transcript }, around) {
      const [directory, flags] = [resumeFolder(session, transcript), recordedFlags(session)];
      const command = [program(around, directory), '--resume', session.id, ...(flags ?? [])];
      return { command, directory, detaches: false, caveat: flags ? undefined : NOT_SEEN };
    },

    isResuming: (args, id) =>
      basename(args[0] ?? '') !== 'tmux' && args.some((word) => word === id || word === `--resume=${id}`),

    questionOn(screen) {
      if (/Do you trust (the files in )?this folder/.test(screen))
        return 'Gemini CLI asks whether you trust this folder.';
      return /How would you like to authenticate/.test(screen) ? 'Gemini CLI asks you to sign in.' : undefined;
    },

    record: (origin) => recordOf(origin, KEPT_FLAGS),
    resumeFrom: ({ attributes }) => ({ directory: attributes.trustedCwd ?? null }),
    resumeLine: (id, { directory }) => lineIn(directory, `gemini --resume ${shellWord(id)}`),
  };
}
