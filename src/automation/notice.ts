// What a rule sends. It is made only of masked text: a request's raw input never leaves by this way.
import { randomUUID } from 'node:crypto';
import type { Core } from '../core.ts';
import type { Entry } from '../events/entry.ts';
import { maskCredentials, sanitize } from '../events/sanitize.ts';
import { subjectOf } from '../events/tools.ts';
import { textOf } from '../json.ts';
import type { EventJson, SessionJson } from '../present/schemas.ts';
import type { Session, WaitingReason } from '../state/session.ts';
import { isoTime, oneLine } from '../text.ts';
import type { Trigger } from './trigger.ts';

const SESSION_FIELDS = [
  'session_id',
  'agent_id',
  'machine',
  'project',
  'cwd',
  'title',
  'branch',
  'state',
  'waiting_reason',
  'state_since',
  'context',
] as const;

export type Notice = {
  version: 1;
  /** The same on every attempt, so that a receiver can tell a repeat. */
  id: string;
  rule: string;
  at: string;
  title: string;
  message: string;
  urgent: boolean;
  session: Pick<SessionJson, (typeof SESSION_FIELDS)[number]> | null;
  event: EventJson | null;
};

interface Words {
  what: string;
  detail: string | null | undefined;
  urgent?: boolean;
}

const LONGEST_MESSAGE = 500;

const WAITS: Record<WaitingReason, string> = {
  permission_prompt: 'needs permission',
  askUserQuestion: 'has a question',
  plan_approval: 'has a plan to approve',
  elicitation: 'needs input',
};

/** `event` is left empty: it is in the log, and is filled in when the notice is sent. */
export function noticeOf(core: Core, rule: string, trigger: Trigger, about: Session | null, entry?: Entry): Notice {
  const { present, machines, clock } = core;
  const shown = about && present.session(about);
  const { what, detail, urgent = false } = entry ? eventWords(entry) : stateWords(trigger, about, shown);
  const machineId = entry?.machineId ?? about?.machineId ?? machines.localId;
  const where = machineId === machines.localId ? '' : ` on ${machines.labelOf(machineId)}`;
  const session = shown && Object.fromEntries(SESSION_FIELDS.map((field) => [field, shown[field]]));
  return {
    version: 1,
    id: randomUUID(),
    rule,
    at: isoTime(clock.now()),
    title: oneLine(`${shown?.project ?? 'A session'}${where}${what}`),
    message: oneLine(maskCredentials(detail || shown?.title || rule), LONGEST_MESSAGE),
    urgent,
    session: session as Notice['session'],
    event: null,
  };
}

function eventWords({ type, source, summary, data }: Entry): Words {
  if (source !== 'headspace') return { what: `: ${type}`, detail: summary };
  return { what: `: ${summary}`, detail: textOf(data.summary), urgent: data.outcome === 'failed' };
}

function stateWords(trigger: Trigger, session: Session | null, shown: SessionJson | null): Words {
  const { zone, error, finished } = trigger.when;
  const { context, last_turn: turn, state, prompt } = shown ?? {};
  if (zone && context) {
    const what = ` has used ${Math.floor((context.tokens * 100) / context.window)}% of its context`;
    return { what, detail: null, urgent: context.zone === 'red' };
  }
  if (turn?.outcome === 'error' && (error || state === 'idle'))
    return { what: ' hit an error', detail: [turn.error, turn.message].filter(Boolean).join(': '), urgent: true };
  if (finished || (state === 'idle' && turn?.outcome === 'done'))
    return { what: ' has finished', detail: turn?.message };
  const request = session && trigger.request(session);
  if (request) {
    const input = sanitize(request.input);
    const subject = subjectOf(input) || textOf(input.message);
    const named = request.reason === 'permission_prompt' ? [request.tool, subject] : [subject];
    return { what: ` ${WAITS[request.reason]}`, detail: named.filter(Boolean).join(': '), urgent: true };
  }
  if (state !== 'processing') return { what: state === 'ended' ? ' has ended' : ' is idle', detail: null };
  const call = session && trigger.call(session);
  return call ? { what: ` is running ${call.tool}`, detail: call.subject } : { what: ' is working', detail: prompt };
}
