// Markdown as a row of top-level blocks, for code that reads a reply without drawing it.

import markdownIt from 'markdown-it';

export interface Block {
  /** `other` is code, a table, a quotation or a rule. */
  kind: 'paragraph' | 'heading' | 'list' | 'other';
  /** Its own prose, still as Markdown: one text, or one for each paragraph of a list. */
  texts: string[];
  /** The line on which it starts, from 0. */
  line: number;
  isNumbered: boolean;
}

const KINDS: Record<string, Block['kind']> = { p: 'paragraph', ul: 'list', ol: 'list' };

const parser = markdownIt().disable(['inline', 'linkify', 'replacements', 'smartquotes']);

export function blocksOf(markdown: string): Block[] {
  const blocks: Block[] = [];
  let quotations = 0;
  for (const { type, tag, level, nesting, content, map } of parser.parse(markdown, {})) {
    if (tag === 'blockquote') quotations += nesting;
    if (level === 0 && nesting >= 0)
      blocks.push({
        kind: type === 'heading_open' ? 'heading' : (KINDS[tag] ?? 'other'),
        texts: [],
        isNumbered: tag === 'ol',
        line: map?.[0] ?? 0,
      });
    const block = blocks.at(-1);
    if (type === 'inline' && quotations === 0 && block?.kind !== 'other') block?.texts.push(content);
  }
  return blocks;
}

/** A code fence that is left open would take in all that follows it. */
export function withFenceClosed(markdown: string): string {
  const last = parser.parse(`${markdown}\n\nend`, {}).at(-1);
  return last?.type === 'fence' ? `${markdown}\n${last.markup}` : markdown;
}

/** The last whole blocks that fit a length, or else the end of the last one. */
export function lastBlocks(markdown: string, blocks: Block[], length: number): string {
  const lines = markdown.split(/\r\n?|\n/);
  let [kept, end] = ['', lines.length];
  for (const { line } of blocks.toReversed()) {
    const longer = `${lines.slice(line, end).join('\n')}\n${kept}`;
    if (longer.length > length) break;
    [kept, end] = [longer, line];
  }
  return kept.trim() || `…${markdown.trimEnd().slice(1 - length)}`.toWellFormed();
}
