// Transcripts are <projects>/<folder>/<session>.jsonl, and subagents' are below <folder>/<session>/subagents/.

import { basename, join } from 'node:path';
import { namesIn } from '../../../lib/files.ts';
import { type JsonObject, textOf } from '../../../lib/json.ts';
import { maskCredentials, sanitize } from '../../../lib/sanitize.ts';
import { clip, labelOf } from '../../../lib/text.ts';
import type { FactOf } from '../../../state/facts.ts';
import { isSessionId } from '../../../state/session.ts';
import { LONGEST_REPLY } from '../../../state/turns.ts';
import type { TranscriptLine, TranscriptSource, Transcripts } from '../../adapter.ts';
import { lineOf } from '../hooks/log-line.ts';
import { translateHook } from '../hooks/translate.ts';
import { attributesOf, type HookShaped, meaningOf } from './line.ts';

const EXTENSION = '.jsonl';
const OPEN_CALLS_KEPT = 256;

export const transcriptsIn = (root: string): Transcripts => ({
  root,
  folders: () => namesIn(root).map((name) => join(root, name)),
  sessionOf(path) {
    const id = path.endsWith(EXTENSION) ? basename(path, EXTENSION) : undefined;
    // Early versions kept subagents' files beside the main ones.
    return isSessionId(id) && !id.startsWith('agent-') ? id : undefined;
  },
  subagents: {
    folderOf: (mainFile) => join(mainFile.slice(0, -EXTENSION.length), 'subagents'),
    idOf: (path) => basename(path, EXTENSION).replace(/^agent-/, ''),
  },
  reader,
});

function reader(file: TranscriptSource): ReturnType<Transcripts['reader']> {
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
      tentativeReply,
      reply,
      cost,
    } = meaningOf(line, subagentId !== undefined);
    if (tentativeReply) facts.push(replied(file.sessionId, clip(maskCredentials(tentativeReply), LONGEST_REPLY)));
    if (hooks.length === 0 && facts.length === 0 && !attributes && !reply) return undefined;
    const stamp = Date.parse(textOf(line.timestamp) ?? '');
    const at = stamp > 0 ? stamp : undefined;
    const events: TranscriptLine['events'] = hooks.map((hook, index) => {
      const identity = line.uuid ? [line.uuid, index] : [file.sessionId, line, index];
      return Object.assign(translate(hook, subagentId), hook.unlogged ? { line: undefined } : { identity });
    });
    const passive = at === undefined || facts.some(({ kind }) => kind === 'ended');
    if (facts.length > 0 || attributes) events.push({ facts, subagentId, attributes, passive });
    return {
      at,
      events,
      cost,
      reply: reply && { subagentId, ...reply },
      attributes: !subagentId && line.cwd ? attributesOf(line, file.path) : undefined,
    };
  };
}

export function replied(session_id: string, text: string): FactOf<'replied'> {
  const payload = { hook_event_name: 'Stop', session_id, source: 'transcript', last_assistant_message: text };
  return { kind: 'replied', text, line: lineOf('Stop', payload, 'transcript') };
}
