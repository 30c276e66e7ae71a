// What a prompt says, and who wrote it.

import { amountOf, type JsonObject, textOf } from '../../../lib/json.ts';
import { labelOf } from '../../../lib/text.ts';
import type { Fact } from '../../../state/facts.ts';

// Claude Code starts turns of its own. Recent versions give such a prompt a `source`; all of them wrap its text.
const SYSTEM_SOURCES: unknown[] = ['system', 'loop_wakeup', 'schedule_wakeup', 'poll_event'];
const SYSTEM_WRAPPER =
  /^\s*(<(task-notification|teammate-message|agent-message|cross-session-message|channel)[\s>]|Your claude\.ai usage limit has reset\. Continue the task)/;
// An editor, or Claude Code itself, puts these before or after what the user typed.
const CONTEXT_TAGS = 'ide_[a-z_]+|system-reminder|session-start-hook|user-prompt-submit-hook';
const LEADING_CONTEXT = new RegExp(`^(?:\\s*<(${CONTEXT_TAGS})>[\\s\\S]*?</\\1>)+\\s*`);
const CLOSING_TAG = new RegExp(`</(${CONTEXT_TAGS})>$`);
const TYPED_COMMAND = /^\/[\w:-]{1,100}(?=\s|$)/;

// The mod puts this before words that begin with a slash.
const MOD_MARK = '\u200b';

// Claude Code wraps a long paste in these, each on a line of its own.
const PASTE_TAG = /\n{0,2}<\/?pasted_content id="[^">]{0,100}">\n{0,2}/g;

/** A prompt as the user wrote or pasted it. A notice of the CLI's own can only quote a paste, and keeps its tags. */
export function ownWords(prompt: string): string {
  const words = withoutContext(prompt);
  return SYSTEM_WRAPPER.test(words) ? words : words.split(PASTE_TAG).filter(Boolean).join('\n');
}

/** A prompt without the context that was put around it. A paste keeps its tags, so it is never taken for a command or a notice. */
export function withoutContext(prompt: string): string {
  let words = prompt.replace(LEADING_CONTEXT, '');
  if (words.startsWith(`${MOD_MARK}/`)) words = words.slice(1);
  for (;;) {
    const tag = CLOSING_TAG.exec(words.slice(-60).trimEnd())?.[1];
    const start = tag ? words.lastIndexOf(`\n<${tag}>`) : -1;
    if (start === -1) return words;
    words = words.slice(0, start).trimEnd();
  }
}

export function prompted(payload: JsonObject): Fact[] {
  const whole = textOf(payload.prompt) ?? '';
  const text = withoutContext(whole);
  const isWrapped = SYSTEM_WRAPPER.test(text) || (text === '' && whole !== '');
  const notice = parseTaskNotification(text);
  const joinsTurn = payload.joins_turn === true || undefined;
  if (!isWrapped && !payload.agent_id && !SYSTEM_SOURCES.includes(payload.source)) {
    const isLocal = payload.source === 'shell_mode' || undefined;
    const command = whole.includes(`${MOD_MARK}/`) ? undefined : TYPED_COMMAND.exec(text)?.[0];
    return [{ kind: 'turn-started', author: 'user', text: ownWords(whole), command, isLocal, joinsTurn }];
  }
  if (!notice) return [{ kind: 'turn-started', author: 'system', text: ownWords(whole) || whole, joinsTurn }];
  const started: Fact = {
    kind: 'turn-started',
    author: 'system',
    text: notice.result ?? notice.status,
    isReport: true,
    joinsTurn,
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
