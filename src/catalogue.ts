import { parseTaskNotification } from './events/task-notification.ts';
import { describeCall, UNNAMED_TOOL } from './events/tools.ts';
import { type JsonObject, objectsOf, textOf } from './json.ts';

/**
 * How the hook script hands an event over: `outbox` only writes a file, `post` also waits for the server's reply,
 * and `hold` may then wait for the user's answer.
 */
type HookDelivery = 'outbox' | 'post' | 'hold';

export interface HookEvent {
  name: string;
  /** The last segment of its route, and the argument of the hook script. */
  slug: string;
  /** The first Claude Code version known to accept it. */
  since: string;
  delivery: HookDelivery;
  summary(payload: JsonObject): string | undefined;
}

type Summary = HookEvent['summary'];

const field =
  (...names: string[]): Summary =>
  (payload) =>
    names.flatMap((name) => textOf(payload[name]) ?? []).join(': ');
const call: Summary = (payload) => describeCall(textOf(payload.tool_name) ?? UNNAMED_TOOL, payload.tool_input);
const batch: Summary = (payload) => objectsOf(payload.tool_calls).map(field('tool_name')).join(', ');

const event = (name: string, since: string, delivery: HookDelivery, summary: Summary): HookEvent => ({
  name,
  slug: name.replace(/\B[A-Z]/g, '-$&').toLowerCase(),
  since,
  delivery,
  summary,
});

export const CATALOGUE: readonly HookEvent[] = [
  event('SessionStart', '1.0.85', 'post', field('source')),
  event('SessionEnd', '1.0.85', 'post', field('reason')),
  event('UserPromptSubmit', '1.0.85', 'post', promptLine),
  event('Stop', '1.0.85', 'post', field('last_assistant_message')),
  event('StopFailure', '2.1.78', 'post', field('error', 'last_assistant_message')),
  event('Interrupt', '2.1.335', 'post', field('source')),
  event('Notification', '1.0.85', 'post', field('message')),
  event('PreToolUse', '1.0.85', 'outbox', call),
  event('PostToolUse', '1.0.85', 'outbox', call),
  event('PostToolUseFailure', '2.1.50', 'outbox', call),
  event('PostToolBatch', '2.1.295', 'outbox', batch),
  event('PermissionRequest', '2.0.45', 'hold', call),
  event('PermissionDenied', '2.1.89', 'post', call),
  event('Elicitation', '2.1.76', 'post', field('mcp_server_name', 'message')),
  event('ElicitationResult', '2.1.76', 'post', field('mcp_server_name', 'action')),
  event('SubagentStart', '2.0.43', 'post', field('agent_type')),
  event('SubagentStop', '1.0.85', 'post', field('agent_type', 'last_assistant_message')),
  event('PreCompact', '1.0.85', 'post', field('trigger')),
  event('PostCompact', '2.1.76', 'post', field('trigger')),
  event('TaskCreated', '2.1.84', 'post', field('task_subject')),
  event('TaskCompleted', '2.1.33', 'post', field('task_subject')),
  event('TeammateIdle', '2.1.33', 'post', field('teammate_name')),
  event('ConfigChange', '2.1.49', 'post', field('source', 'file_path')),
  event('CwdChanged', '2.1.83', 'post', field('new_cwd')),
];

const byName = new Map(CATALOGUE.map((entry) => [entry.name, entry]));
const bySlug = new Map(CATALOGUE.map((entry) => [entry.slug, entry]));

export const eventNamed = (name: string): HookEvent | undefined => byName.get(name);
export const eventWithSlug = (slug: string): HookEvent | undefined => bySlug.get(slug);

function promptLine(payload: JsonObject): string {
  const prompt = textOf(payload.prompt) ?? '';
  const notice = parseTaskNotification(prompt);
  return notice ? `Background work reported back: ${notice.result ?? notice.status ?? ''}` : prompt;
}
