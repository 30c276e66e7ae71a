// What a rule sends. It is made only of masked text: a request's raw input never leaves by this way.

import { randomUUID } from 'node:crypto';
import type { Services } from '../../adapters/adapters.ts';
import { objectsOf, textOf } from '../../lib/json.ts';
import { maskCredentials } from '../../lib/sanitize.ts';
import { isoTime, oneLine } from '../../lib/text.ts';
import { startProblem } from '../../state/board.ts';
import { type LoggedEvent, requestIn } from '../../state/event.ts';
import { callLabel } from '../../state/facts.ts';
import { type Notice, SESSION_FIELDS } from '../../state/notice.ts';
import { sessionPath } from '../../state/paths.ts';
import type { Session, WaitingReason } from '../../state/session.ts';
import type { SessionView } from '../../state/view-schema.ts';
import type { Trigger } from './trigger.ts';

type Deps = Pick<Services, 'clock' | 'machines' | 'present'>;

export type QueuedNotice = Omit<Notice, 'url'> & {
  /** The address may change while it waits, so only the path is kept. The first release kept none. */
  path?: string;
  /** Names the turn whose end it tells of. */
  turn?: string;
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
export function noticeOf(
  deps: Deps,
  rule: string,
  trigger: Trigger,
  about: Session | null,
  entry?: LoggedEvent,
): QueuedNotice {
  const { present, machines, clock } = deps;
  const shown = about && present.view(about);
  const { what, detail, urgent = false } = entry ? eventWords(entry) : stateWords(trigger, shown);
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
    path: shown
      ? pathTo(shown, entry ? requestIn(entry) : about && trigger.isAboutWaitOf(about) && trigger.request(shown))
      : '/',
    session: session as Notice['session'],
    event: null,
  };
}

const pathTo = (session: SessionView, request: { id: string } | undefined | false | null): string =>
  request ? sessionPath(session, 'requests', request.id) : sessionPath(session);

function eventWords({ type, source, summary, data }: LoggedEvent): Words {
  if (source !== 'headspace') return { what: `: ${type}`, detail: summary };
  if (type === 'UsageLimit') {
    const resets = textOf(data.resets_at);
    const when =
      resets && new Date(resets).toLocaleString('en-GB', { weekday: 'long', hour: '2-digit', minute: '2-digit' });
    return { what: `: ${summary}`, detail: when && `It resets on ${when}.`, urgent: Number(data.percent_used) >= 100 };
  }
  return { what: `: ${summary}`, detail: textOf(data.summary), urgent: data.outcome === 'failed' };
}

function stateWords(trigger: Trigger, shown: SessionView | null): Words {
  const { zone, error, finished, needs_you } = trigger.when;
  const { context, last_turn: turn, state, prompt } = shown ?? {};
  if (zone && context) {
    const what = ` has used ${Math.floor((context.tokens * 100) / context.window)}% of its context`;
    return { what, detail: null, urgent: context.zone === 'red' };
  }

  const problem = needs_you && shown && startProblem(shown);
  if (problem)
    return {
      what: shown.launch?.status === 'failed' ? ' did not start' : ' waits to start',
      detail: problem,
      urgent: true,
    };
  if (turn?.outcome === 'error' && (error || state === 'idle'))
    return { what: ' hit an error', detail: [turn.error, turn.message].filter(Boolean).join(': '), urgent: true };
  if (needs_you && shown?.closing_question) return { what: ' asks you', detail: shown.closing_question, urgent: true };
  if (finished || (state === 'idle' && turn?.outcome === 'done'))
    return { what: ' has finished', detail: turn?.message };
  const request = shown && trigger.request(shown);
  if (request) {
    const { reason, tool_name, summary } = request;
    const asked = reason === 'askUserQuestion' ? objectsOf(request.tool_input.questions).length : 0;
    return {
      what: asked > 1 ? ` has ${asked} questions` : ` ${WAITS[reason]}`,
      detail: callLabel(reason === 'permission_prompt' ? tool_name : null, summary),
      urgent: true,
    };
  }
  if (state !== 'processing') return { what: state === 'ended' ? ' has ended' : ' is idle', detail: null };
  const call = shown && trigger.call(shown);
  return call ? { what: ` is running ${call.name}`, detail: call.summary } : { what: ' is working', detail: prompt };
}
