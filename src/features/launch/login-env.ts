// The environment that the user's own terminal has. It is kept in memory for a moment, and never stored.

import { userInfo } from 'node:os';
import { delimiter } from 'node:path';
import { execa } from 'execa';
import type { Environment } from '../../config/paths.ts';
import { HttpError } from '../../lib/errors.ts';
import { parseObject } from '../../lib/json.ts';
import { shellQuote } from '../../lib/shell.ts';
import { oneLine } from '../../lib/text.ts';

type Variables = Record<string, string>;

const PATIENCE_MS = 10_000;
const KEPT_MS = 5000;
const MARK = 'headspace-environment';
// These tell of the terminal, the agent or the npm script that Headspace itself was started from, or hold a hub's secret.
const NOT_PASSED_ON =
  /^(_|PWD|OLDPWD|SHLVL|TMUX|TMUX_PANE|TERM_(PROGRAM\w*|SESSION_ID)|ITERM_\w+|INVOCATION_ID|JOURNAL_STREAM|npm_\w+|HEADSPACE_RELAY_\w+|CLAUDECODE|CLAUDE_(PID|PROJECT_DIR|ENV_FILE)|CLAUDE_CODE_(ENTRYPOINT|SSE_PORT|(CHILD_)?SESSION\w*))$/;

const passedOn = (env: object): Variables =>
  Object.fromEntries(
    Object.entries(env).filter(([name, value]) => typeof value === 'string' && !NOT_PASSED_ON.test(name)),
  );

/** Gives a function that asks the login shell. Starts that come together share one answer. */
export function loginEnvironment(own: Environment): () => Promise<Variables> {
  let asked: Promise<Variables> | undefined;
  const forget = (): void => {
    asked = undefined;
  };
  return () => {
    if (!asked) {
      asked = askShell(own);
      asked.then(() => setTimeout(forget, KEPT_MS).unref(), forget);
    }
    return asked;
  };
}

async function askShell(own: Environment): Promise<Variables> {
  const shell = own.SHELL || userInfo().shell || '/bin/sh';
  const print = `console.log("\\n${MARK}" + JSON.stringify(process.env))`;
  const command = `exec ${shellQuote(process.execPath)} -e ${shellQuote(print)}`;
  const options = { env: passedOn(own), extendEnv: false, cwd: own.HOME, stdin: 'ignore', reject: false } as const;
  let cause = '';
  // Most set their PATH in the file that an interactive shell reads, but that file may need a terminal. csh takes no -l here.
  for (const flags of shell.endsWith('csh') ? [[]] : [['-l', '-i'], ['-l']]) {
    const run = execa(shell, [...flags, '-c', command], {
      ...options,
      detached: true,
      timeout: PATIENCE_MS,
      killSignal: 'SIGKILL',
    });
    // A daemon that the profile starts keeps the pipe open, so the line is not waited for beyond its own end.
    const line = await Promise.race([
      firstMarked(run),
      new Promise<undefined>((resolve) => setTimeout(resolve, PATIENCE_MS, undefined).unref()),
    ]);
    const env = line && parseObject(line);
    if (env) {
      const found = passedOn(env);
      // A system's profile may replace the PATH, and so lose what Headspace itself was given.
      const folders = [found.PATH, own.PATH].flatMap((path) => path?.split(delimiter) ?? []);
      return { ...found, PATH: [...new Set(folders)].join(delimiter) };
    }
    const ended = await Promise.race([run, new Promise<undefined>((resolve) => setTimeout(resolve, 100, undefined))]);
    cause =
      !ended || ended.timedOut ? 'it did not answer' : ended.stderr || ended.code || `exit code ${ended.exitCode}`;
  }
  throw new HttpError(409, `Your login shell, ${shell}, did not give its environment: ${oneLine(cause)}.`);
}

async function firstMarked(lines: AsyncIterable<string>): Promise<string | undefined> {
  const iterator = lines[Symbol.asyncIterator]();
  for (let next = await iterator.next(); !next.done; next = await iterator.next())
    if (next.value.startsWith(MARK)) return next.value.slice(MARK.length);
  return undefined;
}
