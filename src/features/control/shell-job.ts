// Restarting a program that a user's shell runs, in that same shell.

import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import type { Clock } from '../../lib/clock.ts';
import { HttpError } from '../../lib/errors.ts';
import { statOf } from '../../lib/files.ts';
import { processes } from '../../lib/processes.ts';
import { shellQuote } from '../../lib/shell.ts';
import { oneLine } from '../../lib/text.ts';
import type { Pane, Place, Respawn } from '../../lib/tmux.ts';
import { waitUntil } from '../../lib/wait.ts';

export interface ShellJob {
  pid: number;
  shell: number;
}

const SHELL = /^-?(sh|ash|bash|dash|zsh|fish|ksh|mksh|csh|tcsh|nu)$/;
const EXIT_MS = 10_000;
const LOOK_EVERY_MS = 100;
// The shell sets these itself.
const NOT_COPIED = /^(_|PWD|OLDPWD|SHLVL|BASHOPTS|SHELLOPTS|E?UID|PPID)$/;

const UNSET_ALL = `for name in $(awk 'BEGIN { for (n in ENVIRON) if (n ~ /^[A-Za-z_][A-Za-z0-9_]*$/ && n != "PWD") print n }'); do command unset "$name" 2>/dev/null; done`;

/** Undefined if the program is the pane's own, or a part of its command. Throws a 409 if what started it is no shell. */
export async function shellJobOf(pid: number, pane: Pane): Promise<ShellJob | undefined> {
  const table = await processes.read();
  const group = table.get(pid)?.group;
  const isPanesOwn = group === table.get(pane.pid)?.group;
  let shell = table.get(pid)?.parent ?? 0;
  for (; table.get(shell) && table.get(shell)?.group === group; shell = table.get(shell)?.parent ?? 0) {
    // A wrapper may confine it, or set up what it needs, and would not be run again.
    const [, flag, line = ''] = await expectShell(shell);
    if (!isPanesOwn || (flag?.endsWith('c') && /[;\n]/.test(line)))
      throw new HttpError(
        409,
        'This session was started by a script, which a reload would end. Restart it in its terminal.',
      );
  }
  // By now `shell` is what would start it again: the user's shell, or the tmux server.
  if (differInNamespace(pid, shell))
    throw new HttpError(409, 'This session runs in a sandbox, which a reload would leave.');
  if (isPanesOwn) return undefined;
  await expectShell(shell);
  if (pane.keysBlocked) throw new HttpError(409, pane.keysBlocked);
  return { pid, shell };
}

/** Only Linux has them, and it does not show those of every process. */
const differInNamespace = (...pids: number[]): boolean =>
  ['mnt', 'net', 'pid', 'user'].some(
    (kind) => new Set(pids.flatMap((pid) => statOf(`/proc/${pid}/ns/${kind}`)?.ino ?? [])).size > 1,
  );

/** Resolves to its command line. */
async function expectShell(pid: number): Promise<string[]> {
  const { args } = await processes.originOf(pid);
  const [program = ''] = args;
  if (!SHELL.test(basename(program)))
    throw new HttpError(
      409,
      `This session was started by ${oneLine(basename(program)) || 'another program'}, which cannot be told to start it again.`,
    );
  return args;
}

/** Whether the shell has the keyboard, with no job before it. */
export async function isAtPrompt({ shell }: ShellJob): Promise<boolean> {
  const found = (await processes.read([shell])).get(shell);
  return found !== undefined && found.foreground === found.group;
}

/**
 * Ends the job, and has its shell run `script`, which starts the program and removes itself. Typed out, the command
 * would need that shell's own quoting, and would leave the environment's secrets on the screen and in its history.
 */
export async function restartInShell(
  job: ShellJob,
  clock: Clock,
  place: Place,
  launch: Respawn,
  script: string,
): Promise<void> {
  const variables = Object.entries(launch.env).filter(
    ([name]) => /^[A-Za-z_]\w*$/.test(name) && !NOT_COPIED.test(name),
  );
  const lines = [
    'rm -f -- "$0"',
    // The user may have started it without one of the shell's variables.
    ...(launch.env.PATH ? [UNSET_ALL] : []),
    ...variables.map(([name, value]) => `export ${name}=${shellQuote(value)}`),
    `cd -- ${shellQuote(launch.directory)} && exec ${launch.command.map(shellQuote).join(' ')}`,
  ];
  writeFileSync(script, `${lines.join('\n')}\n`, { mode: 0o600 });
  try {
    process.kill(job.pid, 'SIGTERM');
    if (!(await waitUntil(clock, EXIT_MS, () => isAtPrompt(job), LOOK_EVERY_MS)))
      throw new HttpError(
        409,
        'The session was told to end, but its shell has not come back to a prompt. Look at the pane.',
      );
    await place.tmux.paste(place.pane, ` /bin/sh ${shellQuote(script)}`);
    await place.tmux.press(place.pane, 'Enter');
    if (!(await waitUntil(clock, EXIT_MS, () => !existsSync(script), LOOK_EVERY_MS)))
      throw new HttpError(409, 'The session has ended, but its shell did not start it again. Look at the pane.');
  } finally {
    rmSync(script, { force: true });
  }
}
