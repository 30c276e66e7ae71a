// Lines of the event log.
import { eventNamed } from '../catalogue.ts';
import { type JsonObject, objectOf, objectsOf, textOf } from '../json.ts';
import type { Road, Source } from '../state/session.ts';
import { oneLine } from '../text.ts';
import { digest } from './tools.ts';

/** `live` is happening now, `backlog` happened while we were not listening, and `import` is history. */
export type Delivery = 'live' | 'backlog' | 'import';

/** What is to be logged. Its data is already sanitized. */
export interface Draft {
  /** A hook's name, `StateChange`, `Action` or a feature's own. */
  type: string;
  summary: string;
  data: JsonObject;
  road?: Road;
}

export interface Entry extends Omit<Draft, 'road'> {
  /** Ids rise with `at`. */
  id: number;
  /** Sequence numbers rise in the order of commit. */
  seq: number;
  at: number;
  machineId: string;
  sessionId: string | null;
  project: string | null;
  source: Source | 'headspace';
  /** It came by the outbox, a file of Claude Code's or a token. Anything on this machine can post the others. */
  trusted: boolean;
}

/** How to know an event again when it comes by another road. */
export interface Twin {
  key: string;
  /** How much earlier, and how much later, the other report can be dated. */
  earlierMs: number;
  laterMs: number;
  /** If both reports name their turn, that decides in place of their times. */
  turnId?: string | undefined;
}

const NEARBY_MS = 10_000;
const HOUR_MS = 3_600_000;
const SEARCHED_PER_FIELD = 16_384;

export function draftOf(type: string, data: JsonObject, road: Road): Draft {
  return { type, data, road, summary: oneLine(eventNamed(type)?.summary(data) ?? '') };
}

export function twinOf({ type, data, road }: Draft): Twin | undefined {
  if (!road) return undefined;
  const callId = textOf(data.tool_use_id);
  if (callId) return { key: `${type.replace('Failure', '')}:${callId}`, earlierMs: HOUR_MS, laterMs: HOUR_MS };
  // A transcript names a queued prompt's own turn, and its hook the one that was running.
  const turnId = road === 'transcript' ? undefined : textOf(data.prompt_id);
  if (type === 'UserPromptSubmit') {
    // A queued prompt fires its hook at once, under the running turn's id, and reaches the transcript when its turn comes.
    const words = (textOf(data.prompt) ?? '').replace(/<\/?pasted_content[^>]*>|\s/g, '').slice(0, 200);
    return {
      key: `prompt:${digest(words)}`,
      earlierMs: road === 'transcript' ? HOUR_MS : NEARBY_MS,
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

/** The words by which an event is found: prompts, commands, paths and replies. */
export function searchText({ summary, data }: Pick<Draft, 'summary' | 'data'>): string {
  const input = objectOf(data.tool_input);
  const texts = [
    data.prompt,
    data.last_assistant_message,
    data.message,
    data.error,
    input.command,
    input.file_path,
    input.path,
    input.description,
    input.prompt,
    input.plan,
    ...objectsOf(input.questions).map(({ question }) => question),
  ];
  const beyondSummary = texts.flatMap((text) =>
    typeof text === 'string' && !summary.includes(text) ? text.slice(0, SEARCHED_PER_FIELD) : [],
  );
  return [summary, ...beyondSummary].join('\n').replaceAll('\0', ' ');
}
