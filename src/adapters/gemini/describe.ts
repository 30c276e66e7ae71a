import { isObject, type JsonObject, objectOf, objectsOf, parseObject, textOf } from '../../lib/json.ts';
import { relativePath } from '../../lib/text.ts';
import type { DiffLine } from '../../state/view-schema.ts';
import { type Block, type Describe, inputBlock, plainText } from '../describe.ts';
import { diffOfTexts, linesOfPatch } from '../file-change.ts';
import { questionOf, wordsOf } from '../questions.ts';
import { iconOf } from './tools.ts';

export const describe: Describe = {
  icon: iconOf,

  call({ tool, category, subject, input, result, outcome }, directory) {
    const patch = textOf(objectOf(result).diff);
    const diff = patch ? linesOfPatch(patch) : diffOf(tool, input);
    const saysNoMore = outcome === 'ok' && (diff.length > 0 || category === 'question');
    return {
      subject: relativePath(subject, directory),
      diff,
      input: diff.length > 0 ? [] : inputOf(input, result),
      output: saysNoMore || isObject(result) ? '' : plainText(result),
    };
  },

  request({ reason, tool_name: tool, tool_input: input }) {
    if (reason === 'askUserQuestion')
      return { questions: objectsOf(input.questions).map(questionOf), covers: ['questions'] };
    if (reason === 'plan_approval')
      return {
        plan: `It is in \`${wordsOf(input.plan_filename ?? input.plan_path)}\`.`,
        covers: ['plan_filename', 'plan_path'],
      };
    if (tool === null) return { note: textOf(input.message), covers: ['message'] };
    if (tool === 'run_shell_command')
      return { command: textOf(input.command), note: textOf(input.description), covers: ['command', 'description'] };
    if (tool !== 'write_file' && tool !== 'replace') return { covers: [] };
    return {
      diff: diffOf(tool, input),
      path: textOf(input.file_path),
      note: textOf(input.instruction),
      caveat:
        tool === 'write_file' ? 'The file could not be read here, so this may overwrite what it holds.' : undefined,
      covers: ['file_path', 'content', 'old_string', 'new_string', 'instruction'],
    };
  },

  edit(tool, { file_path: given, content, old_string: old, new_string: next, allow_multiple: isRepeated }) {
    const path = textOf(given);
    if (path && tool === 'write_file') return { path, apply: (text) => [text, textOf(content) ?? ''] };
    if (!path || tool !== 'replace' || !textOf(old)) return undefined;
    return {
      path,
      apply(text) {
        const parts = text.split(String(old));
        return parts.length === 2 || (isRepeated && parts.length > 2)
          ? [text, parts.join(textOf(next) ?? '')]
          : undefined;
      },
    };
  },
};

function diffOf(tool: string, input: JsonObject): DiffLine[] {
  if (tool === 'write_file') return diffOfTexts('', input.content);
  return tool === 'replace' ? diffOfTexts(input.old_string, input.new_string) : [];
}

function inputOf(input: JsonObject, result: unknown): Block[] {
  if (textOf(input.command)) return [{ label: 'Command', text: String(input.command), style: 'code' }];
  if (!input.questions) return [inputBlock(input)];
  return answersIn(input, result).map(([label, answer]) => ({ label, text: answer || 'No answer', style: 'text' }));
}

export function answersIn({ questions }: JsonObject, result: unknown): [question: string, answer: string][] {
  const answers = objectOf(parseObject(textOf(result) ?? '')?.answers);
  return objectsOf(questions).map(({ question }, index) => [wordsOf(question), plainText(answers[index])]);
}
