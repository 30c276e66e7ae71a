// What the events about dialogs say. A request keeps its raw input, since the user must see exactly what they allow.
import { amountOf, isObject, type JsonObject, objectOf, objectsOf, textOf } from '../json.ts';
import type { Fact, RequestFields } from '../state/observation.ts';
import { reasonFor } from '../state/requests.ts';
import { fingerprintOf, QUESTION_TOOL, subjectOf } from './tools.ts';

const BLANK = { tool: null, input: {}, suggestions: [], fingerprint: null, selectedIndex: null };

// Several times what a model can write in one call. Open requests are kept in memory, and read again at each start.
const LARGEST_INPUT = 6 * 1024 * 1024;

export function permissionRequested(payload: JsonObject, raw: JsonObject, id: string): Fact {
  const tool = textOf(payload.tool_name) ?? null;
  const request: RequestFields = {
    id,
    reason: reasonFor(tool),
    tool,
    input: objectOf(raw.tool_input),
    suggestions: objectsOf(raw.permission_suggestions),
    fingerprint: tool && fingerprintOf(tool, payload.tool_input),
    selectedIndex: null,
  };
  if (JSON.stringify([request.input, request.suggestions]).length <= LARGEST_INPUT)
    return { kind: 'request-opened', request };
  const input = { subject: subjectOf(payload.tool_input), note: 'This request is too large to show.' };
  return { kind: 'request-opened', request: { ...request, input, suggestions: [], doubtful: true } };
}

/** An elicitation belongs to no call of its own, so it is known by the prefix of its server's tools. */
export function elicitationFingerprint(payload: JsonObject): string | null {
  const server = textOf(payload.mcp_server_name);
  return server ? `mcp__${server.replace(/[^\w-]/g, '_')}__` : null;
}

export function elicitationRequested(payload: JsonObject, raw: JsonObject, id: string): Fact {
  const { mcp_server_name, message, requested_schema, url } = raw;
  const input = { mcp_server_name, message, requested_schema, url };
  const fingerprint = elicitationFingerprint(payload);
  return { kind: 'request-opened', request: { ...BLANK, id, reason: 'elicitation', input, fingerprint } };
}

export function notified(payload: JsonObject, id: string): Fact[] {
  const request = hintIn(payload);
  return request ? [{ kind: 'request-hinted', request: { ...BLANK, id, ...request } }] : [];
}

function hintIn(payload: JsonObject): (Partial<RequestFields> & Pick<RequestFields, 'reason'>) | undefined {
  const { notification_type: type, tool_name: tool, message, question } = payload;
  if (tool === QUESTION_TOOL) {
    const { text, options, selected_index } = objectOf(question);
    const input = isObject(question) ? { questions: [{ question: text, options: objectsOf(options) }] } : {};
    return { reason: 'askUserQuestion', tool, input, selectedIndex: amountOf(selected_index) ?? null };
  }
  if (type === 'elicitation_dialog') return { reason: 'elicitation', input: { message } };
  // Early versions send no type, only their fixed wording.
  const asksPermission =
    type === undefined ? /^Claude needs your permission/.test(textOf(message) ?? '') : type === 'permission_prompt';
  if (!asksPermission) return undefined;
  const named = textOf(tool) ?? null;
  return {
    reason: reasonFor(named),
    tool: named,
    input: isObject(payload.tool_input) ? payload.tool_input : { message },
  };
}
