/** At most `length` characters, with an ellipsis if any were cut. */
export function clip(text: string, length: number): string {
  if (text.length <= length) return text;
  return `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

// Most text is plain ASCII, and looking for anything else is far quicker than replacing each space.
const NEEDS_FLATTENING = /[^ -~]| {2}/;

/** One line with no control characters, safe for a terminal, a log or a database column. */
export function oneLine(text: string, length = 200): string {
  const start = text.slice(0, length * 4);
  const flat = NEEDS_FLATTENING.test(start) ? start.replace(/[\s\p{Cc}]+/gu, ' ') : start;
  return clip(flat.trim(), length).toWellFormed();
}

/** A short name from a field that others wrote; undefined if it is not text, or is empty. */
export const labelOf = (value: unknown): string | undefined =>
  (typeof value === 'string' && oneLine(value)) || undefined;

export const lastSegment = (path: string): string => path.split(/[\\/]/).findLast(Boolean) ?? path;

export const isoTime = (ms: number): string => new Date(ms).toISOString();

// Its tables take megabytes, so it is made when it is first needed.
let collator: Intl.Collator | undefined;

/** For sorting, with "m9" before "m10". */
export function byNumbers(a: string, b: string): number {
  collator ??= new Intl.Collator('en', { numeric: true });
  return collator.compare(a, b);
}

/** Whether a dotted version such as "2.1.358" is `minimum` or later. */
export const versionAtLeast = (version: string, minimum: string): boolean => byNumbers(version, minimum) >= 0;

/** A path inside a directory is shown from there. */
export const relativePath = (path: string, directory: string | null | undefined): string =>
  directory && path.startsWith(`${directory}/`) ? path.slice(directory.length + 1) : path;
