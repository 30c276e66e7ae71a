// What the events about dialogs say. A request keeps its exact input, since the user must see just what they allow.

import { randomUUID } from 'node:crypto';
import { amountOf, isObject, type JsonObject, objectOf, objectsOf, textOf } from '../../../lib/json.ts';
import { oneLine } from '../../../lib/text.ts';
import type { Translation } from '../../../state/event.ts';
import type { RequestFields } from '../../../state/facts.ts';
import { reasonFor } from '../../../state/requests.ts';
import type { WaitingReason } from '../../../state/session.ts';
import { categoryOf, fingerprintOf, QUESTION_TOOL, serverOf, subjectOf } from '../tools.ts';

type Asked = Pick<Translation, 'facts' | 'exact'>;

const LONGEST_MESSAGE = 500;

export const requestSubject = (masked: unknown): string =>
  subjectOf(masked) || oneLine(textOf(objectOf(masked).message) ?? '', LONGEST_MESSAGE);

/** What "always allow" would grant: the rules and folders that Claude Code suggested, never a change of mode. */
export const grantsIn = (suggestions: unknown): JsonObject[] =>
  objectsOf(suggestions).filter(
    ({ type, behavior }) => type === 'addDirectories' || (type === 'addRules' && behavior === 'allow'),
  );

// Each word names a file below the working directory, and none of Claude Code's or git's own.
const PLAIN_FILE_COMMAND = /^(touch|mkdir|rm|rmdir|mv|cp)( -[A-Za-z]+)*( (\.\/)?\w[\w.-]*(\/\w[\w.-]*)*\/?)+$/;

/** The same, if it would keep this very request from being asked again. Else there is nothing to offer. */
function lastingGrants({
  tool_name: tool,
  tool_input,
  permission_suggestions: suggestions,
  cwd,
}: JsonObject): JsonObject[] {
  const grants = grantsIn(suggestions);
  const command = tool === 'Bash' ? (textOf(objectOf(tool_input).command) ?? '') : '';
  const folders = grants.flatMap(({ directories = [] }) => [directories].flat().map(textOf));
  const isHereAlready = folders.length > 0 && folders.every((folder) => `${folder}/`.startsWith(`${textOf(cwd)}/`));
  // Claude Code suggests the folder and a mode that accepts every edit. The folder alone changes nothing.
  if (isHereAlready && PLAIN_FILE_COMMAND.test(command))
    return [
      {
        type: 'addRules',
        rules: [{ toolName: tool, ruleContent: command }],
        behavior: 'allow',
        destination: 'session',
      },
    ];
  const needsMode =
    objectsOf(suggestions).some(({ type }) => type === 'setMode') && grants.every(({ type }) => type !== 'addRules');
  // No rule covers a redirect to or from a file, nor a cp or mv that has a flag.
  const bare = command.replace(/\\./gs, '').replace(/'[^']*'|"[^"]*"/g, '');
  const isAlwaysAsked = />(?!&\d|\s*\/dev\/null)|(?<!<)<(?![<(]|\s*\/dev\/null)|(?:^|[;&|\n]) ?(?:cp|mv) +-/.test(bare);
  return needsMode || isHereAlready || isAlwaysAsked ? [] : grants;
}

const request = (reason: WaitingReason, masked: unknown, more: Partial<RequestFields>): RequestFields => ({
  id: randomUUID(),
  reason,
  subject: requestSubject(masked),
  ...{ tool: null, fingerprint: null, selectedIndex: null },
  ...more,
});

export function permissionRequested(payload: JsonObject, raw: JsonObject): Asked {
  const tool = textOf(payload.tool_name) ?? null;
  const fields = { tool, fingerprint: tool && fingerprintOf(tool, payload.tool_input) };
  return {
    facts: [
      { kind: 'request-opened', request: request(reasonFor(categoryOf(tool ?? '')), payload.tool_input, fields) },
    ],
    exact: { input: objectOf(raw.tool_input), grants: lastingGrants(raw) },
  };
}

/** An elicitation belongs to no call of its own, so it is known by its server, as that server's tools name it. */
export function elicitingServer({ mcp_server_name: name }: JsonObject): string | undefined {
  return serverOf(`mcp__${textOf(name)?.replace(/[^\w-]/g, '_') ?? ''}__`);
}

export function elicitationRequested(payload: JsonObject, raw: JsonObject): Asked {
  const { mcp_server_name, message, requested_schema, url } = raw;
  const server = elicitingServer(payload);
  const masked = { url: payload.url, message: payload.message };
  return {
    facts: [
      { kind: 'request-opened', request: request('elicitation', masked, { server, fingerprint: server ?? null }) },
    ],
    exact: { input: { mcp_server_name, message, requested_schema, url }, grants: [] },
  };
}

export function notified(payload: JsonObject): Asked {
  const { notification_type: type, tool_name, tool_input, message, question } = payload;
  const tool = textOf(tool_name) ?? null;
  const hint = (reason: WaitingReason, input: JsonObject, more: Partial<RequestFields> = {}): Asked => ({
    facts: [{ kind: 'request-hinted', request: request(reason, input, more) }],
    exact: { input, grants: [] },
  });
  if (tool === QUESTION_TOOL) {
    const { text, options, selected_index } = objectOf(question);
    const input = isObject(question) ? { questions: [{ question: text, options: objectsOf(options) }] } : {};
    return hint('askUserQuestion', input, { tool, selectedIndex: amountOf(selected_index) ?? null });
  }
  if (type === 'elicitation_dialog') return hint('elicitation', { message });
  // Early versions send no type, only their fixed wording.
  const asksPermission =
    type === undefined ? /^Claude needs your permission/.test(textOf(message) ?? '') : type === 'permission_prompt';
  if (!asksPermission) return { facts: [] };
  return hint(reasonFor(categoryOf(tool ?? '')), isObject(tool_input) ? tool_input : { message }, { tool });
}
