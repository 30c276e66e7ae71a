// Reports agents to Headspace. It is one file that needs only Node, so that it can be copied into a sandbox.
// A reporter or a pipe tells its sessions of each event. They add starts and ends, and send all by HTTP or stdout.
import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import * as http from 'node:http';
import * as https from 'node:https';
import { homedir, hostname } from 'node:os';
import { join, resolve } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';

/** @import { DeliveryOptions, HookPayload, Hooks, Outcome } from './index.js' */
/** @typedef {Record<string, unknown>} Fields */
/** @typedef {{ id: string, at: number }} Stamp The server counts an id once, and dates the event `at`. */
/** @typedef {Stamp & { body: string }} Event */
/** @typedef {{ send(event: Event): void, flush(): Promise<boolean>, giveUp(): void }} Road */
/** @typedef {ReturnType<typeof createComplaints>} Complaints */

const HOOKED_EVENTS = `SessionStart SessionEnd UserPromptSubmit Stop StopFailure Interrupt PreToolUse PostToolUse
  PostToolUseFailure PostToolBatch PermissionRequest PermissionDenied Elicitation ElicitationResult SubagentStart
  SubagentStop PreCompact PostCompact TaskCreated TaskCompleted`.split(/\s+/);
const OPENS_TURN = ['UserPromptSubmit', 'PreToolUse'];
const ENDS_TURN = ['Stop', 'StopFailure', 'Interrupt'];

const LARGEST_EVENT = 32 * 1024 * 1024;
const LARGEST_QUEUE = 64 * 1024 * 1024;
const TIMEOUT_MS = 2000;
const RETRY_MS = 1000;
const LONGEST_SOCKET_PATH = 103;
const COMPLAINTS_KEPT = 100;
// Our own lines start like this, so they are found even behind output that has no newline yet.
const MARK = '{"headspace":{';

/** @type {typeof import('./index.js').createReporter} */
export function createReporter(options = {}) {
  const complaints = createComplaints(options);
  const sessions = createSessions((options.stdout ? stdoutRoad : httpRoad)(options, complaints), complaints);
  const hook = async (/** @type {HookPayload} */ input) => {
    sessions.report({ ...input });
    return {};
  };
  const hooksAfter = (/** @type {Fields} */ theirs) => {
    const both = HOOKED_EVENTS.map((name) => [name, [theirs[name] ?? [], { hooks: [hook] }].flat()]);
    return /** @type {Hooks} */ ({ ...theirs, ...Object.fromEntries(both) });
  };

  return {
    hooks: hooksAfter({}),
    options(given) {
      const { hooks, canUseTool } = fieldsOf(given);
      if (typeof canUseTool !== 'function') return { ...given, hooks: hooksAfter(fieldsOf(hooks)) };
      // No hook fires between a permission's answer and the end of its tool, so the card would go on waiting.
      const reportingAnswer = async (/** @type {unknown[]} */ ...args) => {
        const answer = await canUseTool(...args);
        const { behavior } = fieldsOf(answer);
        if (behavior) sessions.answered({ tool_name: args[0], tool_use_id: fieldsOf(args[2]).toolUseID, behavior });
        return answer;
      };
      return { ...given, hooks: hooksAfter(fieldsOf(hooks)), canUseTool: reportingAnswer };
    },
    async *watch(messages) {
      const ids = new Set();
      let failure;
      try {
        for await (const message of messages) {
          const fields = fieldsOf(message);
          ids.add(fields.session_id);
          if (fields.type === 'result') sessions.endTurn(fields.session_id, unhookedEnding(fields));
          yield message;
        }
      } catch (error) {
        failure = error;
        throw error;
      } finally {
        await sessions.end({ error: failure }, ids);
      }
    },
    close: sessions.close,
  };
}

/** @type {typeof import('./index.js').createPipe} */
export function createPipe(options = {}) {
  const { session = randomUUID(), cwd = process.cwd(), output = print } = options;
  const complaints = createComplaints(options);
  const road = httpRoad(options, complaints);
  const sessions = createSessions(road, complaints);
  const steps = createSteps(sessions.report);

  const sieve = createSieve((line) => {
    const { headspace: stamp, ...fields } = parseFields(line);
    const { hook_event_name, type, name, input, path } = fields;
    const about = { session_id: fields.session_id ?? session, cwd: fields.cwd ?? cwd };
    if (isText(hook_event_name)) sessions.report({ ...fields, session_id: about.session_id }, stampIn(stamp));
    else if (type === 'tool_call' && isText(name)) steps.begin(about, name, input);
    else if (type === 'file_written' && isText(path)) steps.wrote(about, path);
    else {
      if (type === 'tool_call') complaints.drop(1, 'expected text in the "name" of a tool_call line');
      if (type === 'file_written') complaints.drop(1, 'expected text in the "path" of a file_written line');
      if (line.startsWith(MARK)) complaints.drop(1, 'its line was cut short, or mixed with other output');
      return false;
    }
    return true;
  }, complaints);

  /** @param {() => Buffer} sift */
  async function passOn(sift) {
    try {
      const bytes = sift();
      if (bytes.length > 0) await output(bytes);
    } catch (error) {
      complaints.say(`Cannot pass output on: ${messageOf(error)}.`);
    }
  }

  return {
    async write(chunk) {
      await passOn(() => sieve.write(chunk));
      await road.room();
    },
    async close(outcome = {}) {
      const passed = passOn(sieve.end);
      steps.finish(outcome);
      const [receipt] = await Promise.all([sessions.close(outcome), passed]);
      return receipt;
    },
  };
}

/** @type {Set<{ beforeExit(): void, exit(code: number): void }>} What is left to do if nobody calls close(). */
const unclosed = new Set();
process.on('beforeExit', () => {
  for (const { beforeExit } of unclosed) beforeExit();
});
process.on('exit', (code) => {
  for (const { exit } of unclosed) exit(code);
});

/**
 * Gives each session the start and the end that the Agent SDK does not fire.
 * @param {Road} road
 * @param {Complaints} complaints
 */
function createSessions(road, complaints) {
  /** @type {Map<unknown, { inTurn: boolean, calls: Set<unknown> }>} */
  const open = new Map();
  let lastAt = 0;
  const atExit = {
    beforeExit: () => open.size > 0 && close({ exitCode: Number(process.exitCode ?? 0) }),
    exit(/** @type {number} */ exitCode) {
      void end({ exitCode });
      road.giveUp();
      complaints.sumUp();
    },
  };

  /** @type {(payload: Fields, stamp?: Stamp) => void} */
  function send(payload, stamp) {
    // The server orders events by time, and many can share a millisecond.
    lastAt = Math.max(Date.now(), lastAt + 0.001);
    try {
      const body = JSON.stringify(payload);
      if (Buffer.byteLength(body) > LARGEST_EVENT) throw new Error('it is larger than 32 MB');
      road.send({ id: randomUUID(), at: Number(lastAt.toFixed(3)), ...stamp, body });
    } catch (error) {
      complaints.drop(1, messageOf(error));
    }
  }

  /** @type {(payload: Fields, stamp?: Stamp) => void} */
  function report(payload, stamp) {
    const { session_id, hook_event_name, cwd, agent_id, tool_use_id } = payload;
    const name = String(hook_event_name);
    unclosed.add(atExit);
    // Any other event may be a straggler, and a start would bring its ended session back.
    if (!open.has(session_id) && ['SessionStart', 'PreCompact', ...OPENS_TURN].includes(name)) {
      open.set(session_id, { inTurn: false, calls: new Set() });
      const start = { session_id, hook_event_name: 'SessionStart', source: 'sdk', cwd };
      if (name !== 'SessionStart') send(start, stamp && { ...stamp, id: `${stamp.id}-start` });
    }
    send(payload, stamp);
    const session = open.get(session_id);
    session?.calls[name === 'PreToolUse' ? 'add' : 'delete'](tool_use_id);
    if (session && !agent_id)
      session.inTurn = OPENS_TURN.includes(name) || (session.inTurn && !ENDS_TURN.includes(name));
    if (name === 'SessionEnd') open.delete(session_id);
  }

  /** @param {Fields} answer */
  function answered(answer) {
    for (const [session_id, { calls }] of open)
      if (calls.has(answer.tool_use_id)) report({ session_id, hook_event_name: 'PermissionAnswered', ...answer });
  }

  /** @type {(session_id: unknown, ending: Fields | undefined) => void} */
  function endTurn(session_id, ending) {
    if (ending && open.get(session_id)?.inTurn) report({ session_id, ...ending });
  }

  /** @type {(outcome: Outcome, ids?: Iterable<unknown>) => Promise<void>} */
  async function end(outcome, ids = open.keys()) {
    for (const session_id of ids) {
      endTurn(session_id, failureIn(outcome));
      if (open.has(session_id)) report({ session_id, hook_event_name: 'SessionEnd', reason: 'other' });
    }
    if ((await road.flush()) && open.size === 0) unclosed.delete(atExit);
    complaints.sumUp();
  }

  /** @param {Outcome} [outcome] */
  async function close(outcome = {}) {
    await end(outcome);
    road.giveUp();
    if (open.size === 0) unclosed.delete(atExit);
    return { dropped: complaints.sumUp() };
  }

  return { report, answered, endTurn, end, close };
}

/**
 * A turn that runs into a limit, or that a hook stops, ends with no hook of its own. The others are left to their
 * hooks, because an app may read their results only after the next turn has begun.
 * @param {Fields} result
 */
function unhookedEnding({ subtype, terminal_reason: reason = 'completed', num_turns, errors }) {
  if (num_turns !== 0 && /^(completed|api_error|aborted)/.test(String(reason))) return undefined;
  if (subtype === 'success') return { hook_event_name: 'Stop' };
  return { hook_event_name: 'StopFailure', error: subtype, error_details: [errors].flat().join('\n') };
}

/**
 * The event that ends a turn which was still running at a bad end.
 * @param {Outcome} outcome
 */
function failureIn({ exitCode, signal, error }) {
  const details = error ? messageOf(error) : signal ? `Ended by ${signal}` : exitCode && `Exit code ${exitCode}`;
  if (!details) return undefined;
  const isInterrupt = signal === 'SIGINT' || /\baborted\b/.test(details);
  if (isInterrupt) return { hook_event_name: 'Interrupt', error_details: details };
  return { hook_event_name: 'StopFailure', error: 'agent_failed', error_details: details };
}

/**
 * Turns the short forms into tool events. A step has no end of its own: it runs until the next one begins.
 * @param {(payload: Fields) => void} report
 */
function createSteps(report) {
  /** @type {Map<unknown, Fields | undefined>} The running step of each session that has had any. */
  const running = new Map();

  /** @type {(about: Fields, tool_name: string, tool_input: Fields) => Fields} */
  function start(about, tool_name, tool_input) {
    const step = { ...about, tool_name, tool_input, tool_use_id: `step_${randomUUID()}` };
    report({ ...step, hook_event_name: 'PreToolUse' });
    return step;
  }

  /** @type {(step: Fields | undefined, error?: string) => void} */
  function complete(step, error) {
    if (step) report({ ...step, hook_event_name: error ? 'PostToolUseFailure' : 'PostToolUse', error });
  }

  return {
    /** @type {(about: Fields, tool: string, input: unknown) => void} */
    begin(about, tool, input) {
      complete(running.get(about.session_id));
      // A card shows a description, whatever the tool.
      const fields = isText(input) ? { description: input } : isFields(input) ? input : { input };
      running.set(about.session_id, start(about, tool, fields));
    },
    /** @type {(about: Fields, file_path: string) => void} */
    wrote(about, file_path) {
      const step = running.get(about.session_id);
      // A Write or an Edit is over once its file is written. Any other tool may write several and go on.
      const isOver = /^(Write|Edit)$/.test(`${step?.tool_name}`) && fieldsOf(step?.tool_input).file_path === file_path;
      complete(isOver ? step : start(about, 'Write', { file_path }));
      running.set(about.session_id, isOver ? undefined : step);
    },
    /** @param {Outcome} outcome */
    finish(outcome) {
      const failure = failureIn(outcome);
      for (const [session_id, step] of running) {
        complete(step, failure?.error_details);
        if (!failure) report({ session_id, hook_event_name: 'Stop' });
      }
      running.clear();
    },
  };
}

/**
 * Takes the event lines out of a stream and gives back the rest, holding only what may still become an event.
 * Its strings are latin1, one character a byte, so that any bytes come out as they went in.
 * @param {(line: string) => boolean} take Says whether a line was an event.
 * @param {Complaints} complaints
 */
function createSieve(take, complaints) {
  const openers = ['{', '\xef\xbb\xbf{'];
  let [held, passed, halfCharacter] = ['', '', ''];
  let isLineStart = true;
  let isObject = false;

  /** @param {number} length */
  function pass(length) {
    passed += held.slice(0, length);
    held = held.slice(length);
    isLineStart &&= length === 0;
  }

  /** Passes on all that comes before the first place where an event could begin. */
  function passText() {
    const mayOpen = (/** @type {string} */ opener, at = 0) => opener.startsWith(held.slice(at, at + opener.length));
    const opener = isLineStart ? openers.find((start) => mayOpen(start)) : undefined;
    let start = opener ? 0 : held.indexOf('{');
    while (!opener && start !== -1 && !mayOpen(MARK, start)) start = held.indexOf('{', start + 1);
    pass(start === -1 ? held.length : start);
    isObject = held.startsWith(opener ?? MARK);
  }

  function endLine() {
    while (held && !(isObject && take(Buffer.from(held, 'latin1').toString()))) {
      const mark = held.indexOf(MARK, 1);
      pass(mark === -1 ? held.length : mark);
    }
    [held, isLineStart, isObject] = ['', true, false];
  }

  /** @type {(bytes: Buffer, isLast?: boolean) => Buffer} */
  function sift(bytes, isLast) {
    for (const piece of bytes.toString('latin1').split(/(?<=\n)/)) {
      held += piece;
      if (!isObject) passText();
      if (piece.endsWith('\n') || isLast) endLine();
      if (held.length <= LARGEST_EVENT) continue;
      complaints.say('Passed on a line of more than 32 MB unread. If it was an event, that is lost.');
      pass(held.length);
      isObject = false;
    }
    const output = Buffer.from(passed, 'latin1');
    passed = '';
    return output;
  }

  return {
    /** @param {string | Uint8Array} chunk */
    write(chunk) {
      if (typeof chunk !== 'string') return sift(Buffer.from(chunk));
      // A string can be cut between the two halves of an emoji.
      const text = halfCharacter + chunk;
      halfCharacter = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : '';
      return sift(Buffer.from(halfCharacter ? text.slice(0, -1) : text));
    },
    end: () => sift(Buffer.from(halfCharacter), true),
  };
}

/**
 * Posts events one at a time, in order, from a bounded queue. A wait for the next try keeps no process alive.
 * @param {DeliveryOptions} options
 * @param {Complaints} complaints
 */
function httpRoad(options, complaints) {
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
      if (failure) complaints.drop(1, failure.reason);
      shift();
    }
    draining = undefined;
    if (queue.length === 0) return true;
    complaints.say(`Events are waiting: ${outage}.`);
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
      for (; size > LARGEST_QUEUE; shift()) complaints.drop(1, '64 MB of newer events are waiting');
      if (!outage || queue.length === 1) void flush();
    },
    /** Holds a fast source to the pace of a server that is taking events. */
    room: () => (size > LARGEST_QUEUE / 8 && !outage ? flush() : undefined),
    giveUp() {
      complaints.drop(queue.splice(0).length, outage ?? 'the process exited before close() had finished');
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

/** @type {(options: DeliveryOptions, complaints: Complaints) => Road} */
function stdoutRoad({ timeoutMs = TIMEOUT_MS }, complaints) {
  let written = Promise.resolve();
  let unwritten = 0;
  return {
    send({ body, ...stamp }) {
      if (process.stdout.writableLength > LARGEST_QUEUE) throw new Error('64 MB of output are waiting to be read');
      written = print(`{"headspace":${JSON.stringify(stamp)},${body.slice(1)}\n`)
        .catch((error) => complaints.drop(1, `cannot write to stdout (${messageOf(error)})`))
        .finally(() => unwritten--);
      unwritten++;
    },
    flush: () => Promise.race([written.then(() => true), sleep(timeoutMs, false, { ref: false })]),
    giveUp() {
      if (unwritten > 0 && process.stdout.writableLength > 0) complaints.say('Events are still unread in stdout.');
    },
  };
}

/**
 * Writes to stdout. A closed one rejects, where it would otherwise end the process.
 * @param {string | Uint8Array} data
 * @returns {Promise<void>}
 */
function print(data) {
  return new Promise((done, failed) => {
    process.stdout.write(data, (error) => {
      if (!error) return done();
      if (process.stdout.listenerCount('error') === 0) process.stdout.once('error', failed);
      failed(error);
    });
  });
}

/**
 * Says what went wrong, each thing once, and counts the events that it cost.
 * @param {DeliveryOptions} options
 */
function createComplaints({ onError = (error) => console.error(`headspace: ${error.message}`) }) {
  const said = new Set();
  let [dropped, toldOf] = [0, 0];

  /** @param {string} message */
  function say(message) {
    if (said.has(message)) return false;
    if (said.size === COMPLAINTS_KEPT) said.clear();
    said.add(message);
    const tell = async () => onError(new Error(message));
    tell().catch((error) => console.error(`headspace: ${message} (onError failed: ${messageOf(error)})`));
    return true;
  }

  return {
    say,
    /** @type {(count: number, reason: string) => void} */
    drop(count, reason) {
      dropped += count;
      if (count > 0 && say(`Dropped ${count === 1 ? 'an event' : `${count} events`}: ${reason}.`)) toldOf += count;
    },
    sumUp() {
      if (dropped > toldOf) say(`Dropped ${dropped} events in all.`);
      toldOf = dropped;
      return dropped;
    },
  };
}

/** @type {(value: unknown) => Stamp | undefined} */
function stampIn(value) {
  const { id, at } = fieldsOf(value);
  const isValid = isText(id) && /^[\w-]{1,50}$/.test(id) && typeof at === 'number' && at >= 1 && at < 1e14;
  return isValid ? { id, at } : undefined;
}

/** @type {(text: string) => Fields} None, if the text is not a JSON object. */
function parseFields(text) {
  try {
    return fieldsOf(JSON.parse(text.trim()));
  } catch {
    return {};
  }
}

/** @param {unknown} value @returns {value is Fields} */
const isFields = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);
/** @type {(value: unknown) => Fields} */
const fieldsOf = (value) => (isFields(value) ? value : {});
/** @param {unknown} value @returns {value is string} */
const isText = (value) => typeof value === 'string' && value !== '';
/** @type {(error: unknown) => string} */
const messageOf = (error) => (error instanceof Error ? error.message : String(error));
