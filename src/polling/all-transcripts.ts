import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Transcripts } from '../adapters/adapter.ts';
import { messageOf } from '../lib/errors.ts';
import { statOf } from '../lib/files.ts';
import { EXTENSION, firstIn, sessionsIn, subagentsOf, type TranscriptFile, transcriptAt } from './transcript-files.ts';

const DEEPEST_FOLDER = 12;

/** Every transcript that a CLI has kept, by session and with its main file first. Each file that is left out is named. */
export async function allTranscripts(
  transcripts: Transcripts,
  onFault: (message: string) => void,
): Promise<Map<string, TranscriptFile[]>> {
  const unclaimed = new Set<string>();
  for (const root of transcripts.roots()) if (statOf(root)) await collect(root, 0, unclaimed, onFault);

  const sessions = new Map<string, TranscriptFile[]>();
  const claim = (id: string, path: string): void => {
    const file = unclaimed.delete(path) && transcriptAt(transcripts, path, id);
    if (file && !sessions.get(id)?.push(file)) sessions.set(id, [file]);
  };
  for (const folder of transcripts.folders()) {
    for (const [id, main] of sessionsIn(transcripts, folder))
      for (const path of [main, ...subagentsOf(transcripts, main).files]) claim(id, path);
    // A running server goes on answering hooks meanwhile.
    await nextTurn();
  }
  // These are of an older layout, have lost their main file, or have been renamed.
  for (const path of unclaimed) {
    const id = await firstIn(path, (line) => transcripts.sessionIn?.(line)).catch(() => undefined);
    if (id) claim(id, path);
    else if (statOf(path)?.size !== 0) onFault(`Skipped ${path}: no line of it could be read that names a session.`);
  }
  return sessions;
}

async function collect(
  folder: string,
  depth: number,
  files: Set<string>,
  onFault: (message: string) => void,
): Promise<void> {
  await nextTurn();
  try {
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      const path = join(folder, entry.name);
      const target = entry.isSymbolicLink() ? statOf(path) : entry;
      if (!target) onFault(`Skipped ${path}: it is a link to nothing that can be read.`);
      else if (target.isDirectory() && depth > 0 && target !== entry)
        onFault(`Skipped ${path}: only a project's own folder may be a link.`);
      else if (target.isDirectory() && depth === DEEPEST_FOLDER) onFault(`Skipped ${path}: it is nested too deeply.`);
      else if (target.isDirectory()) await collect(path, depth + 1, files, onFault);
      else if (path.endsWith(EXTENSION) && target.isFile()) files.add(path);
      else if (path.endsWith(EXTENSION)) onFault(`Skipped ${path}: it is not a regular file.`);
    }
  } catch (error) {
    onFault(`Skipped ${folder}: ${messageOf(error)}`);
  }
}
