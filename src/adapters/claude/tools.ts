// Claude Code's tools, and what their inputs say.

import { digest } from '../../lib/digest.ts';
import { isObject, type JsonObject, objectOf, objectsOf, textOf } from '../../lib/json.ts';
import { labelOf, oneLine } from '../../lib/text.ts';
import { type CallFields, type Category, UNNAMED_TOOL } from '../../state/facts.ts';
import { isCheck } from '../checks.ts';

export const QUESTION_TOOL = 'AskUserQuestion';
const PLAN_TOOL = 'ExitPlanMode';

const TOOLS: [pattern: RegExp, category: Category, icon: string][] = [
  [/^mcp__/, 'mcp', 'plug'],
  [/^(Bash|PowerShell|KillShell|Monitor)/, 'shell', 'terminal'],
  [/^(Read|NotebookRead)$/, 'read', 'file-text'],
  [/^Write$/, 'edit', 'file-plus'],
  [/^(Multi|Notebook)?Edit$/, 'edit', 'pencil'],
  [/^(Grep|Glob|LS|ToolSearch)$/, 'search', 'search'],
  [/^Web/, 'web', 'globe'],
  [/^(Agent|Task)$/, 'delegate', 'bot'],
  [/^(Todo|Task)/, 'other', 'list-checks'],
  [/^AskUserQuestion$/, 'question', 'message-circle-question-mark'],
  [/^ExitPlanMode$/, 'plan', 'clipboard-list'],
  [/PlanMode$/, 'other', 'clipboard-list'],
  [/^(Skill|SlashCommand)$/, 'other', 'sparkles'],
];

// The input field that says most about a call, by preference.
const SUBJECT_FIELDS =
  'command file_path notebook_path pattern url query skill subject description plan path prompt'.split(' ');

export const categoryOf = (tool: string): Category => TOOLS.find(([pattern]) => pattern.test(tool))?.[1] ?? 'other';
export const iconOf = (tool: string): string | undefined => TOOLS.find(([pattern]) => pattern.test(tool))?.[2];

/** An MCP tool is named mcp__<server>__<tool>. */
export const serverOf = (tool: string): string | undefined => /^mcp__(.+?)__/.exec(tool)?.[1];

/** `told` is a payload, or one call of a batch. */
export function callOf({ tool_name, tool_input, tool_use_id }: JsonObject): CallFields {
  const tool = oneLine(textOf(tool_name) ?? UNNAMED_TOOL);
  const [category, input] = [categoryOf(tool), objectOf(tool_input)];
  const path = category === 'edit' ? (textOf(input.file_path) ?? textOf(input.notebook_path)) : undefined;
  return {
    id: textOf(tool_use_id) ?? null,
    tool,
    category,
    subject: subjectOf(input),
    fingerprint: fingerprintOf(tool, tool_input),
    paths: path === undefined ? undefined : [path],
    server: serverOf(tool),
    runs: runBy(tool, input),
    isCheck: (category === 'shell' && isCheck(textOf(input.command) ?? '')) || undefined,
  };
}

function runBy(tool: string, { subagent_type, skill, command }: JsonObject): CallFields['runs'] {
  if (tool === 'Agent' || tool === 'Task') return { kind: 'agent', name: labelOf(subagent_type) ?? 'general-purpose' };
  if (tool === 'Skill') return { kind: 'skill', name: labelOf(skill) ?? labelOf(command) ?? tool };
  return tool === 'SlashCommand' ? { kind: 'command', name: labelOf(command)?.split(' ')[0] ?? tool } : undefined;
}

/** What a call is about: its command, file, question and so on. */
export function subjectOf(input: unknown): string {
  const fields = objectOf(input);
  for (const name of SUBJECT_FIELDS) {
    const text = textOf(fields[name]);
    if (text) return oneLine(text);
  }
  return oneLine(textOf(objectsOf(fields.questions)[0]?.question) ?? '');
}

/** Equal for a call and its permission request, which share no id. Null if the input is not known. */
export function fingerprintOf(tool: string, input: unknown): string | null {
  // These two inputs change on the way: a plan is filled in, and answers are added.
  if (tool === PLAN_TOOL) return tool;
  if (!isObject(input)) return null;
  if (tool === QUESTION_TOOL) return digest(objectsOf(input.questions).map(({ question }) => question));
  // A transcript has the fields in the model's order, and lacks the defaults that hooks show.
  const fields = Object.entries(input).filter(([, value]) => value !== false);
  return digest([tool, fields.sort(([a], [b]) => (a < b ? -1 : 1))]);
}

/** A message or a tool's result is a string or a list of blocks. */
export const textIn = (content: unknown): string =>
  typeof content === 'string' ? content : textBlocks(content).join('\n');

export const textBlocks = (content: unknown): string[] =>
  objectsOf(content).flatMap(({ type = 'text', text }) => (type === 'text' && textOf(text)) || []);
