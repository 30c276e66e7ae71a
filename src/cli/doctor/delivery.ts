// Whether an event gets from a handler to the database, and an answer back.

import { randomUUID } from 'node:crypto';
import { accessSync, constants, existsSync } from 'node:fs';
import { execa } from 'execa';
import { type Finding, failure, ok, warning } from '../../adapters/finding.ts';
import { commandLine } from '../../config/command-line.ts';
import type { Environment, Paths } from '../../config/paths.ts';
import { VERSION } from '../../config/version.ts';
import { listInOrder } from '../../hooks/outbox-listing.ts';
import { PROBE_EVENT } from '../../hooks/payload.ts';
import { shortDuration } from '../../lib/durations.js';
import { messageOf } from '../../lib/errors.ts';
import { parseObject } from '../../lib/json.ts';
import { oneLine } from '../../lib/text.ts';

/** What the running server says of itself. */
export interface ServerReport {
  version: string;
  url: string;
  enabled: boolean;
  problems: string[];
}

// A running server takes a file within moments, or sets it aside.
const STUCK_MS = 30_000;
const PROBE_MS = 10_000;

export function checkServer({ version, url, enabled, problems }: ServerReport): Finding[] {
  return [
    version === VERSION
      ? ok(`The server runs at ${url}`)
      : failure(
          `The server at ${url} is Headspace ${version}, not ${VERSION}`,
          `Run "${commandLine('stop')}", and start it again.`,
        ),
    ...(enabled ? [] : [failure('The server discards hook events', 'Set hooks.enabled to true, and restart it.')]),
    ...problems.map((problem) => warning(oneLine(problem, 1000), `The server reports this at ${url}/logging.`)),
  ];
}

export function checkOutbox(paths: Paths, serverRuns: boolean, now: number): Finding {
  if (!existsSync(paths.outbox)) return ok('The outbox is empty');
  try {
    accessSync(paths.outbox, constants.R_OK | constants.W_OK | constants.X_OK);
    const { files } = listInOrder(paths.outbox);
    const waited = now - (files[0]?.mtimeMs ?? now);
    if (files.length === 0) return ok('The outbox is empty');
    const text = `Events that wait in the outbox: ${files.length}, the oldest for ${shortDuration(waited)}`;
    return serverRuns && waited > STUCK_MS
      ? failure(text, 'The server is not taking them. Fix what it reports, or restart it.')
      : ok(text);
  } catch (error) {
    return failure(`Cannot use the outbox: ${messageOf(error)}`, `Make ${paths.outbox} a folder that you own.`);
  }
}

export async function checkCurl(env: Environment): Promise<Finding> {
  const { stdout, failed } = await execa('curl', ['-q', '--version'], { env, extendEnv: false, reject: false });
  const remedy = 'Install curl 7.40 or later. Until then events arrive, but no request is held and no brief is given.';
  if (failed) return failure('curl is not on PATH', remedy);
  const name = stdout.split(' ', 2).join(' ');
  return stdout.includes('UnixSockets') ? ok(name) : failure(`${name} cannot use Unix sockets`, remedy);
}

/** Runs an installed command as its CLI would. The server answers a probe only once it has committed it. */
export async function checkRoundTrip(command: string, env: Environment): Promise<Finding> {
  const id = `doctor-${randomUUID()}`;
  const { stdout, durationMs } = await execa('/bin/sh', ['-c', command], {
    input: JSON.stringify({ session_id: id, hook_event_name: PROBE_EVENT }),
    env: { ...env, HEADSPACE_URL: undefined },
    extendEnv: false,
    timeout: PROBE_MS,
    reject: false,
  });
  return parseObject(stdout)?.probe === id
    ? ok(`An event went through the installed command and was answered in ${Math.round(durationMs)} ms`)
    : failure(
        'An event that was sent through the installed command got no answer',
        'Check that the disk has room and that the server reports no problem, then restart the server.',
      );
}
