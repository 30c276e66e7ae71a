// What the tool events say.

import { amountOf, type JsonObject, objectOf, objectsOf, textOf } from '../../../lib/json.ts';
import { labelOf, oneLine } from '../../../lib/text.ts';
import type { CallFields, CallOutcome, Fact, FactOf } from '../../../state/facts.ts';
import type { AgentTask } from '../../../state/working-state.ts';
import { plainText } from '../../describe.ts';
import { pullRequestFacts } from '../../pull-requests.ts';
import { callOf, textIn } from '../tools.ts';

type CallEnded = FactOf<'call-ended'>;

const TASK_STATUSES: AgentTask['status'][] = ['pending', 'in_progress', 'completed', 'deleted'];
const REJECTION =
  /^(The user doesn't want to proceed with this tool use|Permission for this tool use was denied|The user (denied this request|declined to answer|did not approve this plan)\.)/;
const REFUSAL =
  /^(<tool_use_error>)?(Permission to use .* has been denied|Claude requested permissions to .* but you haven't granted it yet|File is in a directory that is denied)/;
const REASON = /^[^\n]*[Tt]he user said:\s*([\s\S]+)/;
const INTERRUPTION = /\[Request interrupted by user[^\]]*\]\s*$/;

function ended(
  payload: JsonObject,
  outcome: CallOutcome,
  basis: CallEnded['basis'],
  result: unknown,
  denial?: CallEnded['denial'],
): CallEnded {
  const durationMs = amountOf(payload.duration_ms);
  return {
    kind: 'call-ended',
    call: callOf(payload),
    outcome,
    basis,
    denial,
    input: payload.tool_input,
    result,
    durationMs,
  };
}

export function callSucceeded(payload: JsonObject, basis: CallEnded['basis']): Fact[] {
  const [input, response] = [objectOf(payload.tool_input), objectOf(payload.tool_response)];
  const end = ended(payload, response.backgroundedByTurnAbort ? 'interrupted' : 'ok', basis, payload.tool_response);
  const { call } = end;
  // It has only been moved to the background, so its result is still open.
  if (response.backgroundTaskId) call.isCheck = false;
  if (call.category === 'delegate') return [end, ...delegationFacts(call, input, response)];
  if (call.category === 'plan' || call.category === 'question')
    return [end, ...decisions(call, { ...input, ...response })];
  return [
    end,
    ...taskFacts(call.tool, input, response),
    ...pullRequestFacts(call, textOf(input.command), payload.tool_response),
  ];
}

export function callFailed(payload: JsonObject, basis: CallEnded['basis']): Fact[] {
  const error = textOf(payload.error) ?? '';
  // A hook reports only calls that ran, so in its error these words would be the tool's own.
  const mayBeDenied = basis === 'result' && payload.is_interrupt !== true;
  const isRefused = payload.is_denied === true || REFUSAL.test(error.slice(0, 2000));
  const denial = mayBeDenied
    ? (denialIn(error) ?? (isRefused ? { by: 'cli' as const, reason: withoutTags(error) } : undefined))
    : undefined;
  const wasInterrupted = payload.is_interrupt === true || INTERRUPTION.test(error.slice(-100));
  const outcome = denial ? 'denied' : wasInterrupted ? 'interrupted' : 'failed';
  // A tool that finds fault with its input fires no hook, and nobody was asked.
  const isOwnError = outcome === 'failed' && error.startsWith('<tool_use_error>');
  return [ended(payload, outcome, isOwnError ? 'report' : basis, payload.error, denial)];
}

export const callDenied = (payload: JsonObject): Fact[] => [
  ended(payload, 'denied', 'report', payload.reason, { by: 'cli', reason: textOf(payload.reason) ?? null }),
];

/** A batch is the only hook for a call that the user turned down with feedback. */
export const batchEnded = ({ tool_calls }: JsonObject): Fact[] =>
  objectsOf(tool_calls)
    .filter((call) => textOf(call.tool_use_id))
    .map((call) => ended(call, 'denied', 'omission', call.tool_response, denialIn(textIn(call.tool_response))));

/** A result without what Claude Code wraps it in, or adds to it, for the model. */
function withoutTags(result: string): string {
  const reminder = result.trimEnd().endsWith('</system-reminder>') ? result.indexOf('<system-reminder>') : -1;
  const text = (reminder === -1 ? result : result.slice(0, reminder)).trim();
  return text.replace(/^<(tool_use_error|error)>(.*)<\/\1>$/s, '$2').trim();
}

/** Why a call was turned down or stopped, without the sentences that only tell the model what to do next. */
export const reasonIn = (result: string): string =>
  REJECTION.test(result) ? (denialIn(result)?.reason ?? '') : withoutTags(result.replace(INTERRUPTION, ''));

/** Reads the result that Claude Code gives the model for a call that the user turned down. */
function denialIn(result: string): CallEnded['denial'] {
  if (!REJECTION.test(result)) return undefined;
  // Claude Code may append a note of its own.
  return { by: 'user', reason: REASON.exec(result)?.[1]?.split('<system-reminder>')[0]?.trim() || null };
}

function delegationFacts(call: CallFields, input: JsonObject, response: JsonObject): Fact[] {
  const id = textOf(response.agentId);
  if (!id) return [];
  const background = response.status === 'async_launched';
  const type = textOf(response.agentType) ?? textOf(input.subagent_type) ?? null;
  const linked: Fact = { kind: 'subagent-linked', id, type, task: call.subject || null, callId: call.id, background };
  if (background) return [linked];
  const figures = { durationMs: amountOf(response.totalDurationMs), tokens: amountOf(response.totalTokens) };
  const result = response.status === 'completed' && {
    outcome: 'completed' as const,
    text: textOf(textIn(response.content)),
    ...figures,
  };
  return [linked, { kind: 'subagent-ended', id, ...result }];
}

function decisions({ category }: CallFields, { answers, plan, isAgent }: JsonObject): Fact[] {
  // A subagent's plan goes to its parent, not to the user.
  if (category === 'plan')
    return textOf(plan) && !isAgent ? [{ kind: 'decided', about: 'plan', text: textOf(plan), said: null }] : [];
  return Object.entries(objectOf(answers)).map(([text, answer]) => {
    return { kind: 'decided', about: 'answer', text, said: [answer].flat().map(plainText).join(', ') };
  });
}

function taskFacts(tool: string, input: JsonObject, response: JsonObject): Fact[] {
  const statusOf = (value: unknown): AgentTask['status'] | undefined =>
    TASK_STATUSES.find((status) => status === value);
  if (tool === 'TodoWrite') {
    const tasks = objectsOf(input.todos).map((todo, index) => ({
      id: `todo-${index + 1}`,
      subject: oneLine(textOf(todo.content) ?? ''),
      status: statusOf(todo.status) ?? 'pending',
    }));
    return [{ kind: 'tasks-listed', tasks }];
  }
  if (tool === 'TaskCreate') return taskChanged(objectOf(response.task).id, input.subject);
  return tool === 'TaskUpdate' ? taskChanged(input.taskId, input.subject, statusOf(input.status)) : [];
}

export function taskChanged(taskId: unknown, subject: unknown, status?: AgentTask['status']): Fact[] {
  const id = textOf(taskId);
  return id ? [{ kind: 'task-changed', id, subject: labelOf(subject), status }] : [];
}
