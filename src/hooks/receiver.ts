import type { Hooks } from '../adapters/adapter.ts';
import type { Services } from '../adapters/adapters.ts';
import { HttpError } from '../lib/errors.ts';
import { objectOf } from '../lib/json.ts';
import { mayHaveRunHere } from '../lib/processes.ts';
import { sanitize } from '../lib/sanitize.ts';
import { oneLine } from '../lib/text.ts';
import { checkerFor } from '../lib/validate.ts';
import { deliveryAt, type Receipt, type SessionEvent } from '../state/event.ts';
import { isSameProcess } from '../state/lifecycle.ts';
import type { Attributes } from '../state/working-state.ts';
import type { OwnChange } from '../tracker/change.ts';
import { NamedPayloadSchema, PayloadSchema, PROBE_EVENT } from './payload.ts';
import { RepeatedHooks } from './repeats.ts';
import type { HookStatus } from './status.ts';

type Deps = Pick<Services, 'config' | 'clock' | 'log' | 'tracker' | 'machines' | 'adapters'>;

/** A hook event, by whichever way it came. */
export interface HookInput {
  /** Undefined for the usual CLI. */
  cli?: string;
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
  channel?: 'hook' | 'sdk';
  receipt?: Receipt;
  /** A hash of all that the hook script sent, if that is what sent it. */
  content?: string;
  /** Its file in the outbox. Whoever can write there says that it runs here, which leaves its pid to be confirmed. */
  file?: string;
  /** What the hook script saw around it. A process and a terminal are given for the outbox alone. */
  origin?: Pick<Attributes, 'process' | 'terminal' | 'entrypoint' | 'headless'>;
}

export interface Ignored {
  /** Why. */
  ignored: string;
}

/** Resolves once the event is committed. Rejects with an HttpError: 400 for a bad payload, 503 if it cannot be stored. */
export type Receiver = (input: HookInput) => Promise<OwnChange | Ignored>;

const checkPayload = checkerFor(PayloadSchema, 'body');
const checkNamedPayload = checkerFor(NamedPayloadSchema, 'body');

export function createReceiver(
  { config, clock, tracker, machines, adapters, log }: Deps,
  status: HookStatus,
): Receiver {
  const repeats = new RepeatedHooks();

  /** A hook's pid is believed only when it is shown to be the CLI's, here. */
  function isConfirmed(event: SessionEvent, hooks: Hooks): boolean {
    const { machineId, sessionId: id, at, delivery, attributes: { process } = {} } = event;
    if (!process) return false;
    if (isSameProcess(process, tracker.state({ machineId, id })?.attributes.process)) return true;
    return mayHaveRunHere(process, at, delivery === 'live') && !hooks.isContained?.(process.pid, id);
  }

  return async (input) => {
    if (!config.hooks.enabled) {
      status.countDiscarded();
      return { ignored: 'hooks_disabled' };
    }
    const { cli = adapters.usual.cli, machineId, machineName, trusted, receipt, origin, channel = 'hook' } = input;
    const { hooks } = adapters.of({ cli });
    if (!hooks) throw new HttpError(400, `cli: expected one that has hooks, got "${oneLine(cli, 80)}"`);
    const raw = objectOf(input.payload);
    const ignored = hooks.ignores?.(raw);
    if (ignored) return { ignored };
    const error = (input.name ? checkPayload : checkNamedPayload)(input.payload);
    if (error) throw error;
    const name = raw.hook_event_name === PROBE_EVENT ? PROBE_EVENT : (input.name ?? String(raw.hook_event_name));
    const [now, sessionId] = [clock.now(), String(raw.session_id)];
    if (machineName) machines.see({ id: machineId, name: machineName, kind: 'remote', lastSeenAt: now });

    const at = Math.min(input.at ?? now, now);
    const delivery = input.backlog ? 'backlog' : deliveryAt(at, now);
    const translation = hooks.translate({ name, payload: sanitize(raw), raw, channel, origin });
    const envelope = { cli, machineId, sessionId, at, source: 'hook', delivery, trusted, receipt } as const;
    const event: SessionEvent = Object.assign(translation, envelope);
    if (input.file) event.unconfirmedPid = !isConfirmed(event, hooks);
    if (input.content && receipt) {
      const isUnique = event.facts.some((fact) => 'call' in fact && fact.call.id !== null);
      const hook = { receipt: receipt.id, sender: input.file ?? receipt.id, content: input.content, at, isUnique };
      event.mayBeRepeat = repeats.isRepeat(`${machineId}/${sessionId}/${event.subagentId}`, hook);
    }
    const change = await tracker.submit(event);
    log.info({ event: name, session_id: sessionId, state: change.session?.status.state, delivery }, 'hook');
    return change;
  };
}
