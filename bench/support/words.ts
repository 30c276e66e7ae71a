const SYLLABLES = ['ba', 'ce', 'di', 'fo', 'gu', 'ha', 'ke', 'li', 'mo', 'nu', 'pa', 're', 'si', 'to', 'vu', 'za'];

/** The word of a rank. Low ranks are the common ones. */
export const word = (rank: number): string =>
  [...(rank + 16).toString(16)].map((digit) => SYLLABLES[Number.parseInt(digit, 16)]).join('');

const VOCABULARY = Array.from({ length: 20_000 }, (_, rank) => word(rank));

// A few words are common and most are rare, as in a language.
const TEXT = Array.from({ length: 500_000 }, () => VOCABULARY[Math.floor(VOCABULARY.length ** Math.random()) - 1]).join(
  ' ',
);

/** Whole words, of at least this length. */
export function words(length: number): string {
  const start = TEXT.indexOf(' ', Math.random() * (TEXT.length - length - 100)) + 1;
  return TEXT.slice(start, TEXT.indexOf(' ', start + length));
}
