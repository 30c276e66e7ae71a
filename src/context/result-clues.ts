// What each event says about a subagent. No one event has all of a result, and they come in any order.
import type { Entry } from '../events/entry.ts';
import { parseTaskNotification } from '../events/task-notification.ts';
import { fileWrittenBy, isDelegation, subjectOf } from '../events/tools.ts';
import { amountOf, type JsonObject, objectOf, textOf } from '../json.ts';
import type { ResultRecord } from '../store/results.ts';
import { clip, labelOf } from '../text.ts';
import { rejectionIn, resultText, wasInterrupted } from './payloads.ts';

export interface Clue extends Partial<Omit<ResultRecord, 'stopped' | 'trusted' | 'live'>> {
  /** It is what the parent was told, after which nothing more will be learnt. */
  final?: boolean;
}

export type Told = Pick<Entry, 'type' | 'data' | 'at' | 'source'>;

type Outcome = NonNullable<ResultRecord['outcome']>;

const LONGEST_SUMMARY = 8000;
const FILES_KEPT = 200;
const ENDINGS: Record<string, Outcome> = { SubagentStop: 'completed', StopFailure: 'failed', Interrupt: 'interrupted' };

export const BLANK_RECORD: ResultRecord = {
  subagentId: null,
  callId: null,
  type: null,
  task: null,
  outcome: null,
  summary: null,
  files: [],
  startedAt: null,
  endedAt: null,
  durationMs: null,
  tokens: null,
  stopped: false,
  trusted: true,
  live: false,
};

/** `ownType` is the named agent that the session itself runs as. */
export function clueIn({ type, data, at, source }: Told, ownType: string | undefined): Clue | undefined {
  // A relay may have taken the tokens from a transcript, which its hub never sees.
  if (source === 'headspace')
    return type === 'SubagentResult'
      ? { subagentId: labelOf(data.subagent_id), callId: labelOf(data.tool_use_id), tokens: amountOf(data.tokens) }
      : undefined;
  if (type === 'UserPromptSubmit') return notified(textOf(data.prompt) ?? '', at);
  const tool = textOf(data.tool_name) ?? '';
  if (isDelegation(tool) && type === 'PostToolUse') return returned(data, at);
  if (isDelegation(tool) && type === 'PostToolUseFailure') return callFailed(data, at);

  const subagentId = labelOf(data.agent_id);
  // Claude Code's own helpers have no SubagentStart, and their type is the session's own, or else empty.
  if (!subagentId || data.agent_type === '') return undefined;
  const agentType = labelOf(data.agent_type);
  if (type === 'SubagentStart') return { subagentId, type: agentType, startedAt: at };
  const subagent = { subagentId, type: agentType === ownType ? undefined : agentType };
  const path = type === 'PostToolUse' && fileWrittenBy(tool, data.tool_input);
  if (path) return { ...subagent, files: [path] };
  if (!Object.hasOwn(ENDINGS, type)) return undefined;
  return { ...subagent, outcome: ENDINGS[type], summary: summaryOf(data.last_assistant_message), endedAt: at };
}

/** Taking the same clue twice changes nothing. */
export function withClue(known: ResultRecord, clue: Clue): ResultRecord {
  const earliest = (...times: (number | null | undefined)[]): number | null =>
    times.reduce<number | null>((least, time) => (time == null ? least : Math.min(least ?? time, time)), null);
  // An old CLI fires SubagentStop after an error too, so the worse news wins.
  const worsens = clue.outcome && clue.outcome !== 'completed';
  return {
    ...known,
    subagentId: known.subagentId ?? clue.subagentId ?? null,
    callId: known.callId ?? clue.callId ?? null,
    type: known.type ?? clue.type ?? null,
    task: known.task ?? clue.task ?? null,
    outcome: (worsens ? clue.outcome : (known.outcome ?? clue.outcome)) ?? null,
    summary: known.summary ?? clue.summary ?? null,
    files: [...new Set([...known.files, ...(clue.files ?? [])])].slice(-FILES_KEPT),
    startedAt: earliest(known.startedAt, clue.startedAt),
    endedAt: earliest(known.endedAt, clue.endedAt),
    durationMs: clue.durationMs ?? known.durationMs,
    tokens: clue.tokens ?? known.tokens,
  };
}

const summaryOf = (content: unknown): string | undefined => clip(resultText(content), LONGEST_SUMMARY) || undefined;

function delegation({ tool_input, tool_use_id }: JsonObject): Clue {
  const type = labelOf(objectOf(tool_input).subagent_type) ?? 'general-purpose';
  return { callId: labelOf(tool_use_id), type, task: subjectOf(tool_input) || undefined };
}

function returned(data: JsonObject, at: number): Clue | undefined {
  const { agentId, status, content, totalDurationMs, totalTokens } = objectOf(data.tool_response);
  const subagentId = labelOf(agentId);
  if (!subagentId) return undefined;
  if (status !== 'completed') return { ...delegation(data), subagentId, startedAt: at };
  const figures = { durationMs: amountOf(totalDurationMs), tokens: amountOf(totalTokens) };
  const ending = { outcome: 'completed', summary: summaryOf(content), endedAt: at, final: true } as const;
  return { ...delegation(data), subagentId, ...figures, ...ending };
}

function callFailed(data: JsonObject, at: number): Clue | undefined {
  if (rejectionIn(textOf(data.error) ?? '')) return undefined;
  const outcome = wasInterrupted(data) ? 'interrupted' : 'failed';
  const ending = { summary: summaryOf(data.error), durationMs: amountOf(data.duration_ms), endedAt: at };
  return { ...delegation(data), ...ending, outcome, final: true };
}

function notified(prompt: string, at: number): Clue | undefined {
  const { taskId, callId, status, result } = parseTaskNotification(prompt) ?? {};
  if (!taskId || !status) return undefined;
  // The figures follow the result, which may quote anything.
  const usage = prompt.slice(Math.max(0, prompt.lastIndexOf('</result>')));
  const figure = (tag: string): number | undefined => amountOf(Number(new RegExp(`<${tag}>(\\d+)<`).exec(usage)?.[1]));
  return {
    subagentId: labelOf(taskId),
    callId: labelOf(callId),
    outcome: status === 'completed' || status === 'failed' ? status : 'interrupted',
    summary: summaryOf(result),
    durationMs: figure('duration_ms'),
    tokens: figure('(?:subagent|total)_tokens'),
    endedAt: at,
    final: true,
  };
}
