// Text that others wrote stays text: it can neither become markup nor hide or reorder what is around it.

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' };
// Most of a page's values are ids, numbers and names, which need nothing done.
const PLAIN = /^[\w .,:/-]*$/;
const CONTROL_PICTURES = 0x2400;
// Joiners are left alone, since emoji and several scripts need them.
const UNSEEN = /\r\n|[^\P{Cc}\n\t]|[\p{Bidi_Control}\u200b\u2028\u2029\u2060\ufeff\u{e0000}-\u{e007f}]/gu;

/** Spells out the characters that a browser would obey or swallow: ESC as ␛, a bare CR as ␍, a bidi override as ‹U+202E›. */
export const visible = (text: string): string => text.toWellFormed().replace(UNSEEN, nameOf);

/** What `<%= %>` does in a template. Null and undefined print nothing. */
export function escapeText(value: unknown): string {
  const text = String(value ?? '');
  return PLAIN.test(text) ? text : visible(text).replace(/[&<>"']/g, (character) => ENTITIES[character] ?? '');
}

/** For an attribute that a script or a form sends back, and that must therefore keep every character. */
export const escapeExactly = (value: string): string =>
  value.replace(/[&<>"'\r\n]/g, (character) => `&#${character.charCodeAt(0)};`);

function nameOf(unseen: string): string {
  if (unseen === '\r\n') return '\n';
  const code = unseen.codePointAt(0) ?? 0;
  if (code < 0x20) return String.fromCodePoint(CONTROL_PICTURES + code);
  return `‹U+${code.toString(16).toUpperCase().padStart(4, '0')}›`;
}
