import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import { onTestFinished } from 'vitest';

/** A server that is not Headspace, on a Unix socket or a free loopback port. */
export async function stranger(respond: RequestListener, socket?: string) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request);
    request.resume();
    respond(request, response);
  });
  await once(socket ? server.listen(socket) : server.listen(0, '127.0.0.1'), 'listening');
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  return { requests, close, port: server.address().port, url: `http://127.0.0.1:${server.address().port}` };
}
