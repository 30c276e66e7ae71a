import { type JsonObject, objectsOf, textOf } from '../../../lib/json.ts';
import type { EventKind } from '../../../state/event.ts';
import { callLabel, UNNAMED_TOOL } from '../../../state/facts.ts';
import type { HookSpec } from '../../adapter.ts';
import { subjectOf } from '../tools.ts';
import { ownWords, parseTaskNotification, withoutContext } from './prompt-facts.ts';

/**
 * How the hook script hands an event over: `outbox` only writes a file, `post` also waits for the server's reply,
 * and `hold` may then wait for the user's answer.
 */
type HookDelivery = 'outbox' | 'post' | 'hold';

export interface HookEvent extends HookSpec {
  kind: EventKind;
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
const call: Summary = (payload) => callLabel(textOf(payload.tool_name) ?? UNNAMED_TOOL, subjectOf(payload.tool_input));
const batch: Summary = (payload) => objectsOf(payload.tool_calls).map(field('tool_name')).join(', ');

const event = (name: string, kind: EventKind, since: string, delivery: HookDelivery, summary: Summary): HookEvent => ({
  name,
  kind,
  slug: name.replace(/\B[A-Z]/g, '-$&').toLowerCase(),
  since,
  delivery,
  summary,
});

export const CATALOGUE: readonly HookEvent[] = [
  event('SessionStart', 'session-started', '1.0.85', 'post', field('source')),
  event('SessionEnd', 'session-ended', '1.0.85', 'post', field('reason')),
  event('UserPromptSubmit', 'prompt', '1.0.85', 'post', promptLine),
  event('Stop', 'turn-ended', '1.0.85', 'post', field('last_assistant_message')),
  event('StopFailure', 'turn-ended', '2.1.78', 'post', field('error', 'last_assistant_message')),
  event('Interrupt', 'turn-ended', '2.1.335', 'post', field('source')),
  event('Notification', 'notice', '1.0.85', 'post', field('message')),
  event('PreToolUse', 'call-started', '1.0.85', 'outbox', call),
  event('PostToolUse', 'call-ended', '1.0.85', 'outbox', call),
  event('PostToolUseFailure', 'call-ended', '2.1.50', 'outbox', call),
  event('PostToolBatch', 'calls-ended', '2.1.295', 'outbox', batch),
  event('PermissionRequest', 'request', '2.0.45', 'hold', call),
  event('PermissionDenied', 'call-ended', '2.1.89', 'post', call),
  event('Elicitation', 'request', '2.1.76', 'post', field('mcp_server_name', 'message')),
  event('ElicitationResult', 'request-answered', '2.1.76', 'post', field('mcp_server_name', 'action')),
  event('SubagentStart', 'subagent-started', '2.0.43', 'post', field('agent_type')),
  event('SubagentStop', 'subagent-ended', '1.0.85', 'post', field('agent_type', 'last_assistant_message')),
  event('PreCompact', 'compaction', '1.0.85', 'post', field('trigger')),
  event('PostCompact', 'compaction', '2.1.76', 'post', field('trigger')),
  event('TaskCreated', 'task', '2.1.84', 'post', field('task_subject')),
  event('TaskCompleted', 'task', '2.1.33', 'post', field('task_subject')),
  event('TeammateIdle', 'other', '2.1.33', 'post', field('teammate_name')),
  event('ConfigChange', 'other', '2.1.49', 'post', field('source', 'file_path')),
  event('CwdChanged', 'other', '2.1.83', 'post', field('new_cwd')),
];

const byName = new Map(CATALOGUE.map((entry) => [entry.name, entry]));

export const eventNamed = (name: string): HookEvent | undefined => byName.get(name);

function promptLine(payload: JsonObject): string {
  const whole = textOf(payload.prompt) ?? '';
  const prompt = ownWords(whole) || whole;
  const notice = parseTaskNotification(withoutContext(whole));
  return notice ? `Background work reported back: ${notice.result ?? notice.status ?? ''}` : prompt;
}
