import { hash } from 'node:crypto';
import { closeSync, fstatSync, openSync, readFileSync } from 'node:fs';
import type { Adapters } from '../adapters/adapters.ts';
import { digest } from '../lib/digest.ts';
import { codeOf, HttpError } from '../lib/errors.ts';
import { LARGEST_BODY } from '../lib/json-body.ts';
import { takesSignals } from '../lib/processes.ts';
import { isWhole, parseOutboxFile } from './outbox-file.ts';
import type { Listed } from './outbox-listing.ts';
import type { HookInput } from './receiver.ts';

const LARGEST_FILE = LARGEST_BODY + 16 * 1024;
// A writer in another pid namespace looks dead while it writes, and a reused pid looks alive for good.
const QUIET_MS = 2000;
const ABANDONED_MS = 600_000;

/** The file's event; undefined while its hook still writes it, or if it has gone. Throws if it can never be read. */
export function readEvent(
  file: Listed,
  now: number,
  adapters: Adapters,
): Omit<HookInput, 'machineId' | 'trusted'> | undefined {
  if (!file.isFile) throw new HttpError(400, 'expected a regular file');
  if (file.size > LARGEST_FILE) throw new HttpError(413, 'body: expected at most 32 MB');
  // Asked first, because a writer may finish and exit between the reading and the asking.
  const finished = isWriterGone(file, now);
  const read = readWithTime(file.path);
  if (!read) return undefined;
  const { bytes, at } = read;
  if (!isWhole(bytes)) {
    if (finished) throw new HttpError(400, 'it is cut short, as when its hook is killed or the disk is full');
    return undefined;
  }
  const content = hash('sha1', bytes);
  const receipt = { id: digest([file.name, at, content]), sentAt: at };
  return { ...parseOutboxFile(bytes, adapters), at, receipt, content, file: file.name };
}

function readWithTime(path: string): { bytes: Buffer; at: number } | undefined {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, 'r');
    // The time is taken last: only then is it final for a file that was read whole.
    return { bytes: readFileSync(descriptor), at: fstatSync(descriptor).mtimeMs };
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw error;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

function isWriterGone({ writer, mtimeMs }: Listed, now: number): boolean {
  const age = Math.abs(now - mtimeMs);
  if (age < QUIET_MS) return false;
  return age > ABANDONED_MS || Number.isNaN(writer) || !takesSignals(writer);
}
