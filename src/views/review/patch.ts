// A file's patch as the rows of a table.

import { setImmediate as nextTurn } from 'node:timers/promises';
import { diffWordsWithSpace } from 'diff';
import { clip } from '../../lib/text.ts';
import { escapeText } from '../escape.ts';
import { render } from '../render.ts';
import { type Highlighter, highlighterFor, plain, type Token } from './highlight.ts';

interface Line {
  sign: ' ' | '+' | '-';
  text: string;
  old?: number;
  new?: number;
  /** The file ends here, with no line break. */
  isLast?: boolean;
  html?: string;
}

/** A removed line beside the one that replaced it; a line that stays is both. */
type Pair = [left: Line | undefined, right: Line | undefined];

interface Part {
  /** For the first part of a hunk. */
  heading?: string;
  lines: Line[];
}

type Range = [start: number, end: number];

// Hooks are answered between two parts, so each is small.
const PART = { lines: 60, characters: 6000 };
const LONGEST_STYLED = 500;
const LONGEST_SHOWN = 2000;
const MOST_WORD_EDITS = 20;

export async function drawPatch(path: string, text: string, isSplit: boolean): Promise<string> {
  const highlight = highlighterFor(path);
  const drawn: string[] = [];
  for (const { heading, lines } of hunksOf(text)) {
    const pairs = pairsOf(lines);
    let rows = '';
    for (const part of inParts(pairs)) {
      await nextTurn();
      style(part, highlight);
      if (isSplit) rows += render('review/rows', { pairs: part });
    }
    for (let at = 0; !isSplit && at < lines.length; at += 10 * PART.lines, await nextTurn())
      rows += render('review/rows', { lines: lines.slice(at, at + 10 * PART.lines) });
    drawn.push(render('review/hunk', { heading, rows, columns: isSplit ? 4 : 3 }));
  }
  return drawn.join('');
}

function hunksOf(text: string): Part[] {
  const hunks: Part[] = [];
  let [old, fresh, isInHunk] = [0, 0, false];
  for (const line of text.split('\n')) {
    const [heading, oldStart, newStart] = /^@@ -(\d+)\S* \+(\d+)\S* @@.*/s.exec(line) ?? [];
    const [sign, lines] = [line.charAt(0), hunks.at(-1)?.lines];
    if (heading) {
      [old, fresh, isInHunk] = [Number(oldStart), Number(newStart), true];
      hunks.push({ heading: clip(heading.trimEnd(), 200), lines: [] });
    } else if (isInHunk && (sign === ' ' || sign === '+' || sign === '-'))
      lines?.push({
        sign,
        text: line.slice(1),
        old: sign === '+' ? undefined : old++,
        new: sign === '-' ? undefined : fresh++,
      });
    else if (sign === '\\') Object.assign(lines?.at(-1) ?? {}, { isLast: true });
    else isInHunk = false;
  }
  // A carriage return is shown only where some lines have it and others do not.
  const all = hunks.flatMap(({ lines }) => lines);
  const isCrlf = all.every(({ text, isLast }) => isLast || text.endsWith('\r'));
  for (const line of all) line.text = clip(isCrlf ? line.text.replace(/\r$/, '') : line.text, LONGEST_SHOWN);
  return hunks;
}

function pairsOf(lines: Line[]): Pair[] {
  const pairs: Pair[] = [];
  let unmatched = 0;
  for (const line of lines) {
    const waiting = line.sign === '+' ? pairs[unmatched] : undefined;
    if (waiting) waiting[1] = line;
    else pairs.push([line.sign === '+' ? undefined : line, line.sign === '-' ? undefined : line]);
    if (line.sign !== '-') unmatched = waiting ? unmatched + 1 : pairs.length;
  }
  return pairs;
}

function* inParts(pairs: Pair[]): Generator<Pair[]> {
  let [start, characters] = [0, 0];
  for (const [index, [left, right]] of pairs.entries()) {
    characters += (left?.text.length ?? 0) + (right?.text.length ?? 0);
    const isFull = index - start >= PART.lines || characters >= PART.characters;
    // A blank line is seldom inside a comment or a string, so colours can start afresh after it.
    const isGoodEnd =
      isFull && (!(right ?? left)?.text.trim() || index - start >= 2 * PART.lines || characters >= 2 * PART.characters);
    if (!isGoodEnd && index < pairs.length - 1) continue;
    yield pairs.slice(start, index + 1);
    [start, characters] = [index + 1, 0];
  }
}

/** Gives each line its `html`. The old and the new text are coloured apart, since only each alone is a program. */
function style(pairs: Pair[], highlight: Highlighter): void {
  const changed = new Map(pairs.flatMap(changedWords));
  for (const side of [0, 1] as const) {
    const lines = pairs.flatMap((pair) => pair[side] ?? []);
    if (side === 0 && lines.every(({ sign }) => sign === ' ')) continue;
    const tokens = highlight(lines.map(({ text }) => (text.length > LONGEST_STYLED ? '' : text)));
    for (const [index, line] of lines.entries()) {
      const own = line.text.length > LONGEST_STYLED ? plain([line.text])[0] : tokens[index];
      line.html = markUp(own ?? [], changed.get(line) ?? []);
    }
  }
}

/** Nothing is marked in lines that have little in common. */
function changedWords([left, right]: Pair): [Line, Range[]][] {
  if (!left || !right || left === right || Math.max(left.text.length, right.text.length) > LONGEST_STYLED) return [];
  const ranges: [Range[], Range[]] = [[], []];
  let [inLeft, inRight, common] = [0, 0, 0];
  for (const { value, added, removed } of diffWordsWithSpace(left.text, right.text, {
    maxEditLength: MOST_WORD_EDITS,
  }) ?? []) {
    if (removed) ranges[0].push([inLeft, inLeft + value.length]);
    else if (added) ranges[1].push([inRight, inRight + value.length]);
    else common += value.trim().length;
    if (!added) inLeft += value.length;
    if (!removed) inRight += value.length;
  }
  return 4 * common < Math.min(left.text.trim().length, right.text.trim().length)
    ? []
    : [
        [left, ranges[0]],
        [right, ranges[1]],
      ];
}

function markUp(tokens: Token[], ranges: Range[]): string {
  let [html, start] = ['', 0];
  for (const [text, name] of tokens) {
    const cuts = [
      0,
      ...ranges
        .flat()
        .map((at) => at - start)
        .filter((at) => at > 0 && at < text.length),
      text.length,
    ];
    for (let index = 1; index < cuts.length; index++) {
      const at = cuts[index - 1] ?? 0;
      const tag = ranges.some(([from, to]) => start + at >= from && start + at < to) ? 'mark' : name && 'span';
      const escaped = escapeText(text.slice(at, cuts[index]));
      html += tag ? `<${tag}${name && ` class="s-${name}"`}>${escaped}</${tag}>` : escaped;
    }
    start += text.length;
  }
  return html;
}
