// The part of a text that a search has matched.

import { searchable } from '../../store/search-words.ts';

const MOST_WORDS = 16;
const BEFORE = 60;
const LENGTH = 240;

export const wordsOf = (search: string): string[] =>
  searchable(search)
    .split(/[\s\0]+/)
    .filter(Boolean)
    .slice(0, MOST_WORDS);

/** As in the index, case, accents and the punctuation within a word make no difference. */
function patternFor(words: string[]): RegExp {
  const sources = words.map((word) =>
    (word.normalize('NFD').match(/[\p{L}\p{N}\p{M}]+/gu) ?? [])
      .map((part) => [...part].join('\\p{M}*'))
      .join('[^\\p{L}\\p{N}]{0,9}'),
  );
  return new RegExp(
    `((?:${
      sources
        .filter(Boolean)
        .sort((a, b) => b.length - a.length)
        .join('|') || '(?!)'
    })\\p{M}*)`,
    'iu',
  );
}

/** One line around the first match in the first of the texts that has one. */
export function passageIn(texts: string[], words: string[]): string {
  const pattern = patternFor(words);
  const spelled = texts.map((text) => text.normalize('NFD'));
  const text = spelled.find((one) => pattern.test(one)) ?? spelled[0] ?? '';
  const start = Math.max(0, text.search(pattern) - BEFORE);
  const part = text
    .slice(start, start + LENGTH)
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .replace(/^[\udc00-\udfff]|[\ud800-\udbff]$/g, '');
  return `${start > 0 ? '…' : ''}${part.trim().normalize()}${start + LENGTH < text.length ? '…' : ''}`;
}

/** A passage in parts, of which every second one is a match. */
export const marked = (passage: string, search: string): string[] =>
  passage
    .normalize('NFD')
    .split(patternFor(wordsOf(search)))
    .map((part) => part.normalize());
