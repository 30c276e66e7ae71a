// What a call does to a file, as the lines of a diff.

import { diffArrays } from 'diff';
import { amountOf, type JsonObject, objectOf, objectsOf, textOf } from '../../lib/json.ts';
import type { DiffLine } from '../describe.ts';

// Comparing takes the square of the edits in time. Past this many, the old text is shown removed and the new one added.
const MOST_EDITS = 200;
const GAP: DiffLine = { kind: 'gap', text: '' };
const KINDS: Record<string, DiffLine['kind']> = { '+': 'added', '-': 'removed', ' ': 'same' };

/** Claude Code's own patch once the call has run, and until then what its input asks for. Empty for other tools. */
export function diffOf(tool: string, input: JsonObject, response?: unknown): DiffLine[] {
  const hunks = objectsOf(objectOf(response).structuredPatch);
  if (hunks.length > 0) return withGaps(hunks.map(linesOfHunk));
  if (tool === 'Edit') return compare(input.old_string, input.new_string);
  if (tool === 'MultiEdit') return withGaps(objectsOf(input.edits).map((it) => compare(it.old_string, it.new_string)));
  if (tool === 'NotebookEdit') return marked('added', linesOf(input.new_source));
  if (tool === 'Write')
    return linesOf(input.content).map((text, index) => ({ kind: 'added', text, number: index + 1 }));
  return [];
}

function linesOfHunk({ newStart, lines }: JsonObject): DiffLine[] {
  let number = amountOf(newStart) ?? 1;
  return (Array.isArray(lines) ? lines : []).flatMap((line) => {
    const kind = typeof line === 'string' && KINDS[line.charAt(0)];
    return kind ? { kind, text: line.slice(1), number: kind === 'removed' ? undefined : number++ } : [];
  });
}

function compare(before: unknown, after: unknown): DiffLine[] {
  const [old, next] = [linesOf(before), linesOf(after)];
  const changes = diffArrays(old, next, { maxEditLength: MOST_EDITS });
  if (!changes) return [...marked('removed', old), ...marked('added', next)];
  return changes.flatMap(({ added, removed, value }) => marked(added ? 'added' : removed ? 'removed' : 'same', value));
}

const linesOf = (text: unknown): string[] =>
  textOf(text)
    ?.replace(/\r?\n$/, '')
    .split(/\r?\n/) ?? [];

const marked = (kind: DiffLine['kind'], lines: string[]): DiffLine[] => lines.map((text) => ({ kind, text }));

const withGaps = (parts: DiffLine[][]): DiffLine[] =>
  parts.flatMap((part, index) => (index === 0 ? part : [GAP, ...part]));
