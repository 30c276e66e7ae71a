import { hash } from 'node:crypto';
import { isObject, objectOf, objectsOf, textOf } from '../json.ts';
import { oneLine } from '../text.ts';

export const QUESTION_TOOL = 'AskUserQuestion';
export const PLAN_TOOL = 'ExitPlanMode';
/** Stands for the tool of an event that names none. */
export const UNNAMED_TOOL = 'Tool';

const WRITING_TOOLS = new Set(['Write', 'Edit', 'MultiEdit', 'NotebookEdit']);

// The input field that says most about a call, by preference.
const SUBJECT_FIELDS = [
  'command',
  'file_path',
  'notebook_path',
  'pattern',
  'url',
  'query',
  'skill',
  'subject',
  'description',
  'plan',
  'path',
  'prompt',
];

export const isWriting = (tool: string): boolean => WRITING_TOOLS.has(tool);

export const isDelegation = (tool: string): boolean => tool === 'Agent' || tool === 'Task';

export const isMcpTool = (tool: string): boolean => tool.startsWith('mcp__');

/** What a call is about: its command, file, question and so on. */
export function subjectOf(input: unknown): string {
  const fields = objectOf(input);
  for (const name of SUBJECT_FIELDS) {
    const text = textOf(fields[name]);
    if (text) return oneLine(text);
  }
  return oneLine(textOf(objectsOf(fields.questions)[0]?.question) ?? '');
}

/** "Bash: npm test" */
export function describeCall(tool: string, input: unknown): string {
  const subject = subjectOf(input);
  return subject ? `${tool}: ${subject}` : tool;
}

export function fileWrittenBy(tool: string, input: unknown): string | undefined {
  if (!isWriting(tool)) return undefined;
  const fields = objectOf(input);
  return textOf(fields.file_path) ?? textOf(fields.notebook_path);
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

export const digest = (value: unknown): string => hash('sha1', JSON.stringify(value), 'base64url').slice(0, 16);
