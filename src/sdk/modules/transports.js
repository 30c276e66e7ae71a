import { existsSync, readFileSync } from 'node:fs';
import * as http from 'node:http';
import * as https from 'node:https';
import { homedir, hostname } from 'node:os';
import { join, resolve } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { fieldsOf, messageOf, parseFields } from './fields.js';

/** @import { ErrorLog } from './errors.js' */
/** @import { DeliveryOptions } from '../index.js' */

/** @typedef {{ id: string, at: number }} Stamp The server counts an id once, and dates the event `at`. */
/** @typedef {Stamp & { body: string }} Event */
/** @typedef {{ send(event: Event): void, flush(): Promise<boolean>, giveUp(): void }} Transport */

export const LARGEST_EVENT = 32 * 1024 * 1024;
const LARGEST_QUEUE = 64 * 1024 * 1024;
const TIMEOUT_MS = 2000;
const RETRY_MS = 1000;
const LONGEST_SOCKET_PATH = 103;

/**
 * Posts events one at a time, in order, from a bounded queue. A wait for the next try keeps no process alive.
 * @param {DeliveryOptions} options
 * @param {ErrorLog} errors
 */
export function httpTransport(options, errors) {
  /** @type {Event[]} */
  const queue = [];
  let size = 0;
  /** @type {string | undefined} Why the last try failed. */
  let outage;
  /** @type {Promise<boolean> | undefined} */
  let draining;
  /** @type {NodeJS.Timeout | undefined} */
  let retry;

  const shift = () => {
    size -= queue.shift()?.body.length ?? 0;
  };

  async function drain() {
    // The hook that queued an event returns before any work is done for it.
    await nextTurn();
    clearTimeout(retry);
    for (let event = queue[0]; event; event = queue[0]) {
      const failure = await post(event, options);
      outage = failure?.mayPass ? failure.reason : undefined;
      if (outage) break;
      if (event !== queue[0]) continue;
      if (failure) errors.drop(1, failure.reason);
      shift();
    }
    draining = undefined;
    if (queue.length === 0) return true;
    errors.say(`Events are waiting: ${outage}.`);
    retry = setTimeout(flush, RETRY_MS).unref();
    return false;
  }

  /** Resolves to true when the queue is empty, or to false as soon as a try fails. */
  function flush() {
    draining ??= drain();
    return draining;
  }

  return {
    flush,
    /** @param {Event} event */
    send(event) {
      queue.push(event);
      size += event.body.length;
      // The oldest go, because the newest say what the state is.
      for (; size > LARGEST_QUEUE; shift()) errors.drop(1, '64 MB of newer events are waiting');
      if (!outage || queue.length === 1) void flush();
    },
    /** Holds a fast source to the pace of a server that is taking events. */
    room: () => (size > LARGEST_QUEUE / 8 && !outage ? flush() : undefined),
    giveUp() {
      errors.drop(queue.splice(0).length, outage ?? 'the process exited before close() had finished');
      size = 0;
    },
  };
}

/**
 * @param {Event} event
 * @param {DeliveryOptions} options
 * @returns {Promise<{ reason: string, mayPass: boolean } | undefined>} What went wrong, if anything.
 */
async function post({ id, at, body }, options) {
  try {
    const { url, socketPath, token, machine, machineId } = addressIn(options);
    const headers = {
      'content-type': 'application/json',
      'x-headspace-road': 'sdk',
      'x-headspace-id': id,
      'x-headspace-time': at,
      ...(token && { authorization: `Bearer ${token.trim()}` }),
      ...(machine && { 'x-headspace-machine': Buffer.from(machine).toString('latin1'), 'x-headspace-now': Date.now() }),
      ...(machineId && { 'x-headspace-machine-id': machineId }),
    };
    const settings = { method: 'POST', headers, socketPath, timeout: options.timeoutMs ?? TIMEOUT_MS };
    /** @type {http.IncomingMessage} */
    const response = await new Promise((answered, failed) => {
      const call = (/^https/i.test(url) ? https : http).request(`${url.replace(/\/+$/, '')}/hooks`, settings, answered);
      call.on('timeout', () => call.destroy(new Error(`no answer in ${settings.timeout} ms`)));
      call.on('error', failed).end(Buffer.from(body));
    });
    const { statusCode: code = 0 } = response;
    const { status, message, reason } = parseFields(await readText(response));
    if (code === 200 && status === 'ok') return undefined;
    // After a 500 the same event would fail again, and hold up all those behind it.
    const mayPass = code > 500 || code === 408 || code === 429;
    return { reason: `the server answered ${code} (${message ?? reason ?? 'not as Headspace does'})`, mayPass };
  } catch (error) {
    if (error instanceof TypeError) return { reason: `bad URL, token or machine (${error.message})`, mayPass: false };
    return { reason: `cannot reach Headspace (${messageOf(error) || fieldsOf(error).code})`, mayPass: true };
  }
}

/**
 * @param {DeliveryOptions} options
 * @returns {{ url: string, socketPath?: string, token?: string, machine?: string, machineId?: string }}
 */
function addressIn({ env = process.env, url = env.HEADSPACE_URL, token = env.HEADSPACE_TOKEN, machine }) {
  const user = env.HOME || homedir();
  const home = resolve(env.HEADSPACE_HOME?.replace(/^~(?=\/|$)/, () => user) || join(user, '.headspace'));
  const read = (/** @type {string} */ name) => readFileSync(join(home, name), 'utf8').trim();
  if (url) {
    const isHere = !env.HEADSPACE_URL && /^https?:\/\/(localhost|127[.\d]+|\[::1\])(:|\/|$)/i.test(url);
    if (machine || isHere) return { url, token, machine };
    // This is how the hook script tells its machine, and what comes by both must be one session.
    const machineId = existsSync(join(home, 'machine-id')) ? read('machine-id') : undefined;
    return { url, token, machine: env.HEADSPACE_MACHINE || hostname(), machineId };
  }
  // Only the user can reach the socket, so it needs no token, and no stranger on a port can listen in.
  const socketPath = join(home, 'hooks.sock');
  if (Buffer.byteLength(socketPath) <= LONGEST_SOCKET_PATH) return { url: 'http://localhost', socketPath, machine };
  return { url: JSON.parse(read('server.json')).url, token: read('ingest-token'), machine };
}

/** @type {(options: DeliveryOptions, errors: ErrorLog) => Transport} */
export function stdoutTransport({ timeoutMs = TIMEOUT_MS }, errors) {
  let written = Promise.resolve();
  let unwritten = 0;
  return {
    send({ body, ...stamp }) {
      if (process.stdout.writableLength > LARGEST_QUEUE) throw new Error('64 MB of output are waiting to be read');
      written = print(`{"headspace":${JSON.stringify(stamp)},${body.slice(1)}\n`)
        .catch((error) => errors.drop(1, `cannot write to stdout (${messageOf(error)})`))
        .finally(() => unwritten--);
      unwritten++;
    },
    flush: () => Promise.race([written.then(() => true), sleep(timeoutMs, false, { ref: false })]),
    giveUp() {
      if (unwritten > 0 && process.stdout.writableLength > 0) errors.say('Events are still unread in stdout.');
    },
  };
}

/**
 * Writes to stdout. A closed one rejects, where it would otherwise end the process.
 * @param {string | Uint8Array} data
 * @returns {Promise<void>}
 */
export function print(data) {
  return new Promise((done, failed) => {
    process.stdout.write(data, (error) => {
      if (!error) return done();
      if (process.stdout.listenerCount('error') === 0) process.stdout.once('error', failed);
      failed(error);
    });
  });
}
