import { once } from 'node:events';
import type { FastifyRequest } from 'fastify';
import type { WebSocket } from 'ws';
import { HttpError } from '../../lib/errors.ts';
import type { Http } from '../parts.ts';
import type { Access } from './access.ts';

interface WebSocketRoute {
  access: Access;
  /** Throws an HttpError to turn the caller away before the upgrade, while it can still be told why over HTTP. */
  admit(request: FastifyRequest): void;
  open(socket: WebSocket, request: FastifyRequest): void;
}

export function webSocketRoute(http: Http, url: string, { access, admit, open }: WebSocketRoute): void {
  const sockets = new Set<WebSocket>();
  http.route({
    method: 'GET',
    url,
    config: { access },
    schema: { hide: true },
    preHandler: async (request) => admit(request),
    handler() {
      throw new HttpError(426, `Upgrade: expected a WebSocket at ${url}. A proxy must pass that header on.`);
    },
    wsHandler(socket, request) {
      sockets.add(socket);
      socket.once('close', () => sockets.delete(socket));
      open(socket, request);
    },
  });
  // A peer that never answers the closing handshake would hold up our exit for half a minute.
  http.addHook('preClose', async () => {
    const closed = [...sockets].map((socket) => once(socket, 'close'));
    for (const socket of sockets) socket.terminate();
    await Promise.allSettled(closed);
  });
}
