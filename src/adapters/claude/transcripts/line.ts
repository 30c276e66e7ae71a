// The one place that knows what the lines of a transcript mean. Events are given the shape of the hook that they stand for.

import { amountOf, isObject, type JsonObject, objectOf, objectsOf, textOf } from '../../../lib/json.ts';
import { labelOf } from '../../../lib/text.ts';
import type { Fact } from '../../../state/facts.ts';
import type { BilledTokens } from '../../../state/usage.ts';
import type { Attributes } from '../../../state/working-state.ts';
import { withTraits } from '../attributes.ts';
import { textBlocks, textIn } from '../tools.ts';

export interface HookShaped {
  name: string;
  payload: JsonObject;
  /** It only repeats what another line will log. */
  unlogged?: boolean;
}

/** What one line tells. */
export interface Meaning {
  events?: HookShaped[];
  facts?: Fact[];
  attributes?: Attributes;
  /** A reply with no stop reason, which may have ended its turn. */
  tentativeReply?: string;
  reply?: { id: string; model: string; tokens: BilledTokens };
  cost?: { lineage: number; costs: Record<string, number> };
}

const INTERRUPT_MARKER = '[Request interrupted by user';
const NOT_A_PROMPT = /^\s*<(command-(name|message|args)|local-command-\w+|bash-(input|stdout|stderr))>/;
const EXIT_COMMAND = /^\s*<command-name>\/(exit|quit)</;
const TURN_IS_OVER: Fact = { kind: 'turn-ended', outcome: null };
const SEEMS_OVER: Fact = { kind: 'ended', reason: null, presumed: true };

export function meaningOf(line: JsonObject, inSubagent: boolean): Meaning {
  switch (line.type) {
    case 'user':
      return userLine(line, inSubagent);
    case 'assistant':
      return assistantLine(line, inSubagent);
    case 'system':
      return inSubagent ? {} : systemLine(line);
    case 'attachment': {
      // A queued prompt that the running turn took in.
      const { type, prompt } = objectOf(line.attachment);
      return type === 'queued_command' && !inSubagent ? event('UserPromptSubmit', { prompt: textIn(prompt) }) : {};
    }
    case 'call-started': {
      const payload = { tool_use_id: line.toolUseId, tool_name: line.name, tool_input: line.input };
      return { events: [{ name: 'PreToolUse', payload, unlogged: true }], facts: cleared(line.toolUseId) };
    }
    case 'progress':
      return objectOf(line.data).type === 'bash_progress' ? { facts: cleared(line.parentToolUseID) } : {};
    case 'custom-title':
      return { attributes: { name: labelOf(line.customTitle) } };
    case 'cost-state':
      return { facts: [SEEMS_OVER], cost: costIn(line) };
    default:
      return {};
  }
}

/** What every line of the main conversation says in passing. */
export const attributesOf = (line: JsonObject, transcriptPath: string): Attributes =>
  withTraits({
    transcriptPath,
    cwd: textOf(line.cwd),
    branch: line.gitBranch === 'HEAD' ? undefined : labelOf(line.gitBranch),
    version: labelOf(line.version),
  });

function userLine(line: JsonObject, inSubagent: boolean): Meaning {
  const { content } = objectOf(line.message);
  const results = objectsOf(content).filter(({ type }) => type === 'tool_result');
  // Only a text block can be the marker: a tool's result may merely quote it.
  const interrupts = (typeof content === 'string' ? [content] : textBlocks(content)).some((text) =>
    text.startsWith(INTERRUPT_MARKER),
  );
  if (results.length > 0 || interrupts) {
    const events = results.map((block) => resultEvent(block, results.length === 1 ? line.toolUseResult : undefined));
    return { events: interrupts ? [...events, { name: 'Interrupt', payload: { source: 'user' } }] : events };
  }
  const text = textIn(content);
  if (text.startsWith('Stop hook feedback:') && !inSubagent) return { facts: [{ kind: 'stop-blocked' }] };
  if (line.isMeta || line.isCompactSummary || content === undefined) return {};
  if (NOT_A_PROMPT.test(text)) return EXIT_COMMAND.test(text) ? { facts: [SEEMS_OVER] } : {};
  return inSubagent
    ? event('SubagentStart', {})
    : event('UserPromptSubmit', { prompt: text, prompt_id: line.promptId });
}

function resultEvent({ tool_use_id, content, is_error }: JsonObject, details: unknown): HookShaped {
  if (is_error) return { name: 'PostToolUseFailure', payload: { tool_use_id, error: textIn(content) } };
  return { name: 'PostToolUse', payload: { tool_use_id, tool_response: details ?? content } };
}

function assistantLine(line: JsonObject, inSubagent: boolean): Meaning {
  const { id, model, content, stop_reason: stopReason, usage } = objectOf(line.message);
  const text = textIn(content);
  if (line.isApiErrorMessage) return event('StopFailure', { error: line.error, last_assistant_message: text });
  if (model === '<synthetic>') return {};

  const calls = objectsOf(content).filter(({ type }) => type === 'tool_use');
  const meaning: Meaning = {
    events: calls.map((call) => ({
      name: 'PreToolUse',
      payload: { tool_use_id: call.id, tool_name: call.name, tool_input: call.input },
    })),
  };
  if (text && calls.length === 0 && (stopReason === 'end_turn' || stopReason === 'refusal')) {
    const payload = { last_assistant_message: text, agent_type: inSubagent ? line.attributionAgent : undefined };
    meaning.events = [{ name: inSubagent ? 'SubagentStop' : 'Stop', payload }];
  } else if (text && calls.length === 0 && !stopReason && !inSubagent) {
    meaning.tentativeReply = text;
  }
  const replyId = labelOf(id) ?? labelOf(line.uuid);
  if (replyId && isObject(usage))
    meaning.reply = { id: replyId, model: labelOf(model) ?? 'unknown', tokens: tokensIn(usage) };
  return meaning;
}

function systemLine(line: JsonObject): Meaning {
  if (line.subtype === 'turn_duration' || line.preventContinuation === true) return { facts: [TURN_IS_OVER] };
  if (line.subtype !== 'compact_boundary') return {};
  const { trigger, postTokens } = objectOf(line.compactMetadata);
  return {
    ...event('PostCompact', { trigger }),
    facts: [{ kind: 'context-used', tokens: amountOf(postTokens) ?? null }],
  };
}

function tokensIn(usage: JsonObject): BilledTokens {
  const count = (value: unknown): number => Math.min(Math.round(amountOf(value) ?? 0), 1e9);
  const cacheWrite = count(usage.cache_creation_input_tokens);
  return {
    input: count(usage.input_tokens),
    output: count(usage.output_tokens),
    cacheRead: count(usage.cache_read_input_tokens),
    cacheWrite,
    cacheWriteHour: Math.min(cacheWrite, count(objectOf(usage.cache_creation).ephemeral_1h_input_tokens)),
  };
}

function costIn(line: JsonObject): Meaning['cost'] {
  // Claude Code has then priced a model by guesswork.
  if (line.hasUnknownModelCost) return undefined;
  const costs = new Map<string, number>();
  for (const [name, used] of Object.entries(objectOf(line.modelUsage))) {
    const [model, cost] = [labelOf(name.replace(/\[\w+\]$/, '')), amountOf(objectOf(used).costUSD)];
    if (model && cost !== undefined) costs.set(model, (costs.get(model) ?? 0) + cost);
  }
  return { lineage: Math.floor(amountOf(line.startTime) ?? 0), costs: Object.fromEntries(costs) };
}

const event = (name: string, payload: JsonObject): Meaning => ({ events: [{ name, payload }] });

const cleared = (id: unknown): Fact[] => (typeof id === 'string' ? [{ kind: 'call-cleared', id, running: true }] : []);
