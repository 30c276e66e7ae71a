// Where transcripts are: <projects>/<folder>/<session>.jsonl, and subagents' below <folder>/<session>/subagents/.
import { readdirSync, realpathSync } from 'node:fs';
import { basename, join, sep } from 'node:path';
import { isSessionId } from '../state/session.ts';
import { namesIn, orAbsent, statOf } from './files.ts';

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

const EXTENSION = '.jsonl';

/** The session that a file in a project's folder belongs to. Early versions kept subagents' files there too. */
export function sessionOfFile(name: string): string | undefined {
  const id = name.endsWith(EXTENSION) ? name.slice(0, -EXTENSION.length) : undefined;
  return isSessionId(id) && !id.startsWith('agent-') ? id : undefined;
}

export const mainFileIn = (folder: string, sessionId: string): string => join(folder, sessionId + EXTENSION);

/** Undefined unless the path is a regular file. */
export function transcriptAt(path: string, sessionId: string): TranscriptFile | undefined {
  const stats = path.endsWith(EXTENSION) ? statOf(path) : undefined;
  if (!stats?.isFile()) return undefined;
  const name = basename(path, EXTENSION);
  const subagentId = name === sessionId ? undefined : name.replace(/^agent-/, '');
  const { size, mtimeMs: modifiedAt, birthtimeMs, ino } = stats;
  return {
    path,
    sessionId,
    subagentId,
    size,
    modifiedAt,
    createdAt: Math.min(birthtimeMs || modifiedAt, modifiedAt),
    cursor: `${sessionId}/${subagentId ?? ''}/${ino}`,
  };
}

/** A link inside the projects folder could lead anywhere. */
export function isInside(path: string, projects: string): boolean {
  return orAbsent(() => realpathSync(path).startsWith(realpathSync(projects) + sep)) ?? false;
}

/** The folders and files of a session's subagents, however deeply nested. */
export function subagentsOf(folder: string, sessionId: string): { folders: string[]; files: string[] } {
  const found = { folders: [] as string[], files: [] as string[] };
  const visit = (path: string): void => {
    const entries = orAbsent(() => readdirSync(path, { withFileTypes: true }));
    if (entries) found.folders.push(path);
    for (const entry of entries ?? []) {
      if (entry.isDirectory()) visit(join(path, entry.name));
      else if (entry.name.endsWith(EXTENSION)) found.files.push(join(path, entry.name));
    }
  };
  visit(join(folder, sessionId, 'subagents'));
  return found;
}

export const projectFolders = (projects: string): string[] => namesIn(projects).map((name) => join(projects, name));

export const sessionsIn = (folder: string): string[] => namesIn(folder).flatMap((name) => sessionOfFile(name) ?? []);
