import { join } from 'node:path';
import type { Services } from '../../adapters/adapters.ts';
import { statOf } from '../../lib/files.ts';
import { fieldsOf, Git } from '../../lib/git.ts';
import type { Review } from '../../state/notes.ts';
import { isLive } from '../../state/session.ts';
import type { SessionState } from '../../state/working-state.ts';
import { headAt, headOf } from './base.ts';
import { checkoutOf } from './checkout.ts';

type Deps = Pick<Services, 'env' | 'clock' | 'tracker'>;

// A session that is first heard of later than this may have committed since it began.
const JUST_BEGUN_MS = 5000;
const MOST_DIRTY = 1000;

/** Notes the commit at which each session began, and how many files were dirty then. */
export class Beginnings {
  readonly #deps: Deps;
  readonly #pending = new Map<string, Promise<Review>>();

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  /** Where a session began in its present checkout. It is worked out once. */
  of(session: SessionState): Promise<Review> {
    const checkout = checkoutOf(session);
    if (session.notes.review?.checkout === checkout) return Promise.resolve(session.notes.review);
    const key = `${session.id} ${checkout}`;
    const begun = this.#pending.get(key) ?? this.#find(session, checkout).finally(() => this.#pending.delete(key));
    this.#pending.set(key, begun);
    return begun;
  }

  async #find(session: SessionState, checkout: string): Promise<Review> {
    const { env, clock, tracker } = this.#deps;
    const hasJustBegun =
      clock.now() - session.startedAt < JUST_BEGUN_MS || (session.firstPrompt === null && isLive(session));
    const first = hasJustBegun ? headOf(new Git(checkout, { PATH: env.PATH, HOME: env.HOME })) : undefined;
    const [git, head] = await Promise.all([Git.reading(checkout, env), first]);
    const review: Review = { checkout, startCommit: head === undefined ? await headAt(git, session.startedAt) : head };
    if (hasJustBegun && session.files.length === 0) {
      const { text } = await git.run([
        'status',
        '--porcelain',
        '-z',
        '--no-renames',
        '--untracked-files=all',
        '--ignore-submodules=dirty',
      ]);
      // The agent may have been quicker than git.
      const isOlder = (entry: string): boolean =>
        (statOf(join(checkout, entry.slice(3)))?.mtimeMs ?? 0) <= (tracker.state(session)?.firstPrompt?.at ?? Infinity);
      review.dirtyAtStart = fieldsOf(text).slice(0, MOST_DIRTY).filter(isOlder).length;
    }
    await tracker.applyFacts(session, { kind: 'noted', notes: { review } });
    return review;
  }
}
