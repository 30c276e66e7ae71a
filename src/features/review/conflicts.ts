// Whether the work of a repository's live sessions would merge.

import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fieldsOf, Git } from '../../lib/git.ts';
import { gitFolderOf } from '../../lib/repository.ts';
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
  /** The files that the session itself wrote. */
  written: Set<string>;
}

/** Most answers are remembered, and then need no git. */
type LazyGit = () => Promise<Git>;

const PATHS_NAMED = 10;
const CONFLICTS_SHOWN = 10;
const ANSWERS_KEPT = 2000;
const MOST_PATHS = 1000;

export class ConflictFinder {
  /** What git has said of pairs of commits, which never changes. */
  readonly #answers = new Map<string, string[]>();

  /** `all` are the sessions of one repository, and `git` is in any of its checkouts. */
  async conflictsOf(git: LazyGit, work: Work, all: Work[]): Promise<Conflict[]> {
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
      // A file that one of them has only from the main branch is no conflict between the two.
      const shared = [...work.changed].filter((path) => answersFor(work, path, all) && answersFor(other, path, all));
      if (shared.length === 0) continue;
      const committed = (await this.#unmergeable(git, work.head, other.head)).filter((path) => shared.includes(path));
      const uncommitted = [];
      for (const path of shared.filter((one) => !committed.includes(one)))
        if ((await this.#wouldMeet(git, path, work, other)) || (await this.#wouldMeet(git, path, other, work)))
          uncommitted.push(path);
      add({ agent_id: other.cardId, branch: null }, 'commits', committed);
      add({ agent_id: other.cardId, branch: null }, 'uncommitted', uncommitted);
    }
    return conflicts.slice(0, CONFLICTS_SHOWN);
  }

  /** Whether our uncommitted change of a file would meet a change of theirs that we do not have yet. */
  async #wouldMeet(git: LazyGit, path: string, ours: Work, theirs: Work): Promise<boolean> {
    if (!ours.uncommitted.has(path)) return false;
    if (theirs.uncommitted.has(path) || !ours.head || !theirs.head) return true;
    const args = ['diff-tree', '-r', '-z', '--name-only', '--merge-base', ours.head, theirs.head];
    const ask = async (): Promise<string[]> =>
      fieldsOf((await (await git()).run(args, { allows: [128] })).text).slice(0, MOST_PATHS);
    return (await this.#remembered(args.join(), ask)).includes(path);
  }

  async #unmergeable(git: LazyGit, ours: string | null, theirs: string | null): Promise<string[]> {
    if (!ours || !theirs || ours === theirs) return [];
    const pair = [ours, theirs].sort();
    return this.#remembered(pair.join(), async () => tryMerge(await git(), pair));
  }

  async #remembered(question: string, ask: () => Promise<string[] | undefined>): Promise<string[]> {
    const paths = this.#answers.get(question) ?? (await ask());
    if (this.#answers.size >= ANSWERS_KEPT) this.#answers.clear();
    if (paths) this.#answers.set(question, paths);
    return paths ?? [];
  }
}

/** Where sessions share a checkout, a committed change is its writer's. One that none wrote is everyone's, unless it is on the main branch. */
function answersFor(work: Work, path: string, all: Work[]): boolean {
  if (!work.changed.has(path)) return false;
  const together = all.filter(({ checkout }) => checkout === work.checkout);
  if (together.length === 1 || work.written.has(path) || work.uncommitted.has(path)) return true;
  return !together.some(({ written }) => written.has(path)) && work.main !== undefined;
}

/** Unrelated histories, objects that a partial clone lacks, and a git before 2.38 give no answer. */
function tryMerge(git: Git, commits: string[]): Promise<string[] | undefined> {
  return Git.withScratch(async (folder) => {
    const objects = await git.ask('rev-parse', '--path-format=absolute', '--git-path', 'objects');
    // The merge writes objects, and for a driver files in the work tree. Of the real one it needs only the attributes.
    const env = {
      GIT_DIR: gitFolderOf(git.folder),
      GIT_WORK_TREE: folder,
      GIT_OBJECT_DIRECTORY: folder,
      GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(objects),
    };
    const attributes = await git.run(['cat-file', 'blob', `${commits[0]}:.gitattributes`], { allows: [128] });
    await writeFile(join(folder, '.gitattributes'), attributes.text);
    const args = ['merge-tree', '--write-tree', '--name-only', '--no-messages', '-z', ...commits];
    const { text, code } = await git.run(args, { env, folder, allows: [1, 128, 129] });
    // A file that is in a folder's way is named with its commit.
    const paths = fieldsOf(text)
      .slice(1, MOST_PATHS)
      .map((path) => path.replace(/~[\da-f]{40,}$/, ''));
    return code > 1 ? undefined : [...new Set(paths)];
  });
}
