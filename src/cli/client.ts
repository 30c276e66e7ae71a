// How commands talk to the running server: over its Unix socket, which needs neither a port nor a token.

import { type IncomingMessage, request } from 'node:http';
import { json } from 'node:stream/consumers';
import { commandLine } from '../config/command-line.ts';
import type { Paths } from '../config/paths.ts';
import { codeOf, UserError } from '../lib/errors.ts';
import { objectOf } from '../lib/json.ts';
import { withSocketPath } from '../lib/socket-path.ts';

export class NoServerError extends UserError {}

const PATIENCE_MS = 10_000;

/** The reply as a stream. Rejects with a NoServerError if none runs. */
export function callServer(
  paths: Paths,
  method: 'GET' | 'POST',
  path: string,
  timeout = PATIENCE_MS,
  body?: object,
): Promise<IncomingMessage> {
  const headers = body && { 'content-type': 'application/json' };
  const send = (socketPath: string): Promise<IncomingMessage> =>
    new Promise((resolve, reject) => {
      const call = request({ socketPath, method, path, headers, timeout, agent: false }, resolve);
      call.on('timeout', () => call.destroy(new UserError(`The server did not answer within ${timeout / 1000} s.`)));
      call.on('error', (error) => {
        const absent = ['ENOENT', 'ECONNREFUSED'].includes(codeOf(error) ?? '');
        reject(
          absent ? new NoServerError(`Headspace is not running. Start it with "${commandLine('serve')}".`) : error,
        );
      });
      call.end(body && JSON.stringify(body));
    });
  return withSocketPath(paths.socket, send);
}

export async function askServer<Reply>(
  paths: Paths,
  method: 'GET' | 'POST',
  path: string,
  timeout?: number,
  sent?: object,
): Promise<Reply> {
  const response = await callServer(paths, method, path, timeout, sent);
  const body = await json(response);
  if (response.statusCode !== 200) throw new UserError(String(objectOf(body).message));
  return body as Reply;
}
