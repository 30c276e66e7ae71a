import { randomUUID } from 'node:crypto';
import { messageOf } from './fields.js';
import { LARGEST_EVENT } from './transports.js';

/** @import { Fields } from './fields.js' */
/** @import { Stamp, Transport } from './transports.js' */
/** @import { ErrorLog } from './errors.js' */
/** @import { Outcome } from '../index.js' */

const OPENS_TURN = ['UserPromptSubmit', 'PreToolUse'];
const ENDS_TURN = ['Stop', 'StopFailure', 'Interrupt'];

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
 * @param {Transport} transport
 * @param {ErrorLog} errors
 */
export function createSessions(transport, errors) {
  /** @type {Map<unknown, { inTurn: boolean, calls: Set<unknown> }>} */
  const open = new Map();
  let lastAt = 0;
  const atExit = {
    beforeExit: () => open.size > 0 && close({ exitCode: Number(process.exitCode ?? 0) }),
    exit(/** @type {number} */ exitCode) {
      void end({ exitCode });
      transport.giveUp();
      errors.sumUp();
    },
  };

  /** @type {(payload: Fields, stamp?: Stamp) => void} */
  function send(payload, stamp) {
    // The server orders events by time, and many can share a millisecond.
    lastAt = Math.max(Date.now(), lastAt + 0.001);
    try {
      const body = JSON.stringify(payload);
      if (Buffer.byteLength(body) > LARGEST_EVENT) throw new Error('it is larger than 32 MB');
      transport.send({ id: randomUUID(), at: Number(lastAt.toFixed(3)), ...stamp, body });
    } catch (error) {
      errors.drop(1, messageOf(error));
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
    if ((await transport.flush()) && open.size === 0) unclosed.delete(atExit);
    errors.sumUp();
  }

  /** @param {Outcome} [outcome] */
  async function close(outcome = {}) {
    await end(outcome);
    transport.giveUp();
    if (open.size === 0) unclosed.delete(atExit);
    return { dropped: errors.sumUp() };
  }

  return { report, answered, endTurn, end, close };
}

/**
 * The event that ends a turn which was still running at a bad end.
 * @param {Outcome} outcome
 */
export function failureIn({ exitCode, signal, error }) {
  const details = error ? messageOf(error) : signal ? `Ended by ${signal}` : exitCode && `Exit code ${exitCode}`;
  if (!details) return undefined;
  const isInterrupt = signal === 'SIGINT' || /\baborted\b/.test(details);
  if (isInterrupt) return { hook_event_name: 'Interrupt', error_details: details };
  return { hook_event_name: 'StopFailure', error: 'agent_failed', error_details: details };
}
