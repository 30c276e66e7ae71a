// Edits to JSON text that touch no other byte, so that removing what was appended gives the same text back.
// jsonc-parser's own edits format the lines around them anew.
import { type Node, parseTree } from 'jsonc-parser';

export type JsonPath = (string | number)[];

/** Adds a last item to the array at `path`, or with `key` a last property to the object there. */
export function append(text: string, path: JsonPath, value: unknown, key?: string): string {
  const container = nodeAt(text, path);
  const last = container.children?.at(-1);
  const style = styleOf(text);
  const member = (margin: string): string =>
    (key === undefined ? '' : `${JSON.stringify(key)}:${style.indent && ' '}`) + render(value, margin, style);
  const lineAt = (margin: string): string => (style.indent ? style.newline + margin : '');
  if (last) {
    const margin = marginAt(text, last.offset);
    return splice(text, endOf(last), endOf(last), `,${lineAt(margin)}${member(margin)}`);
  }
  const outer = marginAt(text, container.offset);
  const inner = outer + style.indent;
  return splice(text, container.offset + 1, endOf(container) - 1, lineAt(inner) + member(inner) + lineAt(outer));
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
  if (before) return splice(text, endOf(before), endOf(own), '');
  if (after) return splice(text, own.offset, after.offset, '');
  return splice(text, container.offset + 1, endOf(container) - 1, '');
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
