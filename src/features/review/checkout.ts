// One look at a session's checkout.

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { HttpError } from '../../lib/errors.ts';
import { orAbsent, statOf } from '../../lib/files.ts';
import type { Git } from '../../lib/git.ts';
import { gitFolderOf, repositoryOf } from '../../lib/repository.ts';
import type { Changes } from '../../state/changes.ts';
import type { SessionState } from '../../state/working-state.ts';
import { baseOf, type Position, positionOf } from './base.ts';
import { type Differences, differencesFrom } from './diff.ts';

export interface Look extends Position, Pick<Changes, 'base' | 'base_kind'> {
  onMain: boolean;
  /** Such as "rebase". */
  operation: string | undefined;
  ahead: number;
  all: Differences;
  uncommitted: Differences;
}

const OPERATIONS = {
  'rebase-merge': 'rebase',
  'rebase-apply': 'rebase',
  MERGE_HEAD: 'merge',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
};

/** The folder of a task that failed to start may be another session's worktree. */
export const neverStarted = ({ notes: { start }, firstPrompt }: SessionState): boolean =>
  start?.status === 'failed' && start.task !== undefined && firstPrompt === null;

/** The top folder of the checkout that a session works in. Throws a 409 that says why git may not be run for it. */
export function checkoutOf(session: SessionState): string {
  if (neverStarted(session)) throw new HttpError(409, 'This task never started, so it has changed nothing.');
  const { attributes, notes, repository: own } = session;
  // The first release kept no trusted folder, but took none from others once it knew the process.
  const folder = attributes.trustedCwd ?? (attributes.process && attributes.cwd);
  if (!folder) throw new HttpError(409, "This session's folder was reported without a token, so git is not run there.");
  const found = statOf(folder) ? repositoryOf(folder) : null;
  const known = notes.review?.checkout;
  // A session that has only stepped out of its repository stays with it.
  const checkout =
    known && (!found || (own && found.root !== own.root)) ? known : found && (found.worktree ?? found.root);
  if (!checkout)
    throw new HttpError(
      409,
      statOf(folder) ? `${folder} is not in a git repository.` : `The folder ${folder} is gone.`,
    );
  if (!statOf(join(checkout, '.git'))) throw new HttpError(409, `The checkout ${checkout} is gone.`);
  return checkout;
}

export async function lookAt(git: Git, startCommit: string | null): Promise<Look> {
  const [position, own] = [await positionOf(git), gitFolderOf(git.folder)];
  const { head, branch, main } = position;
  const [marker = '', operation] = Object.entries(OPERATIONS).find(([name]) => existsSync(join(own, name))) ?? [];
  const rebased =
    operation === 'rebase' ? orAbsent(() => readFileSync(join(own, marker, 'head-name'), 'utf8')) : undefined;
  const onMain = (branch ?? rebased?.trim().replace('refs/heads/', '')) === main?.name;
  const based = await baseOf(git, position, onMain, startCommit);
  // On the main branch, what has been pulled or pushed is not ahead.
  const behind = [based.base, ...(onMain ? (main?.tips.slice(1) ?? []) : [])].flatMap((commit) =>
    commit ? `^${commit}` : [],
  );
  const [[all, uncommitted], ahead] = await Promise.all([
    differencesFrom(git, [based.base, head]),
    head && head !== based.base ? git.ask('rev-list', '--count', head, ...behind, '--') : 0,
  ]);
  return {
    ...position,
    ...based,
    onMain,
    operation,
    ahead: Number(ahead),
    all: all as Differences,
    uncommitted: uncommitted as Differences,
  };
}

export const totalsOf = ({ files }: Differences): Changes['totals'] => ({
  files: files.length,
  insertions: files.reduce((sum, { insertions }) => sum + insertions, 0),
  deletions: files.reduce((sum, { deletions }) => sum + deletions, 0),
});
