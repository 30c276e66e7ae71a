// From a hook's payload to facts. Transcript lines are given that shape too, so both are read alike.

import { amountOf, type JsonObject, objectOf, objectsOf, textOf } from '../../../lib/json.ts';
import { labelOf } from '../../../lib/text.ts';
import type { LogLine, Translation } from '../../../state/event.ts';
import { type Fact, promptKey } from '../../../state/facts.ts';
import type { Attributes, BackgroundTask, TurnOutcome } from '../../../state/working-state.ts';
import type { HookPayload } from '../../adapter.ts';
import { withTraits } from '../attributes.ts';
import { callOf } from '../tools.ts';
import { batchEnded, callDenied, callFailed, callSucceeded, taskChanged } from './call-facts.ts';
import { eventNamed } from './catalogue.ts';
import { ASSISTANT_TEXT, lineOf, PERMISSION_ANSWERED } from './log-line.ts';
import { ownWords, prompted } from './prompt-facts.ts';
import { elicitationRequested, elicitingServer, notified, permissionRequested } from './request-facts.ts';

const BACKGROUND_TASKS_KEPT = 100;
const SUBAGENT_OUTCOMES = { done: 'completed', error: 'failed', interrupted: 'interrupted' } as const;

export function translateHook(hook: HookPayload): Translation & { line: LogLine } {
  const { name, payload, channel, origin } = hook;
  const subagentId = labelOf(payload.agent_id);
  const { facts, exact } = requestOf(hook) ?? { facts: factsIn(hook, subagentId) };
  const window = subagentId ? undefined : amountOf(objectOf(payload.context_window).context_window_size);
  if (window) facts.push({ kind: 'window-sized', tokens: window });
  const line = lineOf(name, payload, channel);
  // A mod's own call, such as ours that ends a command, is no step of the agent's, and no transcript has it.
  const isMods = name.includes('ToolUse') && textOf(payload.tool_use_id)?.startsWith('toolu_plugin_') === true;
  if (isMods) line.kind = 'other';
  const unknown = (isMods || !eventNamed(name)) && line.kind === 'other';
  return {
    facts: unknown ? [] : facts,
    exact,
    unknown,
    subagentId,
    turnId: labelOf(payload.prompt_id),
    attributes: withTraits(Object.assign(attributesIn(payload, subagentId), origin)),
    line,
    reply: replyTo(hook, subagentId),
    replacesPreviousSession: name === 'SessionStart' && (payload.source === 'clear' || payload.source === 'resume'),
  };
}

function replyTo({ name, payload: { source } }: HookPayload, subagentId: string | undefined): Translation['reply'] {
  const delivery = eventNamed(name)?.delivery;
  if (delivery === 'outbox') return undefined;
  if (delivery === 'hold') return 'answer';
  if (subagentId) return 'nothing';
  if (name === 'SessionStart' && source === 'compact') return 'context';
  // On other hooks Claude Code drops a message unseen, except on PreCompact and PostCompact, where it reaches the model.
  return name === 'UserPromptSubmit' || name === 'Stop' || (name === 'SessionStart' && source === 'resume')
    ? 'message'
    : 'nothing';
}

function requestOf({ name, payload, raw }: HookPayload): Pick<Translation, 'facts' | 'exact'> | undefined {
  if (name === 'PermissionRequest') return permissionRequested(payload, raw);
  if (name === 'Elicitation') return elicitationRequested(payload, raw);
  return name === 'Notification' ? notified(payload) : undefined;
}

function factsIn({ name, payload, channel }: HookPayload, subagentId: string | undefined): Fact[] {
  const basis = channel === 'transcript' ? 'result' : 'report';
  switch (name) {
    case 'SessionStart': {
      const started: Fact = {
        kind: 'started',
        resumed: payload.source === 'resume',
        agentType: labelOf(payload.agent_type),
      };
      return payload.source === 'compact' ? [started, { kind: 'compacted', manual: null }] : [started];
    }
    case 'SessionEnd':
      // A signal gives `other`, as at a shutdown.
      return [
        { kind: 'ended', reason: labelOf(payload.reason) ?? null, abrupt: payload.reason === 'other' || undefined },
      ];
    case 'UserPromptSubmit':
      return prompted(payload);
    case ASSISTANT_TEXT:
      return [{ kind: 'said', text: textOf(payload.text) ?? '', afterCall: textOf(payload.after_tool_use_id) }];
    case 'Stop':
      return turnEnded('done', payload, subagentId);
    case 'StopFailure':
      return turnEnded('error', payload, subagentId);
    case 'Interrupt':
      return turnEnded('interrupted', payload, subagentId);
    case 'PreToolUse':
      return [{ kind: 'call-started', call: callOf(payload), input: payload.tool_input }];
    case 'PostToolUse':
      return callSucceeded(payload, basis);
    case 'PostToolUseFailure':
      return callFailed(payload, basis);
    case 'PermissionDenied':
      return callDenied(payload);
    case 'PostToolBatch':
      return batchEnded(payload);
    case PERMISSION_ANSWERED:
      return [{ kind: 'call-cleared', id: textOf(payload.tool_use_id) ?? '' }];
    case 'ElicitationResult':
      return [{ kind: 'elicitation-answered', server: elicitingServer(payload) }];
    case 'SubagentStart':
      return subagentId
        ? [{ kind: 'subagent-started', id: subagentId, type: labelOf(payload.agent_type) ?? null }]
        : [];
    case 'SubagentStop':
      // With an empty type it is one of Claude Code's own helpers.
      return subagentId && payload.agent_type !== '' ? turnEnded('done', payload, subagentId) : [];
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

function turnEnded(outcome: TurnOutcome['kind'], payload: JsonObject, id: string | undefined): Fact[] {
  const text = textOf(payload.last_assistant_message) ?? textOf(payload.error_details);
  if (id)
    return [
      { kind: 'subagent-ended', id, type: labelOf(payload.agent_type), outcome: SUBAGENT_OUTCOMES[outcome], text },
    ];
  const background = Array.isArray(payload.background_tasks) ? runningTasks(payload.background_tasks) : undefined;
  const firstStop = outcome === 'done' && payload.stop_hook_active !== true;
  const scheduled = Array.isArray(payload.session_crons) ? payload.session_crons.flatMap(wakeUpIn) : undefined;
  const [error, seconds = 0] = [labelOf(payload.error), amountOf(payload.resets_at)];
  const resetsAt = seconds > 0 && seconds < 9e9 ? seconds * 1000 : undefined;
  return [{ kind: 'turn-ended', outcome, text, error, resetsAt, background, firstStop, scheduled }];
}

function wakeUpIn(cron: unknown): { key: string; at: number }[] {
  const [prompt, at] = [textOf(objectOf(cron).prompt), amountOf(objectOf(cron).next_fire_at)];
  return prompt && at ? [{ key: promptKey(ownWords(prompt)), at }] : [];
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
  const transcriptPath = textOf(payload.transcript_path);
  // A subagent may work in a worktree of its own, with another model.
  if (subagentId) return { transcriptPath };
  const permissionMode = labelOf(payload.permission_mode);
  return {
    permissionMode,
    modeBeforePlan: permissionMode === 'plan' ? undefined : permissionMode,
    cwd: textOf(payload.new_cwd) ?? textOf(payload.cwd) ?? textOf(payload.working_directory),
    transcriptPath,
    model: labelOf(payload.model),
    agentType: labelOf(payload.agent_type),
    name: labelOf(payload.session_title),
    reportedPane: labelOf(payload.tmux_pane),
  };
}
