import { IncomingMessage } from 'node:http';

/**
 * Node hands every request with an Upgrade header to the WebSocket server, without its body. Java's HTTP client and
 * `curl --http2` offer h2c that way, and must be served as if they had not.
 */
export class Incoming extends IncomingMessage {
  get upgrade(): boolean {
    const { upgrade, connection = '' } = this.headers;
    return this.method === 'CONNECT' || (upgrade?.toLowerCase() === 'websocket' && /upgrade/i.test(connection));
  }

  set upgrade(_nodesOwnVerdict: boolean) {}
}
