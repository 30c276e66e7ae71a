import { UserError } from '../lib/errors.ts';
import { objectOf } from '../lib/json.ts';

const LOCKED = 'another program has locked it';
const CORRUPT = 'it is corrupt';

// By SQLite's own words for its result codes: the driver leaves the code off the errors of `all()`.
const CAUSES: [words: RegExp, cause: string][] = [
  [/^database (table |schema )?is locked/, LOCKED],
  [/^attempt to write a readonly database/, 'it is read-only'],
  [/^disk I\/O error/, 'the disk failed to read or write it, as when it is full'],
  [/^database disk image is malformed/, CORRUPT],
  [/^database or disk is full/, 'the disk is full'],
  [/^unable to open database file/, 'it cannot be opened'],
  [/^file is not a database/, `${CORRUPT}, or not a database`],
];

/** Why the database cannot be used, if that is what the error is about. */
export function storageFailure(error: unknown): string | undefined {
  const { code, errstr, message } = objectOf(error);
  if (code !== 'ERR_SQLITE_ERROR' && errstr === undefined) return undefined;
  return CAUSES.find(([words]) => words.test(String(errstr ?? message)))?.[1];
}

export const isLocked = (error: unknown): boolean => storageFailure(error) === LOCKED;

/** A failure of the database at start, in words for the user. Any other error is given back as it is. */
export function explainAtStart(error: unknown, file: string): unknown {
  const cause = storageFailure(error);
  if (!cause) return error;
  const remedy = cause.startsWith(CORRUPT)
    ? ' Move it away to start with an empty history; events in the outbox are kept.'
    : '';
  return new UserError(`Cannot use the database ${file}: ${cause}.${remedy}`);
}
