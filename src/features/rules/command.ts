import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Environment } from '../../config/paths.ts';
import { ActionFailure } from '../../lib/action-failure.ts';
import { codeOf, messageOf } from '../../lib/errors.ts';
import { maskCredentials } from '../../lib/sanitize.ts';
import { oneLine } from '../../lib/text.ts';

export interface Command {
  argv: string[];
  input: string;
  cwd: string;
  env: Environment;
  timeoutMs: number;
}

const STDERR_KEPT = 300;
// A child that the program left behind can keep its stderr open for good.
const LAST_WORDS_MS = 200;

/** Runs a program with no shell, in a process group of its own, so that a timeout ends its children too. */
export async function runCommand({ argv, input, cwd, env, timeoutMs }: Command, stop: AbortSignal): Promise<void> {
  const [program = '', ...args] = argv;
  const child = spawn(program, args, { cwd, env, detached: true, stdio: ['pipe', 'ignore', 'pipe'] });
  // A child that could not be started may have no pipes either.
  await once(child, 'spawn').catch((error) => {
    const cause = codeOf(error) === 'ENOENT' ? 'it was not found' : messageOf(error);
    throw new ActionFailure(`${program} could not be started: ${cause}`);
  });
  let stderr = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr = (stderr + text).slice(-STDERR_KEPT);
  });
  // A program need not read its input.
  child.stdin.on('error', () => {}).end(input);

  let killedFor: string | undefined;
  const kill = (reason: string): void => {
    killedFor = reason;
    try {
      if (child.pid) process.kill(-child.pid, 'SIGKILL');
    } catch {
      // It has just ended on its own.
    }
  };
  const onStop = (): void => kill('Headspace stopped');
  const timer = setTimeout(kill, timeoutMs, `it ran for over ${timeoutMs / 1000} s`);
  stop.addEventListener('abort', onStop);
  try {
    const closed = once(child, 'close');
    const [code, signal] = await once(child, 'exit');
    if (code === 0) return;
    if (killedFor) throw new ActionFailure(`${program} was killed: ${killedFor}`);
    await Promise.race([closed, sleep(LAST_WORDS_MS)]);
    const said = oneLine(maskCredentials(stderr), STDERR_KEPT);
    throw new ActionFailure(`${program} ended with ${signal ?? `exit code ${code}`}${said && ` (${said})`}`);
  } finally {
    clearTimeout(timer);
    stop.removeEventListener('abort', onStop);
    child.stdin.destroy();
    // Closing the pipe would kill a child that the program meant to leave running.
    (child.stderr as Socket).unref();
  }
}
