// Translates an event in the shape of a hook payload. Transcript lines are given that shape too, so both are read alike.
import { amountOf, type JsonObject, objectOf, objectsOf, textOf } from '../json.ts';
import type { Fact, Observation } from '../state/observation.ts';
import type { Attributes, BackgroundTask, Outcome, Source } from '../state/session.ts';
import { clip, labelOf } from '../text.ts';
import { callEnded, callStarted, callSucceeded, taskChanged } from './call-facts.ts';
import { elicitationFingerprint, elicitationRequested, notified, permissionRequested } from './request-facts.ts';
import { parseTaskNotification } from './task-notification.ts';

export interface Told {
  name: string;
  /** Sanitized. */
  payload: JsonObject;
  raw: JsonObject;
  at: number;
  source: Source;
  /** The id for a request, if this event opens one. */
  requestId: string;
}

/** Not a hook, and so not in the catalogue: headspace/sdk sends it when `canUseTool` returns. */
export const PERMISSION_ANSWERED = 'PermissionAnswered';

// A card needs only the start of a text; the log has the whole.
const LONGEST_PROMPT = 1000;
const LONGEST_REPLY = 2000;
const BACKGROUND_TASKS_KEPT = 100;

export function observe(told: Told): Observation {
  const { payload, at, source } = told;
  const subagentId = labelOf(payload.agent_id);
  const window = subagentId ? undefined : amountOf(objectOf(payload.context_window).context_window_size);
  return {
    at,
    source,
    subagentId,
    turnId: labelOf(payload.prompt_id),
    attributes: attributesIn(payload, subagentId),
    facts: [...factsIn(told, subagentId), ...(window ? [{ kind: 'window-sized', tokens: window } as const] : [])],
  };
}

export const replyPreview = (text: string): string => clip(text, LONGEST_REPLY);

function factsIn({ name, payload, raw, requestId }: Told, subagentId: string | undefined): Fact[] {
  switch (name) {
    case 'SessionStart': {
      const started: Fact = { kind: 'started', resumed: payload.source === 'resume' };
      return payload.source === 'compact' ? [started, { kind: 'compacted', manual: null }] : [started];
    }
    case 'SessionEnd':
      return [{ kind: 'ended', reason: labelOf(payload.reason) ?? null }];
    case 'UserPromptSubmit':
      return prompted(textOf(payload.prompt) ?? '');
    case 'Stop':
      return turnEnded('done', payload, subagentId);
    case 'StopFailure':
      return turnEnded('error', payload, subagentId);
    case 'Interrupt':
      return turnEnded('interrupted', payload, subagentId);
    case 'PreToolUse':
      return callStarted(payload);
    case 'PostToolUse':
      return callSucceeded(payload);
    case 'PostToolUseFailure':
    case 'PermissionDenied':
      return [callEnded(payload, true)];
    case 'PostToolBatch':
      // The only hook for a call that the user turned down with feedback.
      return objectsOf(payload.tool_calls).flatMap((call) => (textOf(call.tool_use_id) ? callEnded(call, false) : []));
    case 'PermissionRequest':
      return [permissionRequested(payload, raw, requestId)];
    case PERMISSION_ANSWERED:
      return [{ kind: 'call-cleared', id: textOf(payload.tool_use_id) ?? '' }];
    case 'Elicitation':
      return [elicitationRequested(payload, raw, requestId)];
    case 'ElicitationResult':
      return [{ kind: 'elicitation-answered', fingerprint: elicitationFingerprint(payload) }];
    case 'Notification':
      return notified(payload, requestId);
    case 'SubagentStart':
      return subagentId
        ? [{ kind: 'subagent-started', id: subagentId, type: labelOf(payload.agent_type) ?? null }]
        : [];
    case 'SubagentStop':
      // With an empty type it is one of Claude Code's own helpers.
      return subagentId && payload.agent_type !== '' ? [{ kind: 'subagent-ended', id: subagentId }] : [];
    case 'PreCompact':
      return subagentId ? [] : [{ kind: 'compacting', manual: isManual(payload) }];
    case 'PostCompact':
      return subagentId ? [] : [{ kind: 'compacted', manual: isManual(payload) }];
    case 'TaskCreated':
      return taskChanged(payload.task_id, payload.task_subject);
    case 'TaskCompleted':
      return taskChanged(payload.task_id, payload.task_subject, 'completed');
    default:
      return [];
  }
}

const isManual = ({ trigger }: JsonObject): boolean | null => (textOf(trigger) ? trigger === 'manual' : null);

function prompted(prompt: string): Fact[] {
  const notification = parseTaskNotification(prompt);
  const text = notification ? null : clip(prompt, LONGEST_PROMPT);
  const started: Fact = { kind: 'turn-started', text };
  return notification?.taskId ? [{ kind: 'subagent-ended', id: notification.taskId }, started] : [started];
}

function turnEnded(kind: Outcome['kind'], payload: JsonObject, subagentId: string | undefined): Fact[] {
  if (subagentId) return [{ kind: 'subagent-ended', id: subagentId }];
  const text = textOf(payload.last_assistant_message) ?? textOf(payload.error_details);
  const outcome = { kind, message: text ? replyPreview(text) : null, error: labelOf(payload.error) ?? null };
  const background = Array.isArray(payload.background_tasks) ? runningTasks(payload.background_tasks) : undefined;
  return [{ kind: 'turn-ended', outcome, background, firstStop: kind === 'done' && payload.stop_hook_active !== true }];
}

const runningTasks = (tasks: unknown[]): BackgroundTask[] =>
  objectsOf(tasks)
    .filter(({ status }) => status === undefined || status === 'running' || status === 'pending')
    .slice(0, BACKGROUND_TASKS_KEPT)
    .map(({ id, type, description }) => ({
      id: labelOf(id) ?? '',
      type: labelOf(type) ?? 'task',
      description: labelOf(description) ?? '',
    }));

function attributesIn(payload: JsonObject, subagentId: string | undefined): Attributes {
  const cwd = textOf(payload.new_cwd) ?? textOf(payload.cwd) ?? textOf(payload.working_directory);
  const transcriptPath = textOf(payload.transcript_path);
  // A subagent may work in a worktree of its own, with another model.
  if (subagentId) return { transcriptPath };
  return {
    cwd,
    transcriptPath,
    model: labelOf(payload.model),
    agentType: labelOf(payload.agent_type),
    name: labelOf(payload.session_title),
    reportedPane: labelOf(payload.tmux_pane),
  };
}
