// JSON-RPC over a WebSocket, on the daemon's Unix socket.

import { once } from 'node:events';
import { realpathSync } from 'node:fs';
import { connect } from 'node:net';
import { WebSocket } from 'ws';
import { VERSION } from '../../../config/version.ts';
import { codeOf, HttpError } from '../../../lib/errors.ts';
import { type JsonObject, objectOf, parseObject, textOf } from '../../../lib/json.ts';
import { isTooDeep } from '../../../lib/json-depth.ts';
import { oneLine } from '../../../lib/text.ts';

/** With an `id`, the daemon asks, and takes the first reply that any client gives. */
export interface Incoming {
  id: unknown;
  method: string;
  params: JsonObject;
}

/** The daemon has answered, with an error. */
export class Refusal extends HttpError {}

const PATIENCE_MS = 10_000;
const NOT_WANTED = [
  ...['item/agentMessage/delta', 'item/plan/delta', 'item/commandExecution/outputDelta', 'item/fileChange/outputDelta'],
  ...[
    'item/reasoning/summaryTextDelta',
    'item/reasoning/textDelta',
    'item/fileChange/patchUpdated',
    'turn/diff/updated',
  ],
];

/** Whether a failure to connect only means that no daemon runs. */
export const meansNoDaemon = (error: unknown): boolean =>
  ['ENOENT', 'ECONNREFUSED', 'ECONNRESET', 'EPIPE'].includes(codeOf(error) ?? '');

export class Connection {
  /** Resolves once it has closed, for whatever reason. */
  readonly closed: Promise<void>;
  readonly #socket: WebSocket;
  readonly #calls = new Map<unknown, (reply: JsonObject | undefined) => void>();
  #lastId = 0;

  constructor(path: string, onMessage: (message: Incoming) => void) {
    const target = realpathSync(path);
    this.#socket = new WebSocket('ws://localhost/', {
      createConnection: () => connect(target),
      perMessageDeflate: false,
      handshakeTimeout: PATIENCE_MS,
    });
    // Each error is followed by a close.
    this.#socket.on('error', () => {});
    this.closed = new Promise((resolve) => this.#socket.once('close', () => resolve()));
    this.closed.then(() => this.#calls.forEach((settle) => void settle(undefined)));
    this.#socket.on('message', (data) => {
      const text = String(data);
      const message = (!isTooDeep(text) && parseObject(text)) || {};
      const method = textOf(message.method);
      if (method) onMessage({ id: message.id, method, params: objectOf(message.params) });
      else this.#calls.get(message.id)?.(message);
    });
  }

  get isOpen(): boolean {
    return this.#socket.readyState === WebSocket.OPEN;
  }

  /** Resolves to the ids of the threads that are loaded. */
  async greet(): Promise<string[]> {
    await once(this.#socket, 'open');
    await this.call('initialize', {
      clientInfo: { name: 'headspace', version: VERSION },
      capabilities: { experimentalApi: true, optOutNotificationMethods: NOT_WANTED },
    });
    this.send({ method: 'initialized' });
    const { data } = await this.call('thread/loaded/list', {});
    if (!Array.isArray(data) || !data.every(textOf)) throw new Error('its list of sessions has an unknown form');
    return data;
  }

  /** Rejects with a 409. */
  async call(method: string, params: JsonObject): Promise<JsonObject> {
    const id = ++this.#lastId;
    const timer = setTimeout(() => this.#calls.get(id)?.(undefined), PATIENCE_MS);
    const reply = await new Promise<JsonObject | undefined>((resolve) => {
      this.#calls.set(id, resolve);
      if (this.isOpen) this.send({ id, method, params });
      else resolve(undefined);
    });
    clearTimeout(timer);
    this.#calls.delete(id);
    if (!reply) throw new HttpError(409, `Codex's daemon did not answer ${method}.`);
    if (reply.error)
      throw new Refusal(409, `Codex refused ${method}: ${oneLine(String(objectOf(reply.error).message))}`);
    return objectOf(reply.result);
  }

  send(message: JsonObject): void {
    this.#socket.send(JSON.stringify(message));
  }

  close(): void {
    this.#socket.terminate();
  }
}
