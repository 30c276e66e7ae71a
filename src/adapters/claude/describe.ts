// How Claude Code's calls and requests read to a person.

import { isObject, type JsonObject, objectOf, objectsOf, textOf } from '../../lib/json.ts';
import { relativePath } from '../../lib/text.ts';
import type { Call } from '../../state/story-calls.ts';
import { type Block, type Describe, inputBlock, plainText } from '../describe.ts';
import { questionOf, wordsOf } from '../questions.ts';
import { diffOf, editOf } from './diff.ts';
import { reasonIn } from './hooks/call-facts.ts';
import { iconOf, subjectOf } from './tools.ts';

const IN_A_DIFF = ['file_path', 'notebook_path', 'old_string', 'new_string', 'content', 'edits', 'new_source'];

const PLAN_MODES = new Map([
  ['default', 'Approve'],
  ['acceptEdits', 'Approve, and accept edits'],
  ['auto', 'Approve, in auto mode'],
  ['bypassPermissions', 'Approve, and bypass permissions'],
]);
const SCOPES = new Map<unknown, string>([
  ['session', 'for this session'],
  ['cliArg', 'for this session'],
  ['localSettings', 'in this project, for you'],
  ['projectSettings', 'in this project, for everyone'],
  ['userSettings', 'in all your projects'],
]);

export const describe: Describe = {
  icon: iconOf,

  call(call, directory) {
    const { tool, category, input, result, outcome } = call;
    const diff = diffOf(tool, input, result);
    // A background subagent's call returns only a receipt, and the report comes later.
    const isReceipt = category === 'delegate' && objectOf(result).status === 'async_launched';
    const saysNoMore =
      diff.length > 0 || isReceipt || category === 'question' || category === 'plan' || tool === 'TodoWrite';
    const output = outcome === 'ok' ? (saysNoMore ? '' : readable(result)) : reasonIn(readable(result));
    return { subject: subjectIn(input, directory), diff, input: diff.length > 0 ? [] : inputOf(call), output };
  },

  request({ reason, tool_name: tool, tool_input: input }) {
    const note = textOf(input.message);
    if (reason === 'askUserQuestion')
      return { questions: objectsOf(input.questions).map(questionOf), covers: ['questions'] };
    if (reason === 'plan_approval') return { plan: textOf(input.plan), covers: ['plan', 'planFilePath'] };
    if (reason === 'elicitation')
      return {
        server: textOf(input.mcp_server_name),
        note,
        covers: ['mcp_server_name', 'message', 'requested_schema'],
      };
    if (tool === null) return { note, covers: ['message'] };
    const command = textOf(input.command);
    if (command) return { command, note: textOf(input.description), covers: ['command', 'description'] };
    const diff = diffOf(tool, input);
    const path = editOf(tool, input)?.path;
    return path === undefined && diff.length === 0
      ? { covers: [] }
      : { diff, path, caveat: caveatOn(tool, input), covers: IN_A_DIFF };
  },

  edit: editOf,

  planMode: (mode) => PLAN_MODES.get(mode) ?? `Approve, in ${mode}`,

  /** In the notation of Claude Code's settings. */
  grant: ({ type, rules, directories, destination }) => ({
    isFolder: type === 'addDirectories',
    what: type === 'addDirectories' ? [directories].flat().map(wordsOf) : objectsOf(rules).map(ruleText),
    scope: SCOPES.get(destination) ?? `in ${wordsOf(destination)}`,
  }),
};

function caveatOn(tool: string, input: JsonObject): string | undefined {
  if (tool === 'Write' || tool === 'NotebookEdit')
    return 'The file could not be read here, so this may overwrite what it holds.';
  const isRepeated = [input, ...objectsOf(input.edits)].some(({ replace_all }) => replace_all === true);
  return isRepeated
    ? 'This could not be compared with the file here. It may overwrite the same text in many places.'
    : undefined;
}

const ruleText = ({ toolName, ruleContent }: JsonObject): string =>
  `${wordsOf(toolName)}${ruleContent ? `(${wordsOf(ruleContent)})` : ' (any use)'}`;

function subjectIn(input: JsonObject, directory: string | null): string {
  const path = textOf(input.file_path);
  const todos = objectsOf(input.todos);
  if (todos.length === 0) return subjectOf(path ? { ...input, file_path: relativePath(path, directory) } : input);
  return `${todos.filter(({ status }) => status === 'completed').length} of ${todos.length} done`;
}

function inputOf({ tool, category, input, result }: Call): Block[] {
  if (category === 'question') {
    const answers = objectOf(objectOf(result).answers ?? input.answers);
    return objectsOf(input.questions).map(({ question }) => {
      const label = textOf(question) ?? 'Question';
      return { label, text: textOf(answers[label]) ?? 'No answer', style: 'text' };
    });
  }
  if (category === 'plan')
    return [{ label: 'Plan', text: readable(input.plan ?? objectOf(result).plan), style: 'text' }];
  if (tool === 'TodoWrite') {
    const lines = objectsOf(input.todos).map(
      (todo) => `${todo.status === 'completed' ? '✓' : '○'} ${readable(todo.content)}`,
    );
    return [{ label: 'Tasks', text: lines.join('\n'), style: 'text' }];
  }
  if (category === 'delegate') return [{ label: 'Task', text: readable(input.prompt), style: 'text' }];
  return [tool === 'Bash' ? { label: 'Command', text: readable(input.command), style: 'code' } : inputBlock(input)];
}

/** The part of a value that a person would read. */
function readable(value: unknown): string {
  const parts = objectsOf(value).map(({ text }) => textOf(text));
  if (parts.length > 0 && parts.every(Boolean)) return parts.join('\n');
  if (!isObject(value)) return plainText(value);
  if (typeof value.stdout === 'string') return [value.stdout, textOf(value.stderr)].filter(Boolean).join('\n');
  if (Array.isArray(value.content)) return readable(value.content);
  return textOf(objectOf(value.file).content) ?? plainText(value);
}
