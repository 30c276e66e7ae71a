import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import type { Readable } from 'node:stream';
import { isatty } from 'node:tty';
import { codeOf, messageOf, UserError } from '../lib/errors.ts';
import { createPipe, type Pipe } from '../sdk/index.js';
import { isSessionId } from '../state/session.ts';

interface Ending {
  exitCode: number | null;
  signal: NodeJS.Signals | null;
}

const SIGNALS = ['SIGINT', 'SIGQUIT', 'SIGTERM', 'SIGHUP'] as const;
// After a signal, how long a source that stays open has for its last lines.
const LAST_WORDS_MS = 1000;
// The agent is another process here, so waiting for a busy server does not hold it up.
const TIMEOUT_MS = 5000;

export async function pipe([command, ...args]: string[], { session }: { session?: string }): Promise<void> {
  if (session !== undefined && !isSessionId(session))
    throw new UserError(`--session: expected up to 200 letters, digits and _ . : @ -, got "${session}"`);
  if (command === '') throw new UserError('command: expected a name after --, got ""');
  const events = createPipe({ session, timeoutMs: TIMEOUT_MS });
  const ending = await (command === undefined ? readStdin(events) : run(command, args, events));
  await events.close(ending);
  process.exitCode = ending.signal ? 128 + constants.signals[ending.signal] : (ending.exitCode ?? 0);
}

async function readStdin(events: Pipe): Promise<Ending> {
  const ending: Ending = { exitCode: null, signal: null };
  await copy(process.stdin, events, (signal) => {
    ending.signal = signal;
    closeSoon(process.stdin);
  });
  return ending;
}

async function run(command: string, args: string[], events: Pipe): Promise<Ending> {
  const child = spawn(command, args, { stdio: ['inherit', 'pipe', 'inherit'] });
  const ended = endOf(child, command);
  const onSignal = (signal: NodeJS.Signals): void => {
    // A terminal sends its keys' signals to the command as well, and a second Ctrl-C often means "quit now".
    const isFromTerminal = (signal === 'SIGINT' || signal === 'SIGQUIT') && [0, 1, 2].some(isatty);
    if (!isFromTerminal) child.kill(signal);
    void ended.then(() => closeSoon(child.stdout));
  };
  await copy(child.stdout, events, onSignal, ended);
  return ended;
}

async function endOf(child: ChildProcess, command: string): Promise<Ending> {
  try {
    const [exitCode, signal] = await once(child, 'exit');
    return { exitCode, signal };
  } catch (error) {
    const isMissing = codeOf(error) === 'ENOENT';
    console.error(`headspace: Cannot run "${command}": ${isMissing ? 'no such command' : messageOf(error)}.`);
    return { exitCode: isMissing ? 127 : 126, signal: null };
  }
}

/** Feeds a source to the pipe until it closes and `ended` settles. Until then, signals go to `onSignal`. */
async function copy(
  source: Readable,
  events: Pipe,
  onSignal: (signal: NodeJS.Signals) => void,
  ended?: Promise<unknown>,
): Promise<void> {
  for (const signal of SIGNALS) process.on(signal, onSignal);
  // As in any pipeline, the writer learns that its reader has gone.
  process.stdout.on('error', () => source.destroy());
  try {
    for await (const chunk of source) await events.write(chunk);
  } catch (error) {
    if (codeOf(error) !== 'ERR_STREAM_PREMATURE_CLOSE') console.error(`headspace: Cannot read: ${messageOf(error)}.`);
  }
  await ended;
  for (const signal of SIGNALS) process.off(signal, onSignal);
}

function closeSoon(source: Readable): void {
  setTimeout(() => source.destroy(), LAST_WORDS_MS).unref();
}
