// Transcripts are <projects>/<folder>/<session>.jsonl, and subagents' are below <folder>/<session>/subagents/.

import { basename, join } from 'node:path';
import { namesIn } from '../../../lib/files.ts';
import { type JsonObject, textOf } from '../../../lib/json.ts';
import { maskCredentials, sanitize } from '../../../lib/sanitize.ts';
import { clip, labelOf, oneLine } from '../../../lib/text.ts';
import type { LogLine } from '../../../state/event.ts';
import type { FactOf } from '../../../state/facts.ts';
import { isSessionId } from '../../../state/session.ts';
import { LONGEST_REPLY } from '../../../state/turns.ts';
import type { TranscriptLine, TranscriptSource, Transcripts } from '../../adapter.ts';
import { ASSISTANT_TEXT, lineOf } from '../hooks/log-line.ts';
import { ownWords } from '../hooks/prompt-facts.ts';
import { translateHook } from '../hooks/translate.ts';
import { attributesOf, type HookShaped, meaningOf } from './line.ts';
import { forgetReplies, repliesIn } from './usage.ts';

const EXTENSION = '.jsonl';
const OPEN_CALLS_KEPT = 256;
// A reply, the CLI's own figure, or a prompt, which ends the replies before it. Tools' results are most of a transcript.
const BEARS_ON_USAGE =
  /"(assistant|cost-state|queued_command)"|"role":\s*"user"(?!,"content":\[\{"(tool_use_id|type":"tool_result))/;

export const transcriptsIn = (roots: () => string[]): Transcripts => ({
  roots,
  folders: () => roots().flatMap((root) => namesIn(root).map((name) => join(root, name))),
  sessionIn: ({ sessionId }) => (isSessionId(sessionId) ? sessionId : undefined),
  sessionOf(path) {
    const id = path.endsWith(EXTENSION) ? basename(path, EXTENSION) : undefined;
    // Early versions kept subagents' files beside the main ones.
    return isSessionId(id) && !id.startsWith('agent-') ? id : undefined;
  },
  subagents: {
    folderOf: (mainFile) => join(mainFile.slice(0, -EXTENSION.length), 'subagents'),
    idOf: (path) =>
      /\/agent-[^/]*$|\/subagents\//.test(path) ? basename(path, EXTENSION).replace(/^agent-/, '') : undefined,
  },

  bearsOnUsage: (text) => BEARS_ON_USAGE.test(text),
  reader,
});

function reader(file: TranscriptSource): ReturnType<Transcripts['reader']> {
  const { memo } = file;
  const openCalls = new Map<string, JsonObject>();

  /** A result names only its call's id. The call may have been read long ago, and is then in the log. */
  function closeCall(id: string): JsonObject {
    const open = openCalls.get(id);
    const logged = open ? undefined : file.callStart(id);
    openCalls.delete(id);
    return { tool_name: open?.tool_name ?? logged?.call.tool, tool_input: open?.tool_input ?? logged?.input };
  }

  function translate(
    { name, payload: fields }: HookShaped,
    subagentId: string | undefined,
  ): ReturnType<typeof translateHook> {
    const callId = textOf(fields.tool_use_id);
    const payload = {
      hook_event_name: name,
      session_id: file.sessionId,
      source: 'transcript',
      ...(subagentId && { agent_id: subagentId }),
      ...(callId && name !== 'PreToolUse' && closeCall(callId)),
      ...sanitize(fields),
    };
    if (openCalls.size >= OPEN_CALLS_KEPT) openCalls.clear();
    if (callId && name === 'PreToolUse') openCalls.set(callId, payload);
    return translateHook({ name, payload, raw: payload, channel: 'transcript' });
  }

  return (line) => {
    const subagentId =
      file.subagentId ?? (line.isSidechain === true ? (labelOf(line.agentId) ?? 'sidechain') : undefined);
    const {
      events: hooks = [],
      facts = [],
      attributes,
      text,
      tentativeReply,
      cost,
    } = file.usageOnly && line.type === 'assistant' ? {} : meaningOf(line, subagentId !== undefined);
    const replies = line.type === 'assistant' ? repliesIn(line, memo).map((reply) => ({ subagentId, ...reply })) : [];
    if (tentativeReply) facts.push(replied(file.sessionId, clip(maskCredentials(tentativeReply), LONGEST_REPLY)));
    if (hooks.length === 0 && facts.length === 0 && !attributes && !text && replies.length === 0) return undefined;
    const stamp = Date.parse(textOf(line.timestamp) ?? '');
    const at = stamp > 0 ? stamp : undefined;
    const identity = (place: number | string): unknown[] =>
      line.uuid ? [line.uuid, place] : [file.sessionId, line, place];
    const events: TranscriptLine['events'] = [];
    if (text) {
      const payload = { text, prompt_id: memo.turnId, after_tool_use_id: memo.lastCall };
      events.push(
        Object.assign(translate({ name: ASSISTANT_TEXT, payload }, subagentId), { identity: identity('text') }),
      );
    }
    for (const [index, hook] of hooks.entries()) {
      const event = translate(hook, subagentId);
      events.push(
        Object.assign(
          event,
          hook.unlogged ? { line: undefined } : { identity: [identity(index), gistOf(hook, event.line)] },
        ),
      );
      remember(hook, memo);
    }
    const passive = at === undefined || facts.some(({ kind }) => kind === 'ended');
    if (facts.length > 0 || attributes) events.push({ facts, subagentId, attributes, passive });
    return {
      at,
      events,
      cost,
      replies,
      isCopy: typeof line.session_id === 'string' && line.session_id !== file.sessionId,
      attributes: !subagentId && line.cwd ? attributesOf(line, file.path) : undefined,
    };
  };
}

/** Stored receipts are compared with this, so it must stay what the first release logged: a prompt with its context. */
function gistOf({ payload }: HookShaped, { kind, summary, data }: LogLine): string {
  const prompt = kind === 'prompt' ? (textOf(data.prompt) ?? '') : '';
  return payload.prompt && ownWords(prompt) !== prompt ? oneLine(prompt) : summary;
}

/** A line of text names neither its turn nor the call that it follows. */
function remember({ name, payload, unlogged }: HookShaped, memo: JsonObject): void {
  if (name === 'PreToolUse' && !unlogged) memo.lastCall = labelOf(payload.tool_use_id);
  if (name !== 'UserPromptSubmit' && name !== 'SubagentStart') return;
  if (!payload.joins_turn) memo.turnId = labelOf(payload.prompt_id);
  memo.lastCall = undefined;
  forgetReplies(memo);
}

export function replied(session_id: string, text: string): FactOf<'replied'> {
  const payload = { hook_event_name: 'Stop', session_id, source: 'transcript', last_assistant_message: text };
  return { kind: 'replied', text, line: lineOf('Stop', payload, 'transcript') };
}
