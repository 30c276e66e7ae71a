// Whether the work of a repository's live sessions would merge.

import { fieldsOf, Git } from '../../lib/git.ts';
import type { Conflict } from '../../state/changes.ts';
import type { MainBranch } from './base.ts';

/** One session's checkout, as it was last read. */
export interface Work {
  cardId: number;
  checkout: string;
  head: string | null;
  /** The main branch, unless it is on that. */
  main: MainBranch | undefined;
  changed: Set<string>;
  uncommitted: Set<string>;
}

const PATHS_NAMED = 10;
const CONFLICTS_SHOWN = 10;
const MERGES_KEPT = 2000;
const MOST_PATHS = 1000;

export class ConflictFinder {
  /** By pair of commits, which always merge in the same way. */
  readonly #merges = new Map<string, string[]>();

  /** `all` are the sessions of one repository, and `git` is in any of its checkouts. */
  async conflictsOf(git: Git, work: Work, all: Work[]): Promise<Conflict[]> {
    const conflicts: Conflict[] = [];
    const add = (other: Pick<Conflict, 'agent_id' | 'branch'>, kind: Conflict['kind'], paths: string[]): void => {
      if (paths.length > 0)
        conflicts.push({
          ...other,
          kind,
          paths: paths.slice(0, PATHS_NAMED),
          more: Math.max(0, paths.length - PATHS_NAMED),
        });
    };
    const withMain = new Set<string>();
    for (const tip of work.main?.tips ?? [])
      for (const path of await this.#unmergeable(git, work.head, tip)) withMain.add(path);
    add({ agent_id: null, branch: work.main?.name ?? null }, 'commits', [...withMain]);

    for (const other of all.filter(({ checkout }) => checkout !== work.checkout)) {
      const committed = await this.#unmergeable(git, work.head, other.head);
      const overlaps = (path: string): boolean =>
        other.changed.has(path) && (work.uncommitted.has(path) || other.uncommitted.has(path));
      add({ agent_id: other.cardId, branch: null }, 'commits', committed);
      add(
        { agent_id: other.cardId, branch: null },
        'uncommitted',
        [...work.changed].filter((path) => overlaps(path) && !committed.includes(path)),
      );
    }
    return conflicts.slice(0, CONFLICTS_SHOWN);
  }

  async #unmergeable(git: Git, ours: string | null, theirs: string | null): Promise<string[]> {
    if (!ours || !theirs || ours === theirs) return [];
    const pair = [ours, theirs].sort();
    const paths = this.#merges.get(pair.join()) ?? (await tryMerge(git, pair));
    if (this.#merges.size >= MERGES_KEPT) this.#merges.clear();
    this.#merges.set(pair.join(), paths);
    return paths;
  }
}

/** Unrelated histories, and a git before 2.38, give no answer. */
function tryMerge(git: Git, commits: string[]): Promise<string[]> {
  return Git.withScratch(async (folder) => {
    const objects = await git.ask('rev-parse', '--path-format=absolute', '--git-path', 'objects');
    // The trees and blobs of the merge are written to the first of these.
    const env = { GIT_OBJECT_DIRECTORY: folder, GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(objects) };
    const args = ['merge-tree', '--write-tree', '--name-only', '--no-messages', '-z', ...commits];
    const { text, code } = await git.run(args, { env, allows: [1, 128, 129] });
    return code === 1 ? [...new Set(fieldsOf(text).slice(1, MOST_PATHS))] : [];
  });
}
