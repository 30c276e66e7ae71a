import { objectOf } from '../json.ts';

// By SQLite's primary result code.
const CAUSES: Record<number, string> = {
  5: 'another program has locked it',
  6: 'another program has locked it',
  8: 'it is read-only',
  10: 'the disk failed to read or write it, as when it is full',
  11: 'it is corrupt',
  13: 'the disk is full',
  14: 'it cannot be opened',
  26: 'it is corrupt, or not a database',
};

const resultCode = (error: unknown): number => Number(objectOf(error).errcode) & 0xff;

/** Why the database cannot be used, if that is what the error is about. */
export const storageFailure = (error: unknown): string | undefined => CAUSES[resultCode(error)];

export const isLocked = (error: unknown): boolean => [5, 6].includes(resultCode(error));

export const isCorrupt = (error: unknown): boolean => [11, 26].includes(resultCode(error));
