import {
  accessSync,
  chmodSync,
  chownSync,
  constants,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, resolve } from 'node:path';
import { codeOf } from './errors.ts';

const ABSENT = ['ENOENT', 'ENOTDIR', 'EACCES', 'EPERM', 'ESRCH', 'ELOOP', 'ENAMETOOLONG'];

/** For folders that another program changes under us, where a path that has gone is an ordinary answer. */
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

export function readIfThere(path: string): Buffer | undefined {
  try {
    return readFileSync(path);
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw error;
  }
}

export const isLink = (path: string): boolean => lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ?? false;

/** The file that a path leads to, even if a link's target is yet to be made. */
export const targetOf = (path: string): string =>
  isLink(path) ? targetOf(resolve(realpathSync(dirname(path)), readlinkSync(path))) : path;

/** A rename would replace a read-only file all the same, and root may write anything, so the mode is asked too. */
export function assertWritable(path: string): void {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return;
  if ((stats.mode & 0o222) === 0) throw new Error('it is read-only');
  accessSync(path, constants.W_OK);
}

/** Replaces a file by rename, so that no reader ever sees half of it. Its owner stays. */
export function writeAtomically(path: string, text: string, mode: number): void {
  const temporary = `${path}.${process.pid}.tmp`;
  const former = statSync(path, { throwIfNoEntry: false });
  mkdirSync(dirname(path), { recursive: true });
  try {
    writeFileSync(temporary, text, { mode: 0o600, flush: true });
    if (former && process.getuid?.() === 0) chownSync(temporary, former.uid, former.gid);
    chmodSync(temporary, mode);
    renameSync(temporary, path);
  } finally {
    rmSync(temporary, { force: true });
  }
}
