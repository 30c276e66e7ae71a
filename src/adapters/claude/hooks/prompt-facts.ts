// What a prompt says, and who wrote it.

import { amountOf, type JsonObject, textOf } from '../../../lib/json.ts';
import { labelOf } from '../../../lib/text.ts';
import type { Fact } from '../../../state/facts.ts';

// Claude Code starts turns of its own. Recent versions give such a prompt a `source`; all of them wrap its text.
const SYSTEM_SOURCES: unknown[] = ['system', 'loop_wakeup', 'schedule_wakeup', 'poll_event'];
const SYSTEM_WRAPPER =
  /^\s*<(task-notification|teammate-message|agent-message|cross-session-message|channel|system-reminder)[\s>]/;
const TYPED_COMMAND = /^\/[\w:-]{1,100}(?=\s|$)/;

export function prompted(payload: JsonObject): Fact[] {
  const text = textOf(payload.prompt) ?? '';
  const bySystem = payload.agent_id || SYSTEM_SOURCES.includes(payload.source) || SYSTEM_WRAPPER.test(text);
  const notice = parseTaskNotification(text);
  if (!bySystem) return [{ kind: 'turn-started', author: 'user', text, command: TYPED_COMMAND.exec(text)?.[0] }];
  if (!notice) return [{ kind: 'turn-started', author: 'system', text }];
  const started: Fact = {
    kind: 'turn-started',
    author: 'system',
    text: notice.result ?? notice.status,
    isReport: true,
  };
  return notice.taskId ? [backgroundEnd(notice.taskId, notice, text), started] : [started];
}

function backgroundEnd(id: string, { callId, status, result }: TaskNotification, prompt: string): Fact {
  // The figures follow the result, which may quote anything.
  const usage = prompt.slice(Math.max(0, prompt.lastIndexOf('</result>')));
  const figure = (tag: string): number | undefined => amountOf(Number(new RegExp(`<${tag}>(\\d+)<`).exec(usage)?.[1]));
  return {
    kind: 'subagent-ended',
    id,
    callId: labelOf(callId),
    outcome: status === 'completed' || status === 'failed' ? status : status ? 'interrupted' : undefined,
    text: result,
    durationMs: figure('duration_ms'),
    tokens: figure('(?:subagent|total)_tokens'),
  };
}

/** How Claude Code tells the model that background work has finished. It arrives as a prompt, but the user did not write it. */
interface TaskNotification {
  taskId: string | undefined;
  callId: string | undefined;
  status: string | undefined;
  result: string | undefined;
}

export function parseTaskNotification(prompt: string): TaskNotification | undefined {
  if (!prompt.trimStart().startsWith('<task-notification>')) return undefined;
  const between = (tag: string, end: number = prompt.indexOf(`</${tag}>`)): string | undefined => {
    const start = prompt.indexOf(`<${tag}>`);
    return start === -1 || end < start ? undefined : prompt.slice(start + tag.length + 2, end);
  };
  return {
    taskId: between('task-id'),
    callId: between('tool-use-id'),
    status: between('status'),
    result: between('result', prompt.lastIndexOf('</result>')),
  };
}
