import { type Static, Type } from 'typebox';
import { clip } from '../../lib/text.ts';
import { LONGEST_TEXT } from '../../state/action.ts';

const line = Type.Integer({ minimum: 1 });
const text = Type.String({ maxLength: LONGEST_TEXT });

export const CommentsSchema = Type.Array(
  Type.Object({
    path: text,
    /** `old` lines have been removed, and are numbered as in the base. */
    side: Type.Enum(['old', 'new']),
    from: line,
    to: line,
    /** The lines, each with its sign. */
    quote: Type.Array(text),
    /** Those lines are no longer in the diff. */
    isOutdated: Type.Optional(Type.Boolean()),
    text,
  }),
  { minItems: 1, maxItems: 200, description: 'from 1 to 200 comments' },
);

const QUOTED_LINES = 30;
const LONGEST_QUOTED_LINE = 500;

/** One prompt, which names and quotes each place. */
export function promptFor(comments: Static<typeof CommentsSchema>): string {
  const parts = comments.map(({ path, side, from, to, quote, isOutdated, text }) => {
    const lines = quote.length > QUOTED_LINES ? [...quote.slice(0, QUOTED_LINES - 5), ' …', ...quote.slice(-5)] : quote;
    const quoted = lines.map((one) => clip(one, LONGEST_QUOTED_LINE)).join('\n');
    const fence = '`'.repeat(Math.max(3, ...(quoted.match(/`+/g) ?? []).map(({ length }) => length + 1)));
    const remark = isOutdated
      ? ' (as it was when I read it)'
      : side === 'old'
        ? ' (removed lines, numbered as they were)'
        : '';
    const name = /\p{Cc}/u.test(path) ? JSON.stringify(path) : path;
    return `${name}:${from}${to > from ? `-${to}` : ''}${remark}\n${fence}diff\n${quoted}\n${fence}\n${text.trim()}`;
  });
  return [
    `I have reviewed your changes. Please address ${parts.length === 1 ? 'this comment' : `these ${parts.length} comments`}.`,
    ...parts,
  ].join('\n\n');
}
