// Whether an event gets from a handler to the database, and an answer back.
import { randomUUID } from 'node:crypto';
import { accessSync, constants, existsSync } from 'node:fs';
import { execa } from 'execa';
import { messageOf } from '../errors.ts';
import { listInOrder } from '../hooks/outbox-listing.ts';
import { PROBE_EVENT } from '../hooks/payload.ts';
import { ourHandlersIn } from '../install/settings-text.ts';
import { parseObject } from '../json.ts';
import type { Environment, Paths } from '../paths.ts';
import { oneLine, shortDuration } from '../text.ts';
import { VERSION } from '../version.ts';
import { type Finding, failure, ok, warning } from './finding.ts';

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
          'Run "headspace stop", and start it again.',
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
      ? failure(text, 'The server is not taking them. Mend what it reports, or restart it.')
      : ok(text);
  } catch (error) {
    return failure(`Cannot use the outbox: ${messageOf(error)}`, `Make ${paths.outbox} a folder that you own.`);
  }
}

/** Runs an installed handler as Claude Code would. The server answers a probe only once it has committed it. */
export async function checkRoundTrip(settings: string, env: Environment): Promise<Finding> {
  const command = ourHandlersIn(settings).find(({ event }) => event === 'Notification')?.handler.command;
  const id = `doctor-${randomUUID()}`;
  const { stdout, durationMs } = await execa('/bin/sh', ['-c', String(command)], {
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
