// The list of changed files, as the Changes page shows it.

import { digest } from '../../lib/digest.ts';
import type { ChangedFile, Changes } from '../../state/changes.ts';

export interface FileRow extends ChangedFile {
  id: string;
  /** Why it is loaded only when it is opened, if it is. */
  folded: string | undefined;
  /** It has lines to show. */
  hasLines: boolean;
  /** It comes with the list, since it is on the first screen. */
  isFirst: boolean;
}

const LARGE_FILE_LINES = 1000;
// A browser keeps all that has been scrolled past.
const MOST_OPEN_LINES = 50_000;
const FIRST_SCREEN = { lines: 60, files: 3 };

export function fileRows({ files }: Changes): { rows: FileRow[]; isCutShort: boolean } {
  let [openLines, openFiles] = [0, 0];
  const rows = files.map((file) => {
    const lines = file.insertions + file.deletions;
    const why =
      { binary: 'binary', generated: 'generated' }[file.kind as string] ??
      (lines > LARGE_FILE_LINES ? 'large' : undefined);
    const folded = why ?? (openLines > MOST_OPEN_LINES ? 'not loaded' : undefined);
    const isFirst = !folded && lines > 0 && openLines < FIRST_SCREEN.lines && openFiles++ < FIRST_SCREEN.files;
    if (!folded) openLines += lines;
    return { ...file, id: `file-${digest(file.path).replace(/\W/g, '')}`, folded, hasLines: lines > 0, isFirst };
  });
  return { rows, isCutShort: rows.some(({ folded }) => folded === 'not loaded') };
}
