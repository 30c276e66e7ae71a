import { randomUUID } from 'node:crypto';
import { eventNamed } from '../catalogue.ts';
import type { Core } from '../core.ts';
import { draftOf } from '../events/entry.ts';
import { observe, PERMISSION_ANSWERED } from '../events/observe.ts';
import { sanitize } from '../events/sanitize.ts';
import { type JsonObject, objectOf } from '../json.ts';
import { projectOf } from '../state/board.ts';
import type { Attributes } from '../state/session.ts';
import type { Receipt } from '../store/progress.ts';
import type { ReceivedHook } from '../tracker/received-hook.ts';
import { type Accepted, deliveryAt, type Report } from '../tracker/report.ts';
import { checkerFor } from '../validate.ts';
import { NamedPayloadSchema, PayloadSchema, PROBE_EVENT } from './payload.ts';
import type { HookStatus } from './status.ts';

/** A hook event, by whichever way it came. */
export interface Arrival {
  /** Undefined if the payload's `hook_event_name` is to say. */
  name: string | undefined;
  payload: unknown;
  /** When it happened, if not now. */
  at?: number;
  /** It was waiting for us, however young it is: the outbox held it when the server started. */
  backlog?: boolean;
  machineId: string;
  /** What another machine calls itself. */
  machineName?: string;
  trusted: boolean;
  road?: 'hook' | 'sdk';
  receipt?: Receipt;
  /** What the hook script saw around it. A process and a terminal are given for the outbox alone. */
  origin?: Pick<Attributes, 'process' | 'terminal' | 'entrypoint' | 'unattended'>;
}

export type Reception =
  ({ status: 'ok' } & ReceivedHook) | { status: 'ignored'; reason: 'hooks_disabled' | 'not_claude_code' };

export type Receiver = (arrival: Arrival) => Promise<Reception>;

const checkPayload = checkerFor(PayloadSchema, 'body');
const checkNamedPayload = checkerFor(NamedPayloadSchema, 'body');

/** Resolves once the event is committed. Rejects with a Refusal: 400 for a bad payload, 503 if it cannot be stored. */
export function createReceiver({ config, clock, tracker, machines, store, log }: Core, status: HookStatus): Receiver {
  /** An event that we do not know is logged and changes no state. */
  function logOnly({
    machineId,
    sessionId,
    observation,
    draft,
    receipt,
    trusted,
    delivery,
  }: Report): Promise<Accepted> {
    return tracker.commit((batch) => {
      const session = batch.session(machineId, sessionId) ?? null;
      const repeated = receipt !== undefined && !store.progress.claim(receipt);
      const about = { at: observation.at, machineId, sessionId, project: session && projectOf(session) };
      if (draft && !repeated) batch.log({ ...draft, ...about, source: 'hook', trusted }, delivery);
      return { session, stateChanged: false, correlation: 'session_id', repeated };
    });
  }

  return async (arrival) => {
    if (!config.hooks.enabled) {
      status.countDiscarded();
      return { status: 'ignored', reason: 'hooks_disabled' };
    }
    const raw = objectOf(arrival.payload);
    // Cursor's CLI reads Claude Code's settings and runs the same hooks.
    if (raw.cursor_version !== undefined) return { status: 'ignored', reason: 'not_claude_code' };
    const refusal = (arrival.name ? checkPayload : checkNamedPayload)(arrival.payload);
    if (refusal) throw refusal;

    const name = raw.hook_event_name === PROBE_EVENT ? PROBE_EVENT : (arrival.name ?? String(raw.hook_event_name));
    if (arrival.machineName)
      machines.see({ id: arrival.machineId, name: arrival.machineName, kind: 'remote', lastSeenAt: clock.now() });
    const requestId = randomUUID();
    const payload = sanitize(raw);
    const report = reportOf(arrival, { name, payload, raw, requestId }, clock.now());
    const accepted = await (eventNamed(name) || name === PERMISSION_ANSWERED
      ? tracker.submit(report)
      : logOnly(report));
    const { machineId, sessionId, delivery, trusted } = report;
    log.info({ event: name, session_id: sessionId, state: accepted.session?.status.state, delivery }, 'hook');
    const opened = accepted.session?.requests.some(({ id }) => id === requestId);
    return {
      status: 'ok',
      ...accepted,
      name,
      payload,
      machineId,
      trusted,
      delivery,
      requestId: opened ? requestId : null,
    };
  };
}

interface Read {
  name: string;
  payload: JsonObject;
  raw: JsonObject;
  requestId: string;
}

function reportOf(arrival: Arrival, { name, payload, raw, requestId }: Read, now: number): Report {
  const { machineId, trusted, receipt, origin, road = 'hook' } = arrival;
  const at = Math.min(arrival.at ?? now, now);
  const observation = observe({ name, payload, raw, at, source: 'hook', requestId });
  return {
    machineId,
    sessionId: String(raw.session_id),
    delivery: arrival.backlog ? 'backlog' : deliveryAt(at, now),
    trusted,
    receipt,
    observation: origin ? { ...observation, attributes: { ...observation.attributes, ...origin } } : observation,
    draft: draftOf(name, payload, road),
    succeeds: name === 'SessionStart' && (payload.source === 'clear' || payload.source === 'resume'),
  };
}
