// Reads Claude Code's input box off a captured screen. It only ever stops us from typing; state never comes from it.

interface Cell {
  character: string;
  dim: boolean;
  inverse: boolean;
}

const MODES = new Map<string | undefined, string>([
  ['manual mode', 'default'],
  ['accept edits', 'acceptEdits'],
  ['plan mode', 'plan'],
  ['auto mode', 'auto'],
  ["don't ask", 'dontAsk'],
  ['bypass permissions', 'bypassPermissions'],
]);
// A rule may carry a label, such as the session's name or "↑ 74 more".
const RULE = /^─{3}.*─\s*$/;
const MORE_ABOVE = '↑';
const MARKER = /^[❯>](\s|$)/;
// The list of sessions has a box just like it, which starts a new session.
const SESSION_LIST = /^\s*enter to return/;
// biome-ignore lint/suspicious/noControlCharactersInRegex: it matches escape sequences
const TOKEN = /\x1b\[([\d;:]*)m|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|[\s\S]/gu;

/** What is typed in the box, or undefined if the screen shows none: a dialog, a menu or shell mode has its place. */
export function readInputBox(styledScreen: string, { withoutHint = false } = {}): string | undefined {
  const text = rowsInBox(styledScreen)?.join('\n').trim();
  return withoutHint ? text?.replace(/^(\/\S+)\s+[<[].*[>\]]$/s, '$1') : text;
}

/** The same row by row, with the empty ones. */
export function rowsInBox(styledScreen: string): string[] | undefined {
  const rows = rowsOf(styledScreen);
  const [top, bottom] = rows.flatMap((row, index) => (RULE.test(textOf(row)) ? index : [])).slice(-2);
  if (top === undefined || bottom === undefined) return undefined;
  const [first = [], ...rest] = rows.slice(top + 1, bottom);
  if (!textOf(rows[top] ?? []).includes(MORE_ABOVE) && !MARKER.test(textOf(first))) return undefined;
  if (rows.slice(bottom).some((row) => SESSION_LIST.test(textOf(row)))) return undefined;
  const lines = [first.slice(2), ...rest.map((row) => row.slice(2))];
  return isPlaceholder(lines.flat()) ? [] : lines.map(textOf);
}

/** Whether the box is full, and shows only the last of its lines. */
export function isScrolled(styledScreen: string): boolean {
  const rules = rowsOf(styledScreen)
    .map(textOf)
    .filter((line) => RULE.test(line));
  return rules.at(-2)?.includes(MORE_ABOVE) === true;
}

/** The permission mode that is named below the box. Shift+Tab changes it, and no hook tells of that. */
export function shownMode(styledScreen: string): string | undefined {
  if (readInputBox(styledScreen) === undefined) return undefined;
  const lines = rowsOf(styledScreen).map(textOf);
  const labels = lines
    .slice(lines.findLastIndex((line) => RULE.test(line)))
    .map((line) => /(?:⏵⏵|⏸) ([a-z' ]+?) on\b/.exec(line)?.[1]);
  return labels.map((label) => MODES.get(label)).findLast(Boolean);
}

/** The mode of vim keys is shown below the box. */
export function isInInsertMode(styledScreen: string): boolean {
  const lines = rowsOf(styledScreen).map(textOf);
  return lines.slice(lines.findLastIndex((line) => RULE.test(line))).some((line) => line.includes('-- INSERT --'));
}

/** A hint or a suggested prompt is dim, except for its first letter, which the cursor is on. */
function isPlaceholder(cells: Cell[]): boolean {
  const [first, ...rest] = cells.filter(({ character }) => character.trim() !== '');
  if (first?.dim) return rest.every(({ dim }) => dim);
  return first?.inverse === true && rest.length > 0 && rest.every(({ dim }) => dim);
}

const textOf = (row: Cell[]): string => row.map(({ character }) => character).join('');

function rowsOf(screen: string): Cell[][] {
  const rows: Cell[][] = [[]];
  let style = { dim: false, inverse: false };
  for (const [token, codes] of screen.matchAll(TOKEN)) {
    if (codes !== undefined) style = restyle(style, codes);
    else if (token === '\n') rows.push([]);
    else if (!token.startsWith('\x1b')) rows.at(-1)?.push({ character: token, ...style });
  }
  return rows;
}

function restyle({ dim, inverse }: Omit<Cell, 'character'>, codes: string): Omit<Cell, 'character'> {
  // The numbers of a colour would be mistaken for attributes.
  const attributes = codes.replace(/\b[345]8;(5;\d+|2;\d+;\d+;\d+)/g, 'colour').split(';');
  for (const code of attributes.map(Number)) {
    dim = code === 2 || (dim && code !== 0 && code !== 22);
    inverse = code === 7 || (inverse && code !== 0 && code !== 27);
  }
  return { dim, inverse };
}
