// Claude Code's folders change under us, so a path that has gone is an ordinary answer.
import { readdirSync, type Stats, statSync } from 'node:fs';
import { codeOf } from '../errors.ts';

const ABSENT = ['ENOENT', 'ENOTDIR', 'EACCES', 'ELOOP', 'ENAMETOOLONG'];

export function orAbsent<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch (error) {
    if (ABSENT.includes(codeOf(error) ?? '')) return undefined;
    throw error;
  }
}

export const namesIn = (folder: string): string[] => orAbsent(() => readdirSync(folder)) ?? [];

export const statOf = (path: string): Stats | undefined => orAbsent(() => statSync(path, { throwIfNoEntry: false }));
