// The one place that knows what the lines of a transcript mean. Events are given the shape of the hook that they stand for.

import { amountOf, type JsonObject, objectOf, objectsOf, textOf } from '../../../lib/json.ts';
import { labelOf } from '../../../lib/text.ts';
import type { Fact } from '../../../state/facts.ts';
import type { Attributes } from '../../../state/working-state.ts';
import type { TranscriptLine } from '../../adapter.ts';
import { withTraits } from '../attributes.ts';
import { textBlocks, textIn } from '../tools.ts';
import { costIn } from './usage.ts';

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
  /** Text that is not known to end its turn. */
  text?: string;
  cost?: TranscriptLine['cost'];
}

const INTERRUPT_MARKER = '[Request interrupted by user';
// What a resume writes for a call that was open at a crash. It is marked as a denial, though nobody gave one.
const CUT_SHORT = /^\[Tool call (interrupted|stopped)\b/;
const NOT_A_PROMPT = /^\s*<(command-(name|message|args)|local-command-\w+|bash-(input|stdout|stderr))>/;
// A command that goes to the model has its message first. One that Claude Code runs by itself, such as /clear, has its name first.
const PROMPT_COMMAND =
  /^\s*<command-message>[^<]*<\/command-message>\s*<command-name>\/?([^<]+)<\/command-name>(?:\s*<command-args>([\s\S]*)<\/command-args>)?/;
const SHELL_COMMAND = /^\s*<bash-input>([\s\S]*)<\/bash-input>\s*$/;
const BLOCKED_PROMPT = /\n\nOriginal prompt: ([\s\S]+)$/;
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
      const { type, prompt, isMeta } = objectOf(line.attachment);
      if (type !== 'queued_command' || inSubagent) return {};
      return event('UserPromptSubmit', {
        prompt: textIn(prompt),
        joins_turn: true,
        ...(isMeta === true && { source: 'system' }),
      });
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
    const events = results.map((block) => resultEvent(block, results.length === 1 ? line : {}));
    return { events: interrupts ? [...events, { name: 'Interrupt', payload: { source: 'user' } }] : events };
  }
  const text = textIn(content);
  if (text.startsWith('Stop hook feedback:') && !inSubagent) return { facts: [{ kind: 'stop-blocked' }] };
  if ((line.isMeta && line.promptSource !== 'system') || line.isCompactSummary || content === undefined) return {};
  // A resume notes the background tasks that were cut off, and starts no turn for them.
  if (line.queueTranscriptOnly) return {};
  const typed = typedAs(text);
  if (!typed) return EXIT_COMMAND.test(text) ? { facts: [SEEMS_OVER] } : {};
  if (inSubagent) return event('SubagentStart', {});
  return event('UserPromptSubmit', {
    // A plugin that passes on the user's words says so.
    ...(line.promptSource === 'system' && objectOf(line.origin).asUser !== true && { source: 'system' }),
    ...typed,
    prompt_id: line.promptId,
  });
}

/** A prompt as it was typed, or undefined for a line that is none. */
function typedAs(text: string): JsonObject | undefined {
  const [, command, args = ''] = PROMPT_COMMAND.exec(text) ?? [];
  if (command) return { prompt: `/${command} ${args}`.trim() };
  const shell = SHELL_COMMAND.exec(text)?.[1];
  if (shell) return { prompt: `!${shell}`, source: 'shell_mode' };
  return NOT_A_PROMPT.test(text) ? undefined : { prompt: text };
}

function resultEvent({ tool_use_id, content, is_error }: JsonObject, line: JsonObject): HookShaped {
  if (!is_error) return { name: 'PostToolUse', payload: { tool_use_id, tool_response: line.toolUseResult ?? content } };
  const isDenied = line.toolDenialKind !== undefined || objectOf(line.permissionDecision).decision === 'reject';
  const isCutShort = line.toolCallEnded === 'stopped_during_run' || CUT_SHORT.test(textIn(content));
  const how = isCutShort ? { is_interrupt: true } : isDenied && { is_denied: true };
  return { name: 'PostToolUseFailure', payload: { tool_use_id, error: textIn(content), ...how } };
}

function assistantLine(line: JsonObject, inSubagent: boolean): Meaning {
  const { model, content, stop_reason: stopReason } = objectOf(line.message);
  const text = textIn(content);
  if (line.isApiErrorMessage) {
    const limit = line.apiError === 'usage_limit_reached' && { resets_at: objectOf(line.quotaLimits).resetsAt };
    return event('StopFailure', { error: line.error, last_assistant_message: text, ...limit });
  }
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
  } else if (text.trim()) {
    meaning.text = text;
    if (calls.length === 0 && !stopReason && !inSubagent) meaning.tentativeReply = text;
  }
  return meaning;
}

function systemLine(line: JsonObject): Meaning {
  // A prompt that a hook has blocked was reported as the user's, but has answered nothing.
  const blocked =
    objectOf(line.promptSubmitEnding).promptKept === false && BLOCKED_PROMPT.exec(textOf(line.content) ?? '')?.[1];
  if (blocked)
    return { facts: [{ kind: 'turn-started', author: 'system', text: blocked, isLocal: true }, TURN_IS_OVER] };
  if (line.subtype === 'turn_duration' || line.preventContinuation === true) return { facts: [TURN_IS_OVER] };
  if (line.subtype === 'api_error') return { facts: [{ kind: 'retrying', count: amountOf(line.retryAttempt) ?? 1 }] };
  if (line.subtype !== 'compact_boundary') return {};
  const { trigger, postTokens } = objectOf(line.compactMetadata);
  return {
    ...event('PostCompact', { trigger }),
    facts: [{ kind: 'context-used', tokens: amountOf(postTokens) ?? null }],
  };
}

const event = (name: string, payload: JsonObject): Meaning => ({ events: [{ name, payload }] });

const cleared = (id: unknown): Fact[] => (typeof id === 'string' ? [{ kind: 'call-cleared', id, running: true }] : []);
