// Gemini CLI's tools, and what their inputs say.

import { digest } from '../../lib/digest.ts';
import { type JsonObject, objectsOf, textOf } from '../../lib/json.ts';
import { labelOf, oneLine } from '../../lib/text.ts';
import type { CallFields, Category } from '../../state/facts.ts';
import { isCheck } from '../checks.ts';
import type { EventNames } from '../events.ts';

/** Those of its hooks. */
export const EVENT_NAMES: EventNames = {
  prompt: 'BeforeAgent',
  callStart: 'BeforeTool',
  callEnd: 'AfterTool',
  request: 'Notification',
  turnEnd: 'AfterAgent',
  compaction: 'Compressed',
};

const TOOLS: [pattern: RegExp, category: Category, icon: string][] = [
  [/^mcp_/, 'mcp', 'plug'],
  [/^run_shell_command$/, 'shell', 'terminal'],
  [/^read_(file|many_files)$/, 'read', 'file-text'],
  [/^write_file$/, 'edit', 'file-plus'],
  [/^replace$/, 'edit', 'pencil'],
  [/^(grep_search|glob|list_directory)$/, 'search', 'search'],
  [/^(web_fetch|google_web_search)$/, 'web', 'globe'],
  [/^invoke_agent$/, 'delegate', 'bot'],
  [/^write_todos$/, 'other', 'list-checks'],
  [/^ask_user$/, 'question', 'message-circle-question-mark'],
  [/^exit_plan_mode$/, 'plan', 'clipboard-list'],
  [/^activate_skill$/, 'other', 'sparkles'],
];
const SUBJECT_FIELDS = 'command file_path pattern query dir_path name title plan_filename prompt'.split(' ');

export const iconOf = (tool: string): string | undefined => TOOLS.find(([pattern]) => pattern.test(tool))?.[2];

export function callOf(id: string | null, tool: string, input: JsonObject): CallFields {
  const category = TOOLS.find(([pattern]) => pattern.test(tool))?.[1] ?? 'other';
  const named = SUBJECT_FIELDS.map((field) => textOf(input[field])).find(Boolean);
  const runs = { invoke_agent: ['agent', input.agent_name], activate_skill: ['skill', input.name] } as const;
  const [kind, name] = tool === 'invoke_agent' || tool === 'activate_skill' ? runs[tool] : [];
  return {
    id,
    tool,
    category,
    subject: oneLine(named ?? textOf(objectsOf(input.questions)[0]?.question) ?? ''),
    fingerprint: digest([tool, Object.entries(input).sort(([a], [b]) => (a < b ? -1 : 1))]),
    runs: kind && { kind, name: labelOf(name) ?? tool },
    isCheck: (category === 'shell' && isCheck(textOf(input.command) ?? '')) || undefined,
  };
}

/** A message is a string or a list of parts. */
export const textIn = (content: unknown): string =>
  textOf(content) ??
  objectsOf(content)
    .flatMap(({ text, thought }) => (!thought && textOf(text)) || [])
    .join('');

/** A prompt without the files that it mentions, and what a hook has added. */
export const ownWords = (prompt: string): string =>
  prompt
    .split('\n--- Content from referenced files ---', 1)[0]
    ?.replace(/<hook_context>[\s\S]*?<\/hook_context>/g, '')
    .trim() ?? '';
