// Pairs the tool events of a page of the log into calls.
import type { Entry } from '../../events/entry.ts';
import { amountOf, type JsonObject, objectOf, objectsOf, textOf } from '../../json.ts';

export interface Call {
  kind: 'call';
  /** The event that first told of it. */
  entry: Entry;
  /** The event that tells most about it: its result, once there is one. */
  fullest: Entry;
  id: string | undefined;
  tool: string;
  input: JsonObject;
  /** `open` has no result in the log yet. `refused` never ran, and `stopped` was ended by the user's Esc or No. */
  status: 'open' | 'done' | 'failed' | 'refused' | 'stopped';
  durationMs: number | null;
  /** The tool's response, or the text of its error or refusal. */
  result: unknown;
}

const ENDINGS = new Map<string, Call['status']>([
  ['PostToolUse', 'done'],
  ['PostToolUseFailure', 'failed'],
  ['PermissionDenied', 'refused'],
]);

const STOPPED_BY_USER = /^(The user doesn't want to proceed|\[Request interrupted by user)/;

export function pairCalls(entries: Entry[]): Call[] {
  const calls: Call[] = [];
  const byId = new Map<string | undefined, Call>();
  for (const entry of entries) {
    const { type, data } = entry;
    if (type === 'PostToolBatch') refuseUnfinished(data, byId);
    if (type !== 'PreToolUse' && !ENDINGS.has(type)) continue;
    const id = textOf(data.tool_use_id);
    const known = id ? byId.get(id) : calls.find((call) => type !== 'PreToolUse' && awaits(call, data));
    const call = known ?? newCall(entry, id);
    if (!known) calls.push(call);
    if (id) byId.set(id, call);
    // A result can be logged before its start, and a plan's lacks the input.
    call.input = { ...objectOf(data.tool_input), ...call.input };
    settle(call, entry);
  }
  return calls;
}

/** Takes in a call's result, if this event is one. */
export function settle(call: Call, entry: Entry): void {
  const { type, data, at } = entry;
  const status = ENDINGS.get(type);
  if (!status || (call.status === 'refused' && isMarkedInTranscript(entry))) return;
  const stopped = status === 'failed' && (data.is_interrupt === true || STOPPED_BY_USER.test(textOf(data.error) ?? ''));
  call.status = stopped ? 'stopped' : status;
  call.fullest = entry;
  call.input = { ...call.input, ...objectOf(data.tool_input) };
  call.result = status === 'done' ? data.tool_response : (data.error ?? data.reason);
  call.durationMs = amountOf(data.duration_ms) ?? (call.entry.type === 'PreToolUse' ? at - call.entry.at : null);
}

function newCall(entry: Entry, id: string | undefined): Call {
  const { tool_name, tool_input } = entry.data;
  const [tool, input] = [textOf(tool_name) ?? 'Tool', objectOf(tool_input)];
  return { kind: 'call', entry, fullest: entry, id, tool, input, status: 'open', durationMs: null, result: undefined };
}

/** With no id to go by, a result belongs to the oldest open call of its tool. */
const awaits = ({ id, status, entry }: Call, result: JsonObject): boolean =>
  !id && status === 'open' && entry.data.tool_name === result.tool_name && entry.data.agent_id === result.agent_id;

/** A batch is the only word of a call that was turned down. If its result is merely late, that still replaces this. */
function refuseUnfinished(batch: JsonObject, byId: Map<string | undefined, Call>): void {
  for (const { tool_use_id, tool_response } of objectsOf(batch.tool_calls)) {
    const call = byId.get(textOf(tool_use_id));
    if (!call || (call.status !== 'open' && !isMarkedInTranscript(call.fullest))) continue;
    call.status = 'refused';
    call.durationMs = null;
    call.result = tool_response;
  }
}

/** A transcript calls a refusal an error too. Had the call run and failed, a hook would have said so. */
const isMarkedInTranscript = ({ type, source }: Entry): boolean =>
  type === 'PostToolUseFailure' && source === 'transcript';
