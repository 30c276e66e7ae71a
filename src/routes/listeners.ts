import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import type { FastifyInstance } from 'fastify';
import type { Services } from '../adapters/adapters.ts';
import { codeOf, messageOf, UserError } from '../lib/errors.ts';
import { Signal } from '../lib/signal.ts';
import { withSocketPath } from '../lib/socket-path.ts';
import { Incoming } from './incoming.ts';
import { hostNameOf, type ListenerName } from './plugins/access.ts';

type Deps = Pick<Services, 'config' | 'paths'>;

const MOST_CONNECTIONS = 1024;

/** The listeners through which requests reach the one Fastify instance. */
export class Listeners {
  readonly #deps: Deps;
  readonly #bySocket = new WeakMap<Socket, ListenerName>();
  readonly #servers: Server[] = [];
  /** The dashboard's address, once it listens. */
  url = '';
  readonly opened = new Signal();

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  /** What links begin with. It is empty until the port is known. */
  get publicUrl(): string {
    const { public_url } = this.#deps.config.server;
    return public_url ? new URL(public_url).origin : this.url;
  }

  of(socket: Socket): ListenerName {
    return this.#bySocket.get(socket) ?? 'main';
  }

  async open(http: FastifyInstance): Promise<void> {
    const { config, paths } = this.#deps;
    const { host, port, ingest_listen: ingest } = config.server;

    http.server.maxConnections = MOST_CONNECTIONS;
    // Fastify cuts open connections only if it did the listening, and one held request would keep us from stopping.
    this.#servers.push(http.server);
    await explained(
      `${host}:${port}`,
      'server.port or --port',
      once(http.server.listen(port, hostNameOf(`${host}:0`)), 'listening'),
    );
    const bound = http.server.address() as AddressInfo;
    const reachable = { '0.0.0.0': '127.0.0.1', '::': '::1' }[bound.address] ?? bound.address;
    this.url = `http://${reachable.includes(':') ? `[${reachable}]` : reachable}:${bound.port}`;

    if (ingest) {
      const server = this.#add(http, 'ingest').listen(Number(ingest.split(':').at(-1)), hostNameOf(ingest));
      await explained(ingest, 'server.ingest_listen', once(server, 'listening'));
    }
    // We hold the home's lock, so a socket file there is a dead server's.
    rmSync(paths.socket, { force: true });
    const listening = withSocketPath(paths.socket, (path) => once(this.#add(http, 'socket').listen(path), 'listening'));
    await explained(paths.socket, 'HEADSPACE_HOME', listening);
    this.opened.emit();
  }

  close(): void {
    for (const server of this.#servers) server.close().closeAllConnections();
    rmSync(this.#deps.paths.socket, { force: true });
  }

  #add(http: FastifyInstance, listener: ListenerName): Server {
    const server = createServer(
      { IncomingMessage: Incoming, requestTimeout: http.server.requestTimeout },
      (request, response) => http.routing(request, response),
    );
    server.maxConnections = MOST_CONNECTIONS;
    server.on('connection', (socket) => this.#bySocket.set(socket, listener));
    server.on('upgrade', (...upgrade) => http.server.emit('upgrade', ...upgrade));
    this.#servers.push(server);
    return server;
  }
}

async function explained(address: string, setting: string, listening: Promise<unknown>): Promise<void> {
  try {
    await listening;
  } catch (error) {
    const cause = codeOf(error) === 'EADDRINUSE' ? 'the port is already in use' : messageOf(error);
    throw new UserError(`Cannot listen on ${address}: ${cause}. Choose another with ${setting}.`);
  }
}
