// How an event reads in the log, what it is found by, and how it is known again on another channel.

import { digest } from '../../../lib/digest.ts';
import { type JsonObject, objectOf, objectsOf, textOf } from '../../../lib/json.ts';
import { labelOf, oneLine } from '../../../lib/text.ts';
import type { Channel, DedupeKey, LogLine } from '../../../state/event.ts';
import { eventNamed } from './catalogue.ts';
import { ownWords } from './prompt-facts.ts';

/** Not a hook, and so not in the catalogue: headspace/sdk sends it when `canUseTool` returns. */
export const PERMISSION_ANSWERED = 'PermissionAnswered';

/** Not a hook either: only a transcript has the text that comes before a call. */
export const ASSISTANT_TEXT = 'AssistantText';

const NEARBY_MS = 10_000;
const HOUR_MS = 3_600_000;

export function lineOf(type: string, data: JsonObject, channel: Channel): LogLine {
  if (type === ASSISTANT_TEXT && channel === 'transcript') {
    const text = textOf(data.text) ?? '';
    return { kind: 'text', type, data, summary: oneLine(text), words: oneLine(text) === text ? [] : [text] };
  }
  const event = eventNamed(type);
  const summary = oneLine(event?.summary(data) ?? '');
  const kind = event?.kind ?? (type === PERMISSION_ANSWERED ? 'request-answered' : 'other');
  return {
    kind,
    type,
    data,
    channel,
    summary,
    words: wordsIn(data, summary),
    dedupe: dedupeKeyOf(type, data, channel),
  };
}

/** Prompts, commands, paths and replies, as far as the summary does not have them. */
function wordsIn(data: JsonObject, summary: string): string[] {
  const input = objectOf(data.tool_input);
  const texts = [
    ...[data.prompt, data.last_assistant_message, data.message, data.error],
    ...[input.command, input.file_path, input.path, input.description, input.prompt, input.plan],
    ...objectsOf(input.questions).map(({ question }) => question),
  ];
  return texts.filter((text): text is string => typeof text === 'string' && !summary.includes(text));
}

/** Stored keys are compared with these, so their form must not change. */
function dedupeKeyOf(type: string, data: JsonObject, channel: Channel): DedupeKey {
  const callId = textOf(data.tool_use_id);
  if (callId) return { key: `${type.replace('Failure', '')}:${callId}`, earlierMs: HOUR_MS, laterMs: HOUR_MS };
  // A transcript names a queued prompt's own turn, and its hook the one that was running.
  const turnId = channel === 'transcript' ? undefined : labelOf(data.prompt_id);
  if (type === 'UserPromptSubmit') {
    // A queued prompt fires its hook at once, and reaches the transcript when its turn comes.
    const words = ownWords(textOf(data.prompt) ?? '')
      .replace(/<\/?pasted_content[^>]*>|\s/g, '')
      .slice(0, 200);
    return {
      key: `prompt:${digest(words)}`,
      earlierMs: channel === 'transcript' ? HOUR_MS : NEARBY_MS,
      laterMs: NEARBY_MS,
      turnId,
    };
  }
  // An old CLI fires Stop for a turn that failed.
  const name = type === 'StopFailure' ? 'Stop' : type;
  // One turn may ask for several permissions.
  const call = type === 'PermissionRequest' ? `:${digest([data.tool_name, data.tool_input])}` : '';
  return { key: `${name}:${textOf(data.agent_id) ?? ''}${call}`, earlierMs: NEARBY_MS, laterMs: NEARBY_MS, turnId };
}
