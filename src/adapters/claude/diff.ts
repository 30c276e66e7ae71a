// What a call does to a file, as the lines of a diff.

import { amountOf, type JsonObject, objectOf, objectsOf, parseObject, textOf } from '../../lib/json.ts';
import type { DiffLine } from '../../state/view-schema.ts';
import type { FileEdit } from '../describe.ts';
import { diffOfTexts, linesOf, linesOfHunk, marked, withGaps } from '../file-change.ts';

const LONGEST_RESULT = 8 * 1024 * 1024;

/** Claude Code's own patch once the call has run, and until then what its input asks for. Empty for other tools. */
export function diffOf(tool: string, input: JsonObject, response?: unknown): DiffLine[] {
  const hunks = objectsOf(objectOf(response).structuredPatch);
  if (hunks.length > 0)
    return withGaps(
      hunks.map(({ newStart, lines }) => linesOfHunk(amountOf(newStart) ?? 1, Array.isArray(lines) ? lines : [])),
    );
  if (tool === 'Edit') return diffOfTexts(input.old_string, input.new_string);
  if (tool === 'MultiEdit')
    return withGaps(objectsOf(input.edits).map((it) => diffOfTexts(it.old_string, it.new_string)));
  if (tool === 'NotebookEdit') return marked('added', linesOf(input.new_source));
  if (tool === 'Write')
    return linesOf(input.content).map((text, index) => ({ kind: 'added', text, number: index + 1 }));
  return [];
}

/** What a tool would make of its file. */
export function editOf(tool: string, input: JsonObject): FileEdit | undefined {
  const path = textOf(input.file_path) ?? textOf(input.notebook_path);
  if (!path) return undefined;
  if (tool === 'Write') return { path, apply: (text) => [text, textOf(input.content) ?? ''] };
  if (tool === 'NotebookEdit') return { path, apply: (text) => editCell(text, input) };
  if (tool !== 'Edit' && tool !== 'MultiEdit') return undefined;
  return {
    path,
    apply(text) {
      const before = text.replaceAll('\r\n', '\n');
      const after = (tool === 'Edit' ? [input] : objectsOf(input.edits)).reduce<string | undefined>(replaceIn, before);
      return after === undefined ? undefined : [before, after];
    },
  };
}

function replaceIn(text: string | undefined, edit: JsonObject): string | undefined {
  const [old, next] = [textOf(edit.old_string) ?? '', textOf(edit.new_string) ?? ''];
  if (text === undefined || old === '') return text?.trim() === '' ? next : undefined;
  // Claude Code takes the line break away with text that it deletes.
  const parts = text.split(next === '' && !old.endsWith('\n') && text.includes(`${old}\n`) ? `${old}\n` : old);
  const fits = parts.length === 2 || (parts.length > 2 && edit.replace_all === true);
  return fits && parts.length * next.length < LONGEST_RESULT ? parts.join(next) : undefined;
}

function editCell(
  notebook: string,
  { cell_id: id, new_source, edit_mode: mode }: JsonObject,
): [string, string] | undefined {
  const cell = objectsOf(parseObject(notebook)?.cells).find(
    (other, index) => other.id === id || `cell-${index}` === id,
  );
  const source = mode === 'delete' ? '' : (textOf(new_source) ?? '');
  if (mode === 'insert') return ['', source];
  return cell && [[cell.source].flat().join(''), source];
}
