import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname } from 'node:path';
import { onTestFinished } from 'vitest';
import { WebSocketServer } from 'ws';
import { codexPaths } from '../../src/adapters/codex/paths.ts';
import type { User } from './user.ts';

/** Stands in for Codex's daemon, on its socket. `results` overrides what a method answers. */
export async function standInDaemon(user: User, results = {}) {
  const { socket: path } = codexPaths(user.env);
  const [threads, calls, server] = [new Map(), [], createServer()];
  const sockets = new WebSocketServer({ server }).on('connection', (socket) =>
    socket.on('message', (data) => {
      const { id, method, params } = JSON.parse(data);
      const usual = {
        'thread/loaded/list': { data: [...threads.keys()] },
        'thread/read': { thread: threads.get(params?.threadId) },
      };
      calls.push(method);
      const result = { ...usual, ...results }[method] ?? {};
      const isUnknown = method === 'thread/read' && !result.thread;
      if (method && id)
        socket.send(JSON.stringify(isUnknown ? { id, error: { message: 'No such thread' } } : { id, result }));
    }),
  );
  mkdirSync(dirname(path), { recursive: true });
  await once(server.listen(path), 'listening');
  onTestFinished(() => {
    for (const socket of sockets.clients) socket.terminate();
    server.close();
  });
  return {
    calls,
    threads,
    /** Resolves once each client has received it. */
    async tell(message) {
      const { thread, threadId, status } = message.params;
      if (thread) threads.set(thread.id, thread);
      if (status && threads.has(threadId)) threads.get(threadId).status = status;
      for (const socket of sockets.clients) {
        socket.send(JSON.stringify(message));
        socket.ping();
        await once(socket, 'pong');
      }
    },
  };
}
