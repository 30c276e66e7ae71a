// What the answer forms and session actions show. Templates know these as `h.control`.
import { type JsonObject, objectsOf, textOf } from '../json.ts';
import type { RequestJson, SessionJson } from '../present/schemas.ts';
import type { SteeringAction } from '../state/session.ts';

export interface Question {
  text: string;
  header: string | undefined;
  multiple: boolean;
  options: { label: string; description: string | undefined; preview: string | undefined }[];
}

interface SessionAction {
  kind: SteeringAction;
  label: string;
  icon: string;
  why: string | undefined;
}

const SCOPES = new Map<unknown, string>([
  ['session', 'for this session'],
  ['cliArg', 'for this session'],
  ['localSettings', 'in this project, for you'],
  ['projectSettings', 'in this project, for everyone'],
  ['userSettings', 'in all your projects'],
]);

const ACTIONS: Omit<SessionAction, 'why'>[] = [
  { kind: 'prompt', label: 'Send a prompt', icon: 'message-square' },
  { kind: 'interrupt', label: 'Interrupt', icon: 'circle-stop' },
  { kind: 'peek', label: 'Peek at the pane', icon: 'eye' },
  { kind: 'focus', label: 'Jump to the terminal', icon: 'square-terminal' },
  { kind: 'reload', label: 'Reload', icon: 'rotate-cw' },
];

export const actionPath = ({ session_id, machine_id }: SessionJson, ...action: string[]): string =>
  `/api/sessions/${[session_id, ...action].map(encodeURIComponent).join('/')}?machine=${encodeURIComponent(machine_id)}`;

/** All that "always allow" grants, in the notation of Claude Code's settings, each with how far it reaches. */
export const grantsOf = ({ always }: RequestJson): { what: string[]; isFolder: boolean; scope: string }[] =>
  (always ?? []).map(({ type, rules, directories, destination }) => ({
    isFolder: type === 'addDirectories',
    what: type === 'addDirectories' ? [directories].flat().map(wordsOf) : objectsOf(rules).map(ruleText),
    scope: SCOPES.get(destination) ?? `in ${wordsOf(destination)}`,
  }));

const ruleText = ({ toolName, ruleContent }: JsonObject): string =>
  `${wordsOf(toolName)}${ruleContent ? `(${wordsOf(ruleContent)})` : ' (any use)'}`;

/** A value that should have been text is shown as it came. */
const wordsOf = (value: unknown): string => textOf(value) ?? JSON.stringify(value) ?? '?';

export const questionsOf = ({ tool_input }: RequestJson): Question[] =>
  objectsOf(tool_input.questions).map(({ question, header, multiSelect, options }) => ({
    text: wordsOf(question),
    header: textOf(header),
    multiple: multiSelect === true,
    options: objectsOf(options).map(({ label, description, preview }) => ({
      label: wordsOf(label),
      description: textOf(description),
      preview: textOf(preview),
    })),
  }));

export const whereToAnswer = (session: SessionJson): string =>
  offline(session) ?? session.unavailable.answer ?? 'Answer in the terminal';

export const actionsOf = (session: SessionJson): SessionAction[] =>
  ACTIONS.map((action) => ({ ...action, why: offline(session) ?? session.unavailable[action.kind] }));

const offline = ({ stale, machine }: SessionJson): string | undefined => (stale ? `${machine} is offline.` : undefined);
