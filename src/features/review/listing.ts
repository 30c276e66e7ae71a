// A look at a checkout, as the Changes page and the API give it.

import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { digest } from '../../lib/digest.ts';
import { orAbsent, statOf } from '../../lib/files.ts';
import { fieldsOf, type Git } from '../../lib/git.ts';
import type { ChangedFile, Changes } from '../../state/changes.ts';
import { isLive } from '../../state/session.ts';
import type { SessionState } from '../../state/working-state.ts';
import { hasTakenIn } from './base.ts';
import { type Look, totalsOf } from './checkout.ts';
import type { Difference } from './diff.ts';

const MOST_LISTED = 1000;

const MOST_NAMED = 5;

const someOf = (paths: string[]): string =>
  paths.slice(0, MOST_NAMED).join(', ') + (paths.length > MOST_NAMED ? ` and ${paths.length - MOST_NAMED} more` : '');

/**
 * Adds each file's version, and whether the repository calls it generated.
 * `filtered` are those that the user's own git would put through a program before it compared them.
 */
async function described(
  git: Git,
  differences: Difference[],
): Promise<{ files: Omit<ChangedFile, 'written_by_session'>[]; filtered: string[] }> {
  const input = differences.map(({ path }) => `${path}\0`).join('');
  const args = ['check-attr', '-z', '--stdin', 'linguist-generated', 'filter'];
  // Each answer is a path, an attribute's name and its value.
  const answers = input ? fieldsOf((await git.run(args, { input })).text) : [];
  const filtered: string[] = [];
  const files = differences.map(({ oldBlob, ...file }, index) => {
    const [, , generated = '', , , filter = ''] = answers.slice(6 * index, 6 * index + 6);
    if (filter !== 'unspecified' && filter !== 'unset') filtered.push(file.path);
    const isTold = (file.kind === 'text' || file.kind === 'generated') && generated !== 'unspecified';
    const told = generated === 'set' || generated === 'true' ? 'generated' : 'text';
    const stats = orAbsent(() => lstatSync(join(git.folder, file.path)));
    return {
      ...file,
      kind: isTold ? told : file.kind,
      version: digest([oldBlob, stats?.mode, stats?.size, stats?.mtimeMs]),
    } as const;
  });
  return { files, filtered };
}

/** `sharers` are the cards of the other sessions that have worked in the same checkout. */
export async function listingOf(
  git: Git,
  look: Look,
  session: SessionState,
  sharers: number[],
  uncommittedOnly: boolean,
): Promise<Changes> {
  const differences = uncommittedOnly ? look.uncommitted : look.all;
  const totals = totalsOf(differences);
  const written = new Set(session.files.map(({ path }) => path));
  // Thousands of new files are seldom the work, and must not crowd out the edits.
  const edits = differences.files.toSorted((a, b) => Number(a.status === 'added') - Number(b.status === 'added'));
  const listed = totals.files > MOST_LISTED ? edits.slice(0, MOST_LISTED) : differences.files;
  const isSinceStart = !uncommittedOnly && look.base_kind === 'session_start';
  const [{ files, filtered }, hasOthers] = await Promise.all([
    described(git, listed),
    isSinceStart && look.head !== look.base && hasTakenIn(git, session.startedAt),
  ]);

  const incomplete = differences.isCut || totals.files > files.length;
  const notes = [
    look.operation && `A ${look.operation} is in progress, so files may hold conflict markers.`,
    look.head && !look.branch && !look.operation && 'HEAD is detached.',
    !look.head && 'This repository has no commits yet.',
    !uncommittedOnly &&
      look.base_kind === 'head' &&
      'The commit at which this session began is no longer in this history.',
    !isLive(session) && 'This session has ended, and this is its checkout as it is now.',
    isSinceStart && isLive(session) && session.end && 'This includes whatever changed before the session was resumed.',
    hasOthers && 'This includes commits that came in by a pull, a merge or a rebase.',
    differences.nested.length > 0 && `Left out, as repositories of their own: ${someOf(differences.nested)}.`,
    statOf(join(git.folder, '.gitmodules')) && 'What is not committed inside a submodule is left out.',
    filtered.length > 0 &&
      `A filter, as of Git LFS, was not run, so these may differ less than it seems: ${someOf(filtered)}.`,
    incomplete &&
      `This is cut short: only the first ${files.length.toLocaleString('en')} of ${differences.isCut ? 'over ' : ''}${totals.files.toLocaleString('en')} files are listed.`,
  ];
  return {
    base: uncommittedOnly ? look.head : look.base,
    base_kind: uncommittedOnly ? 'head' : look.base_kind,
    main_branch: look.main?.name ?? null,
    files: files.map((file) => ({ ...file, written_by_session: written.has(join(git.folder, file.path)) })),
    totals,
    incomplete,
    shared_with: sharers,
    dirty_at_start: session.notes.review?.dirtyAtStart ?? 0,
    notes: notes.filter((note) => typeof note === 'string'),
  };
}
