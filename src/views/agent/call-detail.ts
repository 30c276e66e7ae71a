// What a call's row says, and what it opens to.
import { isDelegation, PLAN_TOOL, QUESTION_TOOL, subjectOf } from '../../events/tools.ts';
import { isObject, objectOf, objectsOf, textOf } from '../../json.ts';
import { clip } from '../../text.ts';
import { type DiffLine, diffOf } from '../diff.ts';
import { relativePath } from '../format.ts';
import type { Call } from './calls.ts';

interface Block {
  label: string;
  text: string;
  style: 'code' | 'error' | 'text';
}

export interface CallDetail {
  subject: string;
  diff: DiffLine[];
  added: number;
  removed: number;
  blocks: Block[];
  /** The event that has the whole, if this is only the start of it. */
  restAt: number | null;
}

export interface Room {
  lines: number;
  characters: number;
}

export const PREVIEW: Room = { lines: 20, characters: 1500 };
export const WHOLE: Room = { lines: Infinity, characters: Infinity };

export function detailOf(call: Call, directory: string | null, room: Room): CallDetail {
  const diff = diffOf(call.tool, call.input, call.result);
  const blocks = blocksOf(call, diff.length > 0).filter(({ text }) => text.trim() !== '');
  const shownBlocks = blocks.map((block) => ({ ...block, text: excerpt(block.text, room) }));
  const shownDiff = startOf(diff, room);
  const isCut = shownDiff.at(-1) !== diff.at(-1) || shownBlocks.some(({ text }, index) => text !== blocks[index]?.text);
  return {
    subject: subjectIn(call, directory),
    diff: shownDiff,
    added: diff.filter(({ kind }) => kind === 'added').length,
    removed: diff.filter(({ kind }) => kind === 'removed').length,
    blocks: shownBlocks,
    restAt: isCut ? call.fullest.id : null,
  };
}

function subjectIn({ input }: Call, directory: string | null): string {
  const path = textOf(input.file_path);
  const todos = objectsOf(input.todos);
  if (todos.length === 0) return subjectOf(path ? { ...input, file_path: relativePath(path, directory) } : input);
  return `${todos.filter(({ status }) => status === 'completed').length} of ${todos.length} done`;
}

export function excerpt(text: string, { lines, characters }: Room): string {
  const clipped = clip(text, characters);
  const all = clipped.split('\n');
  return all.length > lines + 1 ? `${all.slice(0, lines).join('\n')}\n…` : clipped;
}

function startOf(diff: DiffLine[], room: Room): DiffLine[] {
  const shown: DiffLine[] = [];
  let left = room.characters;
  for (const line of diff.slice(0, room.lines)) {
    if (line.text.length > left) return [...shown, { ...line, text: `${line.text.slice(0, left)}…` }];
    shown.push(line);
    left -= line.text.length;
  }
  return shown;
}

function blocksOf(call: Call, hasDiff: boolean): Block[] {
  const asked = hasDiff ? [] : inputOf(call);
  const { status, tool, result } = call;
  if (status === 'failed') return [...asked, { label: 'Error', text: textIn(result), style: 'error' }];
  if (status === 'refused' || status === 'stopped')
    return [...asked, { label: 'Reason', text: textIn(result), style: 'text' }];
  if (hasDiff || tool === QUESTION_TOOL || tool === PLAN_TOOL || tool === 'TodoWrite') return asked;
  // A background subagent's call returns only a receipt, and the report comes later.
  if (isDelegation(tool) && objectOf(result).status === 'async_launched') return asked;
  return [...asked, { label: 'Output', text: textIn(result), style: 'code' }];
}

function inputOf({ tool, input, result }: Call): Block[] {
  if (tool === QUESTION_TOOL) {
    const answers = objectOf(objectOf(result).answers ?? input.answers);
    return objectsOf(input.questions).map(({ question }) => {
      const label = textOf(question) ?? 'Question';
      return { label, text: textOf(answers[label]) ?? 'No answer', style: 'text' };
    });
  }
  if (tool === PLAN_TOOL) return [{ label: 'Plan', text: textIn(input.plan ?? objectOf(result).plan), style: 'text' }];
  if (tool === 'TodoWrite') {
    const lines = objectsOf(input.todos).map(
      (todo) => `${todo.status === 'completed' ? '✓' : '○'} ${textIn(todo.content)}`,
    );
    return [{ label: 'Tasks', text: lines.join('\n'), style: 'text' }];
  }
  if (isDelegation(tool)) return [{ label: 'Task', text: textIn(input.prompt), style: 'text' }];
  if (tool === 'Bash') return [{ label: 'Command', text: textIn(input.command), style: 'code' }];
  const fields = Object.entries(input).map(
    ([name, value]) => `${name}: ${textOf(value) ?? JSON.stringify(value, null, 2)}`,
  );
  return [{ label: 'Input', text: fields.join('\n'), style: 'code' }];
}

/** The part of a value that a person would read. */
function textIn(value: unknown): string {
  if (typeof value === 'string') return value;
  if (value === undefined || value === null) return '';
  const parts = objectsOf(value).map(({ text }) => textOf(text));
  if (parts.length > 0 && parts.every(Boolean)) return parts.join('\n');
  if (!isObject(value)) return JSON.stringify(value, null, 2);
  if (typeof value.stdout === 'string') return [value.stdout, textOf(value.stderr)].filter(Boolean).join('\n');
  if (Array.isArray(value.content)) return textIn(value.content);
  const fileText = textOf(objectOf(value.file).content);
  return fileText ?? (Object.keys(value).length > 0 ? JSON.stringify(value, null, 2) : '');
}
