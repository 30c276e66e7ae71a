// What each event says about a subagent. No one event has all of a result, and they come in any order.

import { amountOf, textOf } from '../../lib/json.ts';
import { clip, labelOf } from '../../lib/text.ts';
import type { LoggedEvent } from '../../state/event.ts';
import { type FactOf, factIn } from '../../state/facts.ts';
import type { ResultRecord } from '../../store/results.ts';

export interface ResultPatch extends Partial<Omit<ResultRecord, 'stopped' | 'trusted' | 'live'>> {
  /** It is what the parent was told, after which nothing more will be learnt. */
  final?: boolean;
}

export type Reported = Pick<LoggedEvent, 'kind' | 'type' | 'data' | 'at' | 'facts' | 'subagentId'>;

const LONGEST_SUMMARY = 8000;
const FILES_KEPT = 200;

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

export function patchIn(event: Reported): ResultPatch | undefined {
  const { kind, type, data, at, subagentId } = event;
  // A relay may have taken the tokens from a transcript, which its hub never sees.
  if (kind === 'headspace' && type === 'SubagentResult')
    return { subagentId: labelOf(data.subagent_id), callId: labelOf(data.tool_use_id), tokens: amountOf(data.tokens) };
  const end = kind === 'call-ended' ? factIn(event, kind) : undefined;
  if (end?.call.category === 'delegate') return delegationEnded(end, event);
  if (subagentId && end?.outcome === 'ok' && end.call.paths?.length) return { subagentId, files: end.call.paths };
  const started = factIn(event, 'subagent-started');
  return started ? { subagentId: started.id, type: started.type, startedAt: at } : subagentEnded(event);
}

/** Taking the same patch twice changes nothing. */
export function withPatch(known: ResultRecord, patch: ResultPatch): ResultRecord {
  const earliest = (...times: (number | null | undefined)[]): number | null =>
    times.reduce<number | null>((least, time) => (time == null ? least : Math.min(least ?? time, time)), null);
  // An old CLI fires SubagentStop after an error too, so the worse news wins.
  const worsens = patch.outcome && patch.outcome !== 'completed';
  return {
    ...known,
    subagentId: known.subagentId ?? patch.subagentId ?? null,
    callId: known.callId ?? patch.callId ?? null,
    type: known.type ?? patch.type ?? null,
    task: known.task ?? patch.task ?? null,
    outcome: (worsens ? patch.outcome : (known.outcome ?? patch.outcome)) ?? null,
    summary: known.summary ?? patch.summary ?? null,
    files: [...new Set([...known.files, ...(patch.files ?? [])])].slice(-FILES_KEPT),
    startedAt: earliest(known.startedAt, patch.startedAt),
    endedAt: earliest(known.endedAt, patch.endedAt),
    durationMs: patch.durationMs ?? known.durationMs,
    tokens: patch.tokens ?? known.tokens,
  };
}

const summaryOf = (text: unknown): string | undefined => clip(textOf(text) ?? '', LONGEST_SUMMARY) || undefined;

function subagentEnded(event: Reported): ResultPatch | undefined {
  const fact = factIn(event, 'subagent-ended');
  if (!fact?.outcome) return undefined;
  const { id, type, callId, outcome, text, durationMs, tokens } = fact;
  const final = event.subagentId !== id;
  return {
    subagentId: id,
    type,
    callId,
    outcome,
    summary: summaryOf(text),
    durationMs,
    tokens,
    endedAt: event.at,
    final,
  };
}

function delegationEnded(
  { call, outcome, result, durationMs }: FactOf<'call-ended'>,
  event: Reported,
): ResultPatch | undefined {
  const asked = { callId: call.id, type: call.runs?.name, task: call.subject || undefined };
  if (outcome === 'failed' || outcome === 'interrupted')
    return { ...asked, outcome, summary: summaryOf(result), durationMs, endedAt: event.at, final: true };
  const subagentId = factIn(event, 'subagent-linked')?.id;
  return subagentId ? { ...(subagentEnded(event) ?? { subagentId, startedAt: event.at }), ...asked } : undefined;
}
