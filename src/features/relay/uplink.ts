import type { IncomingMessage } from 'node:http';
import { WebSocket } from 'ws';
import type { Services } from '../../adapters/adapters.ts';
import { VERSION } from '../../config/version.ts';
import type { Cancel } from '../../lib/clock.ts';
import { codeOf, messageOf } from '../../lib/errors.ts';
import { type JsonObject, parseObject, textOf } from '../../lib/json.ts';
import { keepAlive } from '../../lib/keep-alive.ts';
import { oneLine } from '../../lib/text.ts';
import type { Service } from '../../tracker/core.ts';
import { Forwarder } from './forwarder.ts';
import { ownIdentity } from './identity.ts';
import { type LocalControl, obey } from './obey.ts';
import { Outgoing } from './outgoing.ts';
import { PING_MS, PROTOCOL, parseMessage, RELAY_PATH, read, send, type Welcome } from './protocol.ts';
import type { Starts } from './starts.ts';

type Deps = Pick<
  Services,
  'config' | 'clock' | 'log' | 'store' | 'tracker' | 'machines' | 'problems' | 'present' | 'runInBackground'
>;

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 10_000;
const GREETING_MS = 20_000;
const LARGEST_MESSAGE = 32 * 1024 * 1024;
const LONGEST_ERROR_BODY = 4096;

/** A relay's connection to its hub, made again for as long as it takes. */
export class Uplink implements Service {
  readonly #deps: Deps;
  readonly #local: LocalControl;
  readonly #url: URL;
  readonly #identity: string;
  readonly #starts: Starts;
  readonly #outgoing: Outgoing;
  readonly #unsubscribe: Cancel;
  #socket: WebSocket | undefined;
  #forwarder: Forwarder | undefined;
  #greetedAt = 0;
  #retryMs = FIRST_RETRY_MS;
  #cancelTimer: Cancel = () => {};

  constructor(deps: Deps, hubUrl: string, local: LocalControl, starts: Starts) {
    this.#deps = deps;
    this.#local = local;
    this.#url = new URL(hubUrl);
    this.#url.pathname = this.#url.pathname.replace(/\/*$/, RELAY_PATH);
    this.#url.hash = '';
    this.#identity = ownIdentity(deps.store.meta);
    this.#starts = starts;
    this.#outgoing = new Outgoing(deps);
    this.#unsubscribe = deps.tracker.subscribe((change) => {
      this.#outgoing.note(change);
      this.#forwarder?.wake();
    });
  }

  start(): void {
    const { config, clock } = this.#deps;
    const headers = { authorization: `Bearer ${config.relay.token}` };
    const socket = new WebSocket(this.#url, { headers, maxPayload: LARGEST_MESSAGE });
    const fail = (cause: unknown): void => this.#fail(socket, cause);
    this.#socket = socket;
    this.#cancelTimer = clock.after(GREETING_MS, () => fail('it did not answer'));
    socket.on('error', fail);
    socket.on('close', () => fail('the connection was lost'));
    socket.on('unexpected-response', (_request, response) => refusalIn(response).then(fail, fail));
    socket.on('upgrade', (response) => socket.once('open', () => this.#greet(socket, response)));
    socket.on('message', (data) => {
      try {
        if (socket === this.#socket) this.#onMessage(socket, parseMessage(data));
      } catch (error) {
        fail(error);
      }
    });
  }

  stop(): void {
    this.#unsubscribe();
    this.#hangUp();
  }

  #greet(socket: WebSocket, response: IncomingMessage): void {
    const { config, clock, machines } = this.#deps;
    keepAlive(socket, response.socket, clock, PING_MS);
    this.#greetedAt = clock.now();
    send(socket, {
      type: 'hello',
      protocol: PROTOCOL,
      version: VERSION,
      identity: this.#identity,
      machine: { id: machines.localId, name: machines.labelOf(machines.localId) },
      allowControl: config.relay.allow_control,
    });
  }

  #onMessage(socket: WebSocket, message: JsonObject): void {
    const { problems, runInBackground } = this.#deps;
    const forwarder = this.#forwarder;
    if (message.type === 'refused') {
      this.#fail(socket, `it refused: ${read.refused(message).message}`);
    } else if (!forwarder) {
      this.#begin(socket, read.welcome(message));
    } else if (message.type === 'ack') {
      forwarder.answered(read.ack(message).now);
      this.#starts.heard();
      this.#retryMs = FIRST_RETRY_MS;
      problems.clear('relay');
    } else if (message.type === 'away') {
      this.#local.away.followHub(this.#deps.config.relay.allow_control && read.away(message).on);
    } else if (message.type === 'act' || message.type === 'start' || message.type === 'read') {
      const result = obey(this.#deps, this.#local, read.act(message), forwarder.hubNow());
      runInBackground(result.then((reply) => send(socket, reply)));
    }
  }

  #begin(socket: WebSocket, { now, cursor, live }: Welcome): void {
    this.#cancelTimer();
    this.#deps.log.info({ hub: this.#url.origin }, 'Connected to the hub');
    this.#outgoing.begin(live);
    this.#forwarder = new Forwarder(
      this.#deps,
      this.#outgoing,
      { send: (batch) => send(socket, batch), fail: (error) => this.#fail(socket, error) },
      this.#starts.resume(cursor),
      this.#greetedAt,
    );
    this.#forwarder.answered(now);
  }

  /** The first cause is the telling one; what the closing socket adds to it is not. */
  #fail(socket: WebSocket, cause: unknown): void {
    if (socket !== this.#socket) return;
    const { problems, clock } = this.#deps;
    this.#hangUp();
    // Trying both of localhost's addresses ends in an error that has a code and no message.
    const why = oneLine(messageOf(cause) || String(codeOf(cause)), 400).replace(/\.$/, '');
    problems.report('relay', `Cannot relay to the hub at ${this.#url.origin}: ${why}. Events wait here.`);
    this.#cancelTimer = clock.after(this.#retryMs * (1 - Math.random() / 2), () => this.start());
    this.#retryMs = Math.min(this.#retryMs * 2, LONGEST_RETRY_MS);
  }

  #hangUp(): void {
    const socket = this.#socket;
    this.#socket = undefined;
    this.#cancelTimer();
    this.#forwarder?.stop();
    this.#forwarder = undefined;
    this.#local.away.followHub(false);
    socket?.terminate();
  }
}

/** The hub says why in its body. A proxy's page has only its status to tell. */
async function refusalIn(response: IncomingMessage): Promise<string> {
  let body = '';
  for await (const chunk of response.setEncoding('utf8')) {
    body += chunk;
    if (body.length > LONGEST_ERROR_BODY) break;
  }
  return `it answered ${response.statusCode}: ${textOf(parseObject(body)?.message) ?? response.statusMessage}`;
}
