// Edits to JSON text that touch no other byte, so that removing what was appended gives the same text back.
// jsonc-parser's own edits format the lines around them anew.
import { type Node, parseTree, stripComments } from 'jsonc-parser';

export type JsonPath = (string | number)[];

/** Adds a last item to the array at `path`, or with `key` a last property to the object there. */
export function append(text: string, path: JsonPath, value: unknown, key?: string): string {
  const container = nodeAt(text, path);
  const last = container.children?.at(-1);
  const style = styleOf(text);
  const member = (margin: string): string =>
    (key === undefined ? '' : `${JSON.stringify(key)}:${style.indent && ' '}`) + render(value, margin, style);
  const outer = marginAt(text, container.offset);
  const margin = last ? marginAt(text, last.offset) : outer + style.indent;
  const [from, closing] = [last ? endOf(last) : container.offset + 1, endOf(container) - 1];
  // A comment stays with what it follows.
  const comments = text.slice(from, closing).trimEnd();
  const lineAt = (at: string): string => (style.indent || comments ? style.newline + at : '');
  const added = `${last ? ',' : ''}${comments}${lineAt(margin)}${member(margin)}`;
  return last || comments
    ? splice(text, from, from + comments.length, added)
    : splice(text, from, closing, added + lineAt(outer));
}

export function replace(text: string, path: JsonPath, value: unknown): string {
  const node = nodeAt(text, path);
  return splice(text, node.offset, endOf(node), render(value, marginAt(text, node.offset), styleOf(text)));
}

export function remove(text: string, path: JsonPath): string {
  const container = nodeAt(text, path.slice(0, -1));
  const node = nodeAt(text, path);
  const members = container.children ?? [];
  const index = members.findIndex((member) => member.offset <= node.offset && endOf(node) <= endOf(member));
  const [before, own = node, after] = [members[index - 1], members[index], members[index + 1]];
  const [from, to] = [before ? endOf(before) : container.offset + 1, after?.offset ?? endOf(container) - 1];
  const [lead, trail] = [text.slice(from, own.offset), text.slice(endOf(own), to)];
  if (after && !before) return splice(text, own.offset, to, withoutComma(trail).trimStart());
  const kept = withoutComma(lead).trimEnd();
  if (!before && !kept && !trail.trim()) return splice(text, from, to, '');
  // What follows must not end up inside a line comment.
  const needsBreak = kept.includes('//') && !/^[ \t]*[\r\n]/.test(trail);
  return splice(text, from, endOf(own), kept + (needsBreak ? styleOf(text).newline : ''));
}

/** `gap` is what stands between two members: a comma, white space and comments. */
function withoutComma(gap: string): string {
  const at = stripComments(gap, ' ').indexOf(',');
  return at === -1 ? gap : splice(gap, at, at + 1, '');
}

/** Of two properties with one name, the last counts, as in JSON.parse. */
function nodeAt(text: string, path: JsonPath): Node {
  let node = parseTree(text);
  for (const step of path) {
    node =
      typeof step === 'number'
        ? node?.children?.[step]
        : node?.children?.findLast(({ children }) => children?.[0]?.value === step)?.children?.[1];
  }
  if (!node) throw new Error(`The JSON has nothing at ${path.join('.')}`);
  return node;
}

interface Style {
  /** Empty for a file that is all on one line. */
  indent: string;
  newline: string;
}

function styleOf(text: string): Style {
  const isOneLine = text.includes('"') && !/[\r\n]/.test(text.trim());
  return {
    indent: isOneLine ? '' : (/^[ \t]+(?=")/m.exec(text)?.[0] ?? '  '),
    newline: /\r\n?|\n/.exec(text)?.[0] ?? '\n',
  };
}

const render = (value: unknown, margin: string, { indent, newline }: Style): string =>
  JSON.stringify(value, null, indent).replaceAll('\n', newline + margin);

/** The indentation of the line that an offset is on. */
function marginAt(text: string, offset: number): string {
  const lineStart = Math.max(text.lastIndexOf('\n', offset), text.lastIndexOf('\r', offset)) + 1;
  return /^[ \t]*/.exec(text.slice(lineStart, offset))?.[0] ?? '';
}

const endOf = ({ offset, length }: Node): number => offset + length;

const splice = (text: string, from: number, to: number, added: string): string =>
  text.slice(0, from) + added + text.slice(to);
