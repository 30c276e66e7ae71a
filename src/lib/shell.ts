/** One word for sh, bash, zsh or fish. Fish reads a backslash between single quotes too, so that goes outside them. */
export const shellQuote = (word: string): string => `'${word.replace(/['\\]/g, (character) => `'\\${character}'`)}'`;

/** The same for a line that a person reads, where a plain word needs no quotes. */
export const shellWord = (word: string): string => (/^[\w./:@-]+$/.test(word) ? word : shellQuote(word));
