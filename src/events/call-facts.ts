// What the tool events say.
import { type JsonObject, objectOf, objectsOf, textOf } from '../json.ts';
import type { CallFields, Fact } from '../state/observation.ts';
import type { Task } from '../state/session.ts';
import { oneLine } from '../text.ts';
import { sanitize } from './sanitize.ts';
import { fileWrittenBy, fingerprintOf, isDelegation, PLAN_TOOL, subjectOf, UNNAMED_TOOL } from './tools.ts';

// An open call's input is saved with its session at every event, so less of it is kept than in the log.
const LONGEST_KEPT_INPUT = 4096;
const TASK_STATUSES: Task['status'][] = ['pending', 'in_progress', 'completed', 'deleted'];

export function callStarted(payload: JsonObject): Fact[] {
  const call = callFields(payload);
  const input = objectOf(payload.tool_input);
  const isLong = call.tool !== PLAN_TOOL && JSON.stringify(input).length > LONGEST_KEPT_INPUT;
  return [{ kind: 'call-started', call, input: isLong ? sanitize(input, LONGEST_KEPT_INPUT) : input }];
}

export const callEnded = (payload: JsonObject, failed: boolean): Fact => ({
  kind: 'call-ended',
  call: callFields(payload),
  failed,
});

export function callSucceeded(payload: JsonObject): Fact[] {
  const call = callFields(payload);
  const input = objectOf(payload.tool_input);
  const response = objectOf(payload.tool_response);
  const path = fileWrittenBy(call.tool, input);
  return [
    { kind: 'call-ended', call, failed: false },
    ...(path ? [{ kind: 'file-written', path } as const] : []),
    ...taskFacts(call.tool, input, response),
    ...(isDelegation(call.tool) ? delegationFacts(call.id, input, response) : []),
  ];
}

function callFields(payload: JsonObject): CallFields {
  const tool = oneLine(textOf(payload.tool_name) ?? UNNAMED_TOOL);
  const { tool_input: input } = payload;
  return {
    id: textOf(payload.tool_use_id) ?? null,
    tool,
    subject: subjectOf(input),
    fingerprint: fingerprintOf(tool, input),
  };
}

function delegationFacts(callId: string | null, input: JsonObject, response: JsonObject): Fact[] {
  const id = textOf(response.agentId);
  if (!id) return [];
  const background = response.status === 'async_launched';
  const type = textOf(response.agentType) ?? textOf(input.subagent_type) ?? null;
  const linked: Fact = { kind: 'subagent-linked', id, type, task: subjectOf(input) || null, callId, background };
  return background ? [linked] : [linked, { kind: 'subagent-ended', id }];
}

function taskFacts(tool: string, input: JsonObject, response: JsonObject): Fact[] {
  const statusOf = (value: unknown): Task['status'] | undefined => TASK_STATUSES.find((status) => status === value);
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

export function taskChanged(taskId: unknown, subject: unknown, status?: Task['status']): Fact[] {
  const id = textOf(taskId);
  return id ? [{ kind: 'task-changed', id, subject: oneLine(textOf(subject) ?? '') || undefined, status }] : [];
}
