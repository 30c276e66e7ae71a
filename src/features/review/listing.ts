// A look at a checkout, as the Changes page and the API give it.

import { join } from 'node:path';
import type { Git } from '../../lib/git.ts';
import type { Changes } from '../../state/changes.ts';
import type { SessionState } from '../../state/working-state.ts';
import { type Look, totalsOf } from './checkout.ts';
import { described } from './diff.ts';

const MOST_LISTED = 1000;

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
  const files = await described(git, differences.files.slice(0, MOST_LISTED));

  const incomplete = differences.isCut || totals.files > files.length;
  const notes = [
    look.operation && `A ${look.operation} is in progress, so files may hold conflict markers.`,
    look.head && !look.branch && !look.operation && 'HEAD is detached.',
    !look.head && 'This repository has no commits yet.',
    !uncommittedOnly &&
      look.base_kind === 'head' &&
      'The commit at which this session began is no longer in this history.',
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
