// For a CLI whose file names do not tell whose transcript each is.

import { closeSync, openSync, readSync } from 'node:fs';
import { parse } from 'jsonc-parser';
import { orAbsent, statOf } from '../lib/files.ts';
import { type JsonObject, objectOf } from '../lib/json.ts';

const START_BYTES = 8192;
const MOST_KEPT = 100_000;

/** Gives a function that reads what `pick` finds in a file's first line, once. A long line is read only in part. */
export function headerReader<Header>(
  pick: (line: JsonObject, path: string) => Header | undefined,
): (path: string) => Header | undefined {
  const known = new Map<string, Header>();
  return (path) => {
    if (known.has(path)) return known.get(path);
    const [line, rest] = startOf(path).split('\n', 2);
    // It is still being written.
    if (!line || (rest === undefined && (statOf(path)?.size ?? 0) < START_BYTES)) return undefined;
    const header = pick(objectOf(parse(line)), path);
    if (known.size >= MOST_KEPT) known.clear();
    if (header) known.set(path, header);
    return header;
  };
}

function startOf(path: string): string {
  const file = statOf(path)?.isFile() ? orAbsent(() => openSync(path, 'r')) : undefined;
  if (file === undefined) return '';
  try {
    const bytes = Buffer.allocUnsafe(START_BYTES);
    return bytes.toString('utf8', 0, readSync(file, bytes));
  } finally {
    closeSync(file);
  }
}
