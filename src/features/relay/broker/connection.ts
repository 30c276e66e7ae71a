import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { JetStreamApiCodes, JetStreamApiError, jetstreamManager, type StreamInfo } from '@nats-io/jetstream';
import { connect, credsAuthenticator, type NatsConnection, nanos } from '@nats-io/transport-node';
import type { Services } from '../../../adapters/adapters.ts';
import { DAY_MS } from '../../../lib/clock.ts';
import { codeOf, messageOf } from '../../../lib/errors.ts';
import type { JsonObject } from '../../../lib/json.ts';
import { oneLine } from '../../../lib/text.ts';
import { parseMessage } from '../protocol.ts';
import { BEAT_MS, nameIn, type Said, STREAM, subjectOf } from './messages.ts';
import { Joiner, split } from './parts.ts';

type Deps = Pick<Services, 'clock' | 'log' | 'problems'>;

export interface Address {
  /** One or more, with commas between them. */
  url: string;
  token: string | null;
  /** The path of a .creds file. */
  credentials: string | null;
}

interface Use {
  problem: string;
  /** What cannot be done with a broker, and why. */
  failure(broker: string, why: string): string;
  inbox?: string;
}

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5000;
const RETAINED = { days: 30, gigabytes: 2 };

/** A connection to the broker, made again for as long as it takes. Its pace is the network's, so it uses real time. */
export class Connection {
  /** The servers, without credentials. */
  readonly broker: string;
  readonly #deps: Deps;
  readonly #address: Address;
  readonly #use: Use;
  readonly #urls: URL[];
  readonly #stopping = new AbortController();
  #nats: NatsConnection | undefined;
  /** The other servers of a cluster, as it last told them. */
  #peers: string[] = [];
  #retryMs = FIRST_RETRY_MS;

  constructor(deps: Deps, address: Address, use: Use) {
    this.#deps = deps;
    this.#address = address;
    this.#use = use;
    this.#urls = address.url.split(',').map((url) => new URL(url));
    this.broker = this.#urls.map(({ protocol, host }) => `${protocol}//${host}`).join(',');
  }

  /** Runs `work` on each connection. When it ends or fails, that is reported and the next is made. */
  start(work: (nats: NatsConnection) => Promise<void>): void {
    this.#run(work).catch((err) => this.#deps.log.error({ err }, 'The connection to the broker has been given up'));
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#nats?.close();
  }

  works(): void {
    this.#retryMs = FIRST_RETRY_MS;
    this.#deps.problems.clear(this.#use.problem);
  }

  /** By core NATS, which stores nothing. */
  tell(subject: string, message: Said): void {
    const nats = this.#nats;
    if (nats && !nats.isClosed())
      for (const { data, headers } of split(message, nats)) nats.publish(subject, data, { headers });
  }

  /** `take` gets each message with the name in its subject. One that it cannot read is passed over. */
  listen(nats: NatsConnection, subject: string, take: (message: JsonObject, name: string) => void): void {
    const joiner = new Joiner();
    nats.subscribe(subject, {
      callback: (error, part) => {
        try {
          const whole = error ? undefined : joiner.take(part, performance.now());
          if (whole) take(parseMessage(whole), nameIn(part.subject));
        } catch (err) {
          this.#deps.log.warn({ err, subject: part.subject }, 'A message from the broker cannot be read');
        }
      },
    });
  }

  async #run(work: (nats: NatsConnection) => Promise<void>): Promise<void> {
    const { signal } = this.#stopping;
    while (!signal.aborted) {
      const cause = await this.#attempt(work).catch((error) => messageOf(error) || String(codeOf(error)));
      if (signal.aborted) return;
      const why = oneLine(cause, 600).replace(/\.$/, '');
      this.#deps.problems.report(this.#use.problem, this.#use.failure(this.broker, why + adviceOn(why)));
      await sleep(this.#retryMs * (1 - Math.random() / 2), undefined, { signal }).catch(() => {});
      this.#retryMs = Math.min(this.#retryMs * 2, LONGEST_RETRY_MS);
    }
  }

  /** Resolves to why it ended. */
  async #attempt(work: (nats: NatsConnection) => Promise<void>): Promise<string> {
    const nats = await this.#connect();
    this.#nats = nats;
    this.#peers = nats.info?.connect_urls ?? [];
    let refusal: Error | undefined;
    const watched = (async () => {
      for await (const status of nats.status()) {
        if (status.type !== 'error') continue;
        refusal ??= status.error;
        await nats.close();
      }
    })();
    try {
      if (!this.#stopping.signal.aborted) await work(nats);
    } catch (error) {
      // A refused subject tells more than whatever then fails, unless that has a remedy.
      if (error instanceof NoStream || !refusal) throw error;
    } finally {
      await nats.close();
      await watched;
    }
    return refusal?.message ?? 'the connection was lost';
  }

  #connect(): Promise<NatsConnection> {
    const { token, credentials } = this.#address;
    const [{ username = '', password = '', protocol } = {}] = this.#urls;
    const usesTls = protocol === 'tls:';
    return connect({
      // A peer is told of by its address, which its certificate may not have.
      servers: [...new Set([...this.#urls.map(({ host }) => host), ...(usesTls ? [] : this.#peers)])],
      name: 'headspace',
      reconnect: false,
      timeout: BEAT_MS,
      pingInterval: BEAT_MS,
      inboxPrefix: this.#use.inbox,
      ...(usesTls && { tls: {} }),
      ...(password && { user: decodeURIComponent(username), pass: decodeURIComponent(password) }),
      ...(!password && (username || token) && { token: decodeURIComponent(username) || String(token) }),
      ...(credentials && { authenticator: credsAuthenticator(readFileSync(credentials)) }),
    });
  }
}

function adviceOn(why: string): string {
  if (why.includes('Authorization')) return '. Check the user and password, or the token.';
  return why.startsWith('Permissions') ? ". Check that the user's subjects have this machine's name." : '';
}

class NoStream extends Error {}

/** Makes the stream if it is missing. Where that fails, the error says what to create. */
export async function ensureStream(nats: NatsConnection): Promise<StreamInfo> {
  const [subject, replicas] = [subjectOf('events', '*'), nats.info?.cluster ? 3 : 1];
  const { streams } = await jetstreamManager(nats, { checkAPI: false });
  const add = (): Promise<StreamInfo> =>
    streams.add({
      name: STREAM,
      subjects: [subject],
      num_replicas: replicas,
      max_age: nanos(RETAINED.days * DAY_MS),
      max_bytes: RETAINED.gigabytes * 2 ** 30,
    });
  const isMissing = (error: unknown): boolean =>
    error instanceof JetStreamApiError && error.code === JetStreamApiCodes.StreamNotFound;
  try {
    return await streams.info(STREAM).catch((error) => (isMissing(error) ? add() : Promise.reject(error)));
  } catch (error) {
    const command = `nats stream add ${STREAM} --subjects '${subject}' --storage file --replicas ${replicas} --max-age ${RETAINED.days}d --max-bytes ${RETAINED.gigabytes}GB --defaults`;
    throw new NoStream(
      `its stream does not answer, and cannot be made from here (${messageOf(error)}). If it is missing, run: ${command}`,
    );
  }
}
