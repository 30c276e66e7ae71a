// Finds transcripts, in the places that their adapter names.

import { readdirSync, realpathSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join, relative, sep } from 'node:path';
import type { Adapter, Transcripts } from '../adapters/adapter.ts';
import { namesIn, orAbsent, statOf } from '../lib/files.ts';
import { type JsonObject, parseObject } from '../lib/json.ts';
import { isTooDeep } from '../lib/json-depth.ts';
import { readLines } from '../lib/json-lines.ts';

/** A CLI whose transcripts can be read. */
export type TranscriptAdapter = Adapter & { transcripts: Transcripts };

export interface TranscriptFile {
  path: string;
  sessionId: string;
  subagentId: string | undefined;
  size: number;
  modifiedAt: number;
  createdAt: number;
  /** The name of its stored offset, which follows the file when it is moved. */
  cursor: string;
}

export const EXTENSION = '.jsonl';
const HEAD_BYTES = 32 * 1024 * 1024;
const HEAD_CHUNK_BYTES = 16 * 1024;

export const hasTranscripts = (adapter: Adapter): adapter is TranscriptAdapter => adapter.transcripts !== undefined;

/** Undefined unless the path is a regular file. */
export function transcriptAt(
  { sessionOf, subagents }: Transcripts,
  path: string,
  sessionId: string,
): TranscriptFile | undefined {
  const stats = path.endsWith(EXTENSION) ? statOf(path) : undefined;
  if (!stats?.isFile()) return undefined;
  const subagentId = sessionOf(path) === sessionId ? undefined : subagents?.idOf(path);
  const { size, mtimeMs: modifiedAt, birthtimeMs, ino } = stats;
  const createdAt = Math.min(birthtimeMs || modifiedAt, modifiedAt);
  return {
    path,
    sessionId,
    subagentId,
    size,
    modifiedAt,
    createdAt,
    cursor: `${sessionId}/${subagentId ?? ''}/${ino}`,
  };
}

/** A project's whole folder may be a link. Any other could lead anywhere, as one that a container made. */
export function isInside(path: string, { roots }: Transcripts): boolean {
  const folderOf = (root: string): string => join(root, relative(root, path).split(sep)[0] ?? '');
  const allowed = roots().flatMap((root) => (path.startsWith(root + sep) ? [root, folderOf(root)] : []));
  return allowed.some((folder) => orAbsent(() => realpathSync(path).startsWith(realpathSync(folder) + sep)));
}

/** What `pick` finds in the first of a file's lines in which it finds anything. */
export async function firstIn<Found>(
  path: string,
  pick: (line: JsonObject) => Found | undefined,
): Promise<Found | undefined> {
  const handle = await open(path);
  try {
    for await (const { lines } of readLines(
      handle,
      0,
      Math.min((await handle.stat()).size, HEAD_BYTES),
      HEAD_CHUNK_BYTES,
    )) {
      for (const text of lines) {
        const line = text === null || isTooDeep(text) ? undefined : parseObject(text);
        const found = line && pick(line);
        if (found !== undefined) return found;
      }
    }
    return undefined;
  } finally {
    await handle.close();
  }
}

/** The main files in a folder, each with its session. */
export const sessionsIn = ({ sessionOf }: Transcripts, folder: string): [id: string, path: string][] =>
  namesIn(folder).flatMap((name) => {
    const id = sessionOf(join(folder, name));
    return id ? [[id, join(folder, name)]] : [];
  });

/** The folders and files of a session's subagents, however deeply nested. */
export function subagentsOf({ subagents }: Transcripts, mainFile: string): { folders: string[]; files: string[] } {
  const found = { folders: [] as string[], files: [] as string[] };
  const visit = (path: string): void => {
    const entries = orAbsent(() => readdirSync(path, { withFileTypes: true }));
    if (entries) found.folders.push(path);
    for (const entry of entries ?? []) {
      if (entry.isDirectory()) visit(join(path, entry.name));
      else if (entry.name.endsWith(EXTENSION)) found.files.push(join(path, entry.name));
    }
  };
  if (subagents?.folderOf) visit(subagents.folderOf(mainFile));
  return { ...found, files: subagents?.filesOf?.(mainFile) ?? found.files };
}
