import type { Socket } from 'node:net';
import type { WebSocket } from 'ws';
import type { Cancel, Clock } from '../../lib/clock.ts';
import { HttpError } from '../../lib/errors.ts';
import { keepAlive } from '../../lib/keep-alive.ts';

const MOST_CLIENTS = 64;
const MOST_BACKLOG_BYTES = 4 * 1024 * 1024;
const LARGEST_MESSAGE = 64 * 1024;
const PING_MS = 30_000;

/** Those who listen to one feed. The feed does its work only while there are any. */
export class Clients {
  readonly #clock: Clock;
  readonly #follow: () => Cancel;
  /** Each with the size of the largest message sent to it, which alone does not show it to be slow. */
  readonly #sockets = new Map<WebSocket, number>();
  #unfollow: Cancel = () => {};

  constructor(clock: Clock, follow: () => Cancel) {
    this.#clock = clock;
    this.#follow = follow;
  }

  checkRoom(): void {
    if (this.#sockets.size >= MOST_CLIENTS)
      throw new HttpError(503, `This feed has its most clients, ${MOST_CLIENTS}.`);
  }

  add(socket: WebSocket, wire: Socket): void {
    if (this.#sockets.size === 0) this.#unfollow = this.#follow();
    this.#sockets.set(socket, 0);
    socket.once('close', () => {
      this.#sockets.delete(socket);
      if (this.#sockets.size === 0) this.#unfollow();
    });
    keepAlive(socket, wire, this.#clock, PING_MS);
    limitMessages(socket, wire);
  }

  send(socket: WebSocket, message: object): void {
    this.#write(socket, Buffer.from(JSON.stringify(message)));
  }

  broadcast(message: object): void {
    const bytes = Buffer.from(JSON.stringify(message));
    for (const socket of this.#sockets.keys()) this.#write(socket, bytes);
  }

  #write(socket: WebSocket, bytes: Buffer): void {
    const largest = this.#sockets.get(socket);
    if (largest === undefined || socket.readyState !== socket.OPEN) return;
    // A closing frame would only join the backlog.
    if (socket.bufferedAmount > MOST_BACKLOG_BYTES + largest) return void socket.terminate();
    this.#sockets.set(socket, Math.max(largest, bytes.length));
    socket.send(bytes, { binary: false });
  }
}

/** The library's limit is the whole server's, and has to let a relay's batches through. */
function limitMessages(socket: WebSocket, wire: Socket): void {
  let received = 0;
  const reset = (): void => {
    received = 0;
  };
  socket.on('message', reset).on('pong', reset);
  wire.prependListener('data', (chunk: Buffer) => {
    received += chunk.length;
    if (received <= LARGEST_MESSAGE) return;
    socket.close(1009, 'A message may have at most 64 KB.');
    socket.terminate();
  });
}
