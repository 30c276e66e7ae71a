import { isObject, type JsonObject } from './json.ts';

const LONGEST_STRING = 64 * 1024;
// A credential that begins just before the cut must be seen whole to be recognised.
const LOOKAHEAD = 8 * 1024;
// Field names are mostly shorter than any token, which spares them the search.
const SHORTEST_TOKEN = 15;
const MASK = '[masked]';

// In a command or a line of JSON, a word also begins after a spelled-out \n or \t.
const WORD_START = /(?<!(?<!\\)\w)/;

const CREDENTIAL = new RegExp(
  [
    /-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]{0,30}PRIVATE KEY-----|$)/,
    /\bsk-(?:ant-|proj-)[\w-]{16,}/,
    /\bsk-[A-Za-z0-9]{32,}/,
    /\b[sr]k_(?:live|test)_[A-Za-z0-9]{16,}/,
    /\bgh[pousr]_[A-Za-z0-9]{30,}/,
    /\bgithub_pat_\w{30,}/,
    /\bglpat-[\w-]{20,}/,
    /\bnpm_[A-Za-z0-9]{30,}/,
    /\bxox[abeprs]-[\w-]{10,}/,
    /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/,
    /\bAIza[\w-]{35}/,
    /\beyJ[\w-]{8,2000}\.eyJ[\w-]{8,8000}\.[\w-]{8,}/,
    // These keep what leads up to the secret, which is captured.
    /(\b[Bb]earer )[\w.~+/=-]{20,}/,
    /(:\/\/[^\s:/@]{0,100}:)[^\s/@]{1,200}(?=@)/,
  ]
    .map(({ source }) => source.replace(/^\\b/, WORD_START.source))
    .join('|'),
  'g',
);

export const maskCredentials = (text: string): string =>
  text.replace(CREDENTIAL, (_match, bearer?: string, user?: string) => `${bearer ?? user ?? ''}${MASK}`);

/** A payload as it is stored: whole, except that long strings are cut and well-known credentials masked. */
export const sanitize = (payload: JsonObject, longest = LONGEST_STRING): JsonObject =>
  clean(payload, longest) as JsonObject;

function clean(value: unknown, longest: number): unknown {
  if (typeof value === 'string') return cleanText(value, longest);
  if (Array.isArray(value)) return value.map((item) => clean(item, longest));
  if (!isObject(value)) return value;
  const copy = { ...value };
  for (const key of Object.keys(copy)) {
    const field = clean(copy[key], longest);
    const name = key.length < SHORTEST_TOKEN ? key : cleanText(key, longest);
    if (name !== key) delete copy[key];
    copy[name] = field;
  }
  return copy;
}

function cleanText(text: string, longest: number): string {
  if (text.length <= longest) return text.length < 8 ? text : maskCredentials(text);
  const kept = maskCredentials(text.slice(0, longest + LOOKAHEAD))
    .slice(0, longest)
    .replace(/[\ud800-\udbff]$/, '');
  // A slice would keep the whole of a huge string alive for as long as a session refers to it.
  return structuredClone(`${kept}… [cut: ${text.length - longest} more characters]`);
}
