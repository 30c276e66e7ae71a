import { isUtf8 } from 'node:buffer';
import { readFileSync, type Stats, statSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { diffArrays, structuredPatch } from 'diff';
import { type JsonObject, textOf } from '../lib/json.ts';
import { maskCredentials } from '../lib/sanitize.ts';
import type { DiffLine, FileChange } from '../state/view-schema.ts';
import type { FileEdit } from './describe.ts';

// A request's view is made while other hooks wait, so what is read and compared is bounded.
const LARGEST_FILE = 1024 * 1024;
const MOST_LINES = 20_000;
// Comparing takes the square of the edits in time. Past this many, the old text is shown removed and the new one added.
const MOST_EDITS = 500;
const KINDS: Record<string, DiffLine['kind']> = { '+': 'added', '-': 'removed', ' ': 'same' };

const GAP: DiffLine = { kind: 'gap', text: '' };
export const withGaps = (parts: DiffLine[][]): DiffLine[] =>
  parts.flatMap((part, index) => (index === 0 ? part : [GAP, ...part]));

/** By a request's input, for as long as its file stays as it is. */
const known = new WeakMap<JsonObject, { version: string; change: FileChange | null }>();

/** What an edit would do to its file as that is now. Null if the file cannot be read as text, or the edit does not fit it. */
export function fileChange(edit: FileEdit, input: JsonObject): FileChange | null {
  try {
    if (!isAbsolute(edit.path)) return null;
    const stats = statSync(edit.path, { throwIfNoEntry: false });
    const version = `${stats?.mtimeMs}:${stats?.size}:${stats?.ino}`;
    if (known.get(input)?.version !== version) known.set(input, { version, change: compare(edit, stats) });
    return known.get(input)?.change ?? null;
  } catch {
    return null;
  }
}

function compare({ path, apply }: FileEdit, stats: Stats | undefined): FileChange | null {
  // A file under /proc has no size, and may never end.
  if (stats && (!stats.isFile() || stats.size > LARGEST_FILE || path.startsWith('/proc/'))) return null;
  const bytes = stats ? readFileSync(path) : Buffer.alloc(0);
  const [before, after = ''] = (isUtf8(bytes) && !bytes.includes(0) && apply(bytes.toString())) || [];
  if (before === undefined || after.length > 6 * LARGEST_FILE) return null;
  if (Math.max(before.split('\n').length, after.split('\n').length) > MOST_LINES) return null;
  // What the request adds is shown exactly. The rest is the file's own, and may hold its secrets.
  const masked = maskCredentials(before);
  const unmasked = masked === before ? undefined : new Set(linesOf(masked));
  const hidden = (text: string): string => (maskCredentials(text) === text ? '[masked]' : maskCredentials(text));
  const diff = linesBetween(before, after).map((line) =>
    line.kind === 'added' || line.kind === 'gap' || !unmasked || unmasked.has(line.text)
      ? line
      : { ...line, text: hidden(line.text) },
  );
  // A change of line endings alone has no lines to show.
  return diff.length === 0 && before !== after ? null : { isNew: !stats, diff };
}

function linesBetween(before: string, after: string): DiffLine[] {
  const patch = structuredPatch('', '', before, after, '', '', {
    context: 3,
    maxEditLength: MOST_EDITS,
    stripTrailingCr: true,
  });
  if (patch) return withGaps(patch.hunks.map(({ newStart, lines }) => linesOfHunk(newStart, lines)));
  return linesOfHunk(1, [...linesOf(before).map((line) => `-${line}`), ...linesOf(after).map((line) => `+${line}`)]);
}

/** `lines` are those of a unified diff, each with its sign. */
export function linesOfHunk(start: number, lines: unknown[]): DiffLine[] {
  let number = start;
  return lines.flatMap((line) => {
    const kind = typeof line === 'string' && KINDS[line.charAt(0)];
    return kind ? { kind, text: line.slice(1), number: kind === 'removed' ? undefined : number++ } : [];
  });
}

export const linesOf = (text: unknown): string[] =>
  textOf(text)
    ?.replace(/\r?\n$/, '')
    .split(/\r?\n/) ?? [];

/** For two texts whose place in their file is not known. */
export function diffOfTexts(before: unknown, after: unknown): DiffLine[] {
  const [old, next] = [linesOf(before), linesOf(after)];
  const changes = diffArrays(old, next, { maxEditLength: MOST_EDITS });
  if (!changes) return [...marked('removed', old), ...marked('added', next)];
  return changes.flatMap(({ added, removed, value }) => marked(added ? 'added' : removed ? 'removed' : 'same', value));
}

export const marked = (kind: DiffLine['kind'], lines: string[]): DiffLine[] => lines.map((text) => ({ kind, text }));

/** The hunks of a unified diff. */
export const linesOfPatch = (patch: string): DiffLine[] =>
  withGaps(
    `\n${patch}`
      .split(/\n(?=@@ -)/)
      .slice(1)
      .map((hunk) => linesOfHunk(Number(/\+(\d+)/.exec(hunk)?.[1] ?? 1), hunk.split('\n').slice(1))),
  );
