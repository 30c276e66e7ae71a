const SYLLABLES = ['ba', 'ce', 'di', 'fo', 'gu', 'ha', 'ke', 'li', 'mo', 'nu', 'pa', 're', 'si', 'to', 'vu', 'za'];

/** The word of a rank. Low ranks are the common ones. */
export const word = (rank: number): string =>
  [...(rank + 16).toString(16)].map((digit) => SYLLABLES[Number.parseInt(digit, 16)]).join('');

const VOCABULARY = Array.from({ length: 20_000 }, (_, rank) => word(rank));

/** Text of at least this length, in which a few words are common and most are rare, as in a language. */
export function words(length: number): string {
  let text = '';
  while (text.length < length) text += `${VOCABULARY[Math.floor(VOCABULARY.length ** Math.random()) - 1]} `;
  return text.trimEnd();
}
