import { once } from 'node:events';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import { until } from './wait.ts';

export const bearer = (token: string) => ({ authorization: `Bearer ${token}` });

/** Keeps what comes over a WebSocket. */
export function listenTo(socket: WebSocket) {
  const messages = [];
  let taken = 0;
  socket.on('message', (data) => messages.push(JSON.parse(data.toString())));
  return {
    socket,
    messages,
    /** Resolves to the closing code. */
    closed: new Promise((resolve) => socket.on('close', resolve)),
    send: (message: unknown) => socket.send(JSON.stringify(message)),
    /** The next message that matches, passing over those before it. */
    next: (matches: (message) => unknown = () => true, ms?: number) =>
      until(
        () => {
          while (taken < messages.length) if (matches(messages[taken++])) return messages[taken - 1];
        },
        `a message for ${matches}`,
        ms,
      ),
  };
}

export async function connect(url: string, headers = {}, options = {}) {
  const socket = new WebSocket(url, { headers, ...options });
  const client = listenTo(socket);
  onTestFinished(() => socket.terminate());
  await once(socket, 'open');
  return client;
}

/** The reply to an upgrade that is turned down. */
export async function refusalOf(url: string, headers = {}) {
  const socket = new WebSocket(url, { headers });
  const opened = once(socket, 'open').then(() => Promise.reject(new Error(`${url} let us in`)));
  const [request, response] = await Promise.race([once(socket, 'unexpected-response'), opened]);
  const { message } = await json(response);
  request.destroy();
  return { status: response.statusCode, message };
}
