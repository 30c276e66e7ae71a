import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { shippedFile } from '../../src/config/paths.ts';

export const SDK_FILE = shippedFile('src/sdk/index.js');

/** A server that replies as `answer` says: with a status and a body, or never. It keeps what it was sent. */
export async function fakeServer(answer: (count: number) => [number, unknown] | undefined = () => OK) {
  const posts = [];
  const server = createServer(async (request, response) => {
    const body = await json(request).catch(() => undefined);
    if (!body) return;
    posts.push({ headers: request.headers, url: request.url, body });
    const reply = answer(posts.length);
    if (reply) response.writeHead(reply[0]).end(JSON.stringify(reply[1]));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, posts };
}

export const OK: [number, unknown] = [200, { status: 'ok' }];

/** Options for a reporter or a pipe of this user's, which keep its complaints. No test here is about a slow server. */
export function delivery({ env }, extra = {}) {
  const complaints: string[] = [];
  return { complaints, env, timeoutMs: 60_000, onError: ({ message }) => complaints.push(message), ...extra };
}

/** Calls our hooks as the Agent SDK would. */
export const fire = ({ hooks }, name: string, fields = {}) =>
  hooks[name].at(-1).hooks[0]({ session_id: 's', cwd: '/work/shop', hook_event_name: name, ...fields });

/** The arguments of a Node program that has `createReporter` and `fire`. */
const agentArgs = (source: string, file = SDK_FILE) => [
  '--input-type=module',
  '--eval',
  `import { createReporter } from '${pathToFileURL(file)}'; const fire = ${fire}; ${source}`,
];

export const runAgent = ({ env }, source: string, file?: string) =>
  execa(process.execPath, agentArgs(source, file), { env, extendEnv: false, reject: false });

/** The names of the events that were reported, oldest first. */
export const reported = async (app, filter = {}) =>
  (await app.events(filter)).flatMap(({ type }) => (type === 'StateChange' ? [] : type));
