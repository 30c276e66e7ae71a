import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { processes } from '../../src/lib/processes.ts';
import type { User } from './user.ts';

/** A real process that stands in for a Claude Code, with its file in the registry. */
export async function standIn({ paths }: User) {
  const child = spawn('cat', { stdio: ['pipe', 'ignore', 'ignore'] });
  const exited = once(child, 'exit');
  const { pid } = child;
  const { start } = (await processes.read([pid])).get(pid);
  const file = join(paths.registry, `${pid}.json`);
  async function kill() {
    child.kill('SIGKILL');
    await exited;
  }
  onTestFinished(kill);
  let writes = 0;
  return {
    process: { pid, start },
    file,
    kill,
    register(entry: object) {
      mkdirSync(paths.registry, { recursive: true });
      writeFileSync(file, JSON.stringify({ pid, procStart: start, ...entry }));
      // A test writes faster than file times move.
      utimesSync(file, ++writes, writes);
    },
    unregister: () => rmSync(file, { force: true }),
  };
}

/** Adds lines, or raw text, to a file under the projects folder, as if at the time `at`. */
export function appendTranscript(path: string, content: object[] | string | Buffer, at = Date.now()) {
  mkdirSync(dirname(path), { recursive: true });
  appendFileSync(path, Array.isArray(content) ? content.map((line) => `${JSON.stringify(line)}\n`).join('') : content);
  utimesSync(path, at / 1000, at / 1000);
}
