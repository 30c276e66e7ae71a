import { readFileSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { orAbsent, statOf } from './files.ts';

export interface Repository {
  /** The main checkout. */
  root: string;
  /** Null in the main checkout. */
  worktree: string | null;
}

const LONGEST_POINTER = 4096;

/** The git repository that a directory is in. It reads git's own files, since a hook cannot wait for a process. */
export function repositoryOf(directory: string): Repository | null {
  if (!isAbsolute(directory)) return null;
  for (let top = resolve(directory); top !== dirname(top); top = dirname(top)) {
    const marker = statOf(join(top, '.git'));
    // A sandbox can leave an empty folder of that name, even in /tmp, and git passes over it.
    if (!marker || (marker.isDirectory() && !statOf(join(top, '.git/HEAD')))) continue;
    const own = pointerIn(join(top, '.git'), 'gitdir: ');
    // A submodule's folder points elsewhere too, but shares no history.
    const common = own && pointerIn(join(own, 'commondir'), '');
    if (!common) return { root: top, worktree: null };
    // A bare repository is kept as shop.git, or as shop/.bare.
    return { root: basename(common).startsWith('.') ? dirname(common) : common.replace(/\.git$/, ''), worktree: top };
  }
  return null;
}

/** Where git keeps a checkout's own index and state. */
export const gitFolderOf = (checkout: string): string =>
  pointerIn(join(checkout, '.git'), 'gitdir: ') ?? join(checkout, '.git');

export function branchOf(directory: string): string | undefined {
  const repository = repositoryOf(directory);
  const head = repository && join(gitFolderOf(repository.worktree ?? repository.root), 'HEAD');
  return head ? /^ref: refs\/heads\/(.+)/.exec(smallText(head) ?? '')?.[1] : undefined;
}

function smallText(file: string): string | undefined {
  const stats = statOf(file);
  return stats?.isFile() && stats.size <= LONGEST_POINTER ? orAbsent(() => readFileSync(file, 'utf8')) : undefined;
}

/** The path that a small file names after `prefix`. */
function pointerIn(file: string, prefix: string): string | undefined {
  const text = smallText(file);
  return text?.startsWith(prefix) ? resolve(dirname(file), text.slice(prefix.length).trim()) : undefined;
}
