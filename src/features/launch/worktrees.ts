// The git worktrees that Headspace makes for new tasks, each beside its repository and on a branch of its name.

import { existsSync } from 'node:fs';
import { relative } from 'node:path';
import type { Environment } from '../../config/paths.ts';
import { HttpError } from '../../lib/errors.ts';
import { Git } from '../../lib/git.ts';
import { branchOf, type Repository, repositoryOf } from '../../lib/repository.ts';
import type { Worktree } from '../../state/notes.ts';

/** Where a worktree for a folder would be, and the same folder within it. Undefined outside git. */
export function planWorktree(
  folder: string,
  name: string,
): { worktree: Worktree; repository: Repository; within: string } | undefined {
  const repository = repositoryOf(folder);
  if (!repository) return undefined;
  const from = repository.worktree ?? repository.root;
  const path = `${repository.root}-${name}`;
  return {
    worktree: { path, branch: name, from },
    repository: { ...repository, worktree: path },
    within: relative(from, folder),
  };
}

export async function addWorktree({ path, branch, from }: Worktree, env: Environment): Promise<void> {
  const git = new Git(from, env);
  const taken = `The worktree name "${branch}" is taken`;
  if (existsSync(path)) throw new HttpError(409, `${taken}: ${path} exists.`);
  if (await git.ask('rev-parse', '--verify', '--quiet', `refs/heads/${branch}`))
    throw new HttpError(409, `${taken}: there is a branch of that name.`);
  if (!(await git.ask('rev-parse', '--verify', '--quiet', 'HEAD')))
    throw new HttpError(409, 'A worktree needs a commit to start from, and this repository has none.');
  // Of two tasks with one name only the first gets the branch, and so what is undone below is this one's own.
  await git.run(['branch', '--no-track', '--', branch, 'HEAD']);
  await git.run(['worktree', 'add', '--quiet', '--', path, branch]).catch(async (error) => {
    // git leaves the worktree when its post-checkout hook fails, and the name would be taken at the next try.
    // One of the user's that was moved away can be registered at the same path.
    if (repositoryOf(path)?.worktree === path && branchOf(path) === branch)
      await git.run(['worktree', 'remove', '--force', '--', path]);
    await git.run(['branch', '--delete', '--force', '--', branch], { allows: [1] });
    throw error;
  });
}

/** What would be lost with a worktree, if anything. */
export async function whyKeep({ path, branch }: Worktree, env: Environment): Promise<string | undefined> {
  if (repositoryOf(path)?.worktree !== path) return 'It is no longer there.';
  const git = await Git.reading(path, env);
  // Looking into a submodule would run what its own config names. git refuses to remove a worktree that has one.
  if (await git.ask('status', '--porcelain', '--untracked-files=normal', '--ignore-submodules=dirty'))
    return 'It holds changes that are not committed.';
  const others = ['--not', `--exclude=${branch}`, '--branches'];
  const unmerged = await git.ask(
    'rev-list',
    '--max-count=1',
    '--ignore-missing',
    'HEAD',
    `refs/heads/${branch}`,
    ...others,
  );
  return unmerged ? 'It holds commits that no other branch has.' : undefined;
}

export async function removeWorktree(worktree: Worktree, env: Environment): Promise<void> {
  const why = await whyKeep(worktree, env);
  if (why) throw new HttpError(409, `The worktree stays. ${why}`);
  const { path, branch } = worktree;
  // Removing one takes a look at its status, so this git too runs no program.
  const git = await Git.reading(path, env);
  const common = new Git(await git.ask('rev-parse', '--path-format=absolute', '--git-common-dir'), env);
  await git.run(['worktree', 'remove', '--', path]);
  await common.run(['branch', '--delete', '--force', '--', branch], { allows: [1] });
}
