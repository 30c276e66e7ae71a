// The index splits text at spaces and punctuation. These find the words that have neither between them.

// Scripts that are written without spaces, or that join particles to their words.
const UNSPACED =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\u30fc]/gu;
const HUMP = /(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})/u;
const MAY_HAVE_HUMP = /[a-z\d][A-Z]|[A-Z]{2}[a-z]|[^\0-\x7f]/;
const WORD = /[\p{L}\p{N}]+/gu;
// Anything longer is a hash or encoded data.
const LONGEST_NAME = 80;
const MOST_PARTS = 10;

/** Each character of such a script becomes a word, so that any run of them is found as a phrase. */
export const spacedOut = (text: string): string => text.normalize().replace(UNSPACED, ' $& ');

/** Text as the index compares it: in lower case, and without the accents of Latin letters. */
export const searchable = (text: string): string =>
  text
    .toLowerCase()
    .normalize('NFD')
    .replace(/(?<=\p{Script=Latin})\p{M}+/gu, '')
    .normalize();

/** `getUserProfile` as `get User Profile`. */
export const unhumped = (word: string): string => word.split(HUMP).join(' ');

/** A text as it is indexed. After it come the parts of its names in camel case, and each name from each part on. */
export function indexable(text: string): string {
  if (!MAY_HAVE_HUMP.test(text)) return text;
  const spaced = spacedOut(text);
  const more = [...new Set(spaced.match(WORD))].flatMap((word) => {
    const parts = word.length > LONGEST_NAME || !MAY_HAVE_HUMP.test(word) ? [] : word.split(HUMP);
    if (parts.length < 2 || parts.length > MOST_PARTS) return [];
    return [...parts, ...parts.slice(1, -1).map((_, index) => parts.slice(index + 1).join(''))];
  });
  return more.length === 0 ? spaced : `${spaced}\n${more.join(' ')}`;
}
