import { type JsonObject, objectOf, objectsOf, textOf } from '../../lib/json.ts';
import { relativePath } from '../../lib/text.ts';
import type { DiffLine } from '../../state/view-schema.ts';
import { type Block, type Describe, inputBlock, plainText } from '../describe.ts';
import { linesOf, linesOfHunk, linesOfPatch } from '../file-change.ts';
import { questionOf, wordsOf } from '../questions.ts';
import { callOf, commandIn, iconOf, PATCH_TOOL } from './tools.ts';

export const describe: Describe = {
  icon: iconOf,

  call({ tool, category, subject, input, result, outcome }, directory) {
    const diff = tool === PATCH_TOOL ? diffOf(input, directory) : [];
    const paths = tool === PATCH_TOOL ? callOf({ id: '', tool, input }).paths : undefined;
    const saysNoMore = outcome === 'ok' && (diff.length > 0 || category === 'question' || category === 'delegate');
    return {
      subject: paths?.map((path) => relativePath(path, directory)).join(', ') ?? subject,
      diff,
      input: diff.length > 0 ? [] : inputOf(input, result),
      output: saysNoMore ? '' : plainText(result),
    };
  },

  request({ reason, tool_name: tool, tool_input: input }) {
    if (reason === 'askUserQuestion')
      return { questions: objectsOf(input.questions).map(questionOf), covers: ['questions'] };
    if (reason === 'plan_approval') return { plan: textOf(input.plan), covers: ['plan'] };
    if (reason === 'elicitation')
      return { server: textOf(input.server), note: textOf(input.message), covers: ['server', 'message'] };
    const note = textOf(input.justification);
    if (tool !== PATCH_TOOL) return { command: commandIn(input), note, covers: ['cmd', 'command', 'justification'] };
    const paths = callOf({ id: '', tool, input }).paths ?? [];
    const count = objectsOf(input.changes).length || paths.length;
    const path = count === 1 ? paths[0] : `${count} files`;
    return { diff: diffOf(input, null), path, note, covers: ['changes', 'patch', 'justification'] };
  },

  grant({ decision }) {
    const prefix = objectOf(objectOf(decision).acceptWithExecpolicyAmendment).execpolicy_amendment;
    return Array.isArray(prefix)
      ? { what: [`${prefix.map(wordsOf).join(' ')} …`], isFolder: false, scope: 'in all your projects' }
      : { what: ['the same command or files'], isFolder: false, scope: 'for this session' };
  },
};

/** A lone update needs no heading, since the call is named after its file. */
function diffOf({ changes, patch }: JsonObject, directory: string | null): DiffLine[] {
  const all = objectsOf(changes);
  if (all.length === 0) return linesOf(patch).flatMap(lineOfRawPatch);
  return all.flatMap(({ path, kind, diff, move_path: target }) => {
    const name = relativePath(String(path), directory);
    const deed = { add: ' (new)', delete: ' (deleted)' }[String(kind)] ?? (target ? ` → ${target}` : '');
    const heading: DiffLine[] = all.length > 1 || deed ? [{ kind: 'gap', text: ` ${name}${deed}` }] : [];
    const added = (): DiffLine[] => linesOf(diff).map((text, at) => ({ kind: 'added', text, number: at + 1 }));
    return [...heading, ...(kind === 'add' ? added() : linesOfPatch(textOf(diff) ?? ''))];
  });
}

/** The patch as the model wrote it has no line numbers. */
function lineOfRawPatch(line: string): DiffLine[] {
  if (/^\*\*\* (Begin|End) /.test(line)) return [];
  if (/^(\*\*\*|@@)/.test(line)) return [{ kind: 'gap', text: line.replace(/^(\*\*\*|@@)/, '') }];
  return linesOfHunk(0, [line]).map(({ kind, text }) => ({ kind, text }));
}

function inputOf(input: JsonObject, result: unknown): Block[] {
  const [command, script] = [commandIn(input), textOf(input.script)];
  if (command) return [{ label: 'Command', text: command, style: 'code' }];
  if (script) return [{ label: 'Script', text: script, style: 'code' }];
  if (!input.questions) return [inputBlock(input)];
  return objectsOf(input.questions).map(({ id, question }) => ({
    label: wordsOf(question),
    text: answerTo(id, result) || 'No answer',
    style: 'text',
  }));
}

export const answerTo = (questionId: unknown, result: unknown): string =>
  [objectOf(objectOf(objectOf(result).answers)[String(questionId)]).answers ?? []].flat().map(plainText).join(', ');
