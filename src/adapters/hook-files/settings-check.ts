// Whether a settings file is one that its CLI reads and that we can edit, and if not, where it goes wrong.
import { type Node, type ParseError, parseTree, printParseErrorCode, stripComments } from 'jsonc-parser';
import { messageOf } from '../../lib/errors.ts';
import { isObject, kindOf, withoutBom } from '../../lib/json.ts';

/** What is wrong with the text, by its line and column or its key. An empty file is fine. */
export function faultInSettings(original: string, allowsComments = false): string | undefined {
  const text = allowsComments ? stripComments(withoutBom(original), ' ') : withoutBom(original);
  if (text.trim() === '') return undefined;
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { disallowComments: true, allowTrailingComma: false });
  if (errors[0]) return syntaxFault(text, errors[0]);
  let settings: unknown;
  try {
    settings = JSON.parse(text);
  } catch (error) {
    return messageOf(error);
  }
  if (!isObject(settings)) return `expected a JSON object, got ${kindOf(settings)}`;
  const { hooks = {} } = settings;
  if (!isObject(hooks)) return `"hooks": expected an object of events, got ${kindOf(hooks)}`;
  for (const [event, groups] of Object.entries(hooks))
    if (!Array.isArray(groups)) return `"hooks.${event}": expected an array, got ${kindOf(groups)}`;
  return repeatedKey(text, tree);
}

export function positionIn(text: string, offset: number): string {
  const lines = text.slice(0, offset).split(/\r\n?|\n/);
  return `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
}

function syntaxFault(text: string, { error, offset }: ParseError): string {
  const before = text.slice(0, offset).trimEnd();
  if (before.endsWith(',') && /[\]}]/.test(text.charAt(offset)))
    return `${positionIn(text, before.length - 1)}: JSON allows no comma after the last item`;
  const name = printParseErrorCode(error);
  const words = name.replace(/\B[A-Z]/g, ' $&').toLowerCase();
  return `${positionIn(text, offset)}: ${name === 'InvalidCommentToken' ? 'JSON allows no comments' : words}`;
}

/** Only the last of two such keys counts, so an edit of either would change which hooks run. */
function repeatedKey(text: string, tree: Node | undefined): string | undefined {
  const keyOf = (property: Node): unknown => property.children?.[0]?.value;
  const hooks = tree?.children?.filter((property) => keyOf(property) === 'hooks') ?? [];
  const events = hooks[0]?.children?.[1]?.children ?? [];
  const again = hooks[1] ?? events.find((event, index) => events.map(keyOf).indexOf(keyOf(event)) < index);
  return again && `${positionIn(text, again.offset)}: "${keyOf(again)}" is there twice, and only the last counts`;
}
