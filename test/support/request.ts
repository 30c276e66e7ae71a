import { request } from 'node:http';
import { text } from 'node:stream/consumers';

interface Options {
  method?: string;
  headers?: Record<string, string>;
  body?: string | Buffer;
}

/** A request just as it is given. fetch() would not let a test choose the Host. */
export function send(url: string, { method, headers, body }: Options = {}) {
  return new Promise((resolve, reject) => {
    const options = { method: method ?? (body === undefined ? 'GET' : 'POST'), headers, agent: false };
    const call = request(url, options, async (response) => {
      const { statusCode: status, headers } = response;
      // A stream never ends.
      const isJson = headers['content-type']?.startsWith('application/json');
      const body = isJson ? JSON.parse((await text(response)) || 'null') : undefined;
      call.destroy();
      resolve({ status, headers, body });
    });
    call.on('upgrade', ({ statusCode: status, headers }, socket) => {
      socket.destroy();
      resolve({ status, headers });
    });
    call.on('error', reject).end(body);
  });
}

export const JSON_TYPE = { 'content-type': 'application/json' };
export const bearer = (token: string) => ({ authorization: `Bearer ${token}` });
