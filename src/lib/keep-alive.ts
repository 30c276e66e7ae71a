import type { Socket } from 'node:net';
import type { WebSocket } from 'ws';
import { type Clock, every } from './clock.ts';

const PINGS_UNANSWERED = 3;

/**
 * Pings a peer, and ends the connection once it has fallen silent. Any byte counts as an answer, so a large message
 * on a slow line does too. Pings are counted, not timed, so our own sleep is not held against the peer.
 */
export function keepAlive(socket: WebSocket, wire: Socket, clock: Clock, intervalMs: number): void {
  let heard = wire.bytesRead;
  let unanswered = 0;
  const cancel = every(clock, intervalMs, () => {
    if (wire.bytesRead > heard) unanswered = 0;
    heard = wire.bytesRead;
    if (unanswered++ < PINGS_UNANSWERED) socket.ping();
    else socket.terminate();
  });
  socket.once('close', cancel);
}
