// Keeps each card's changes and conflicts current, and reads diffs. Nothing here writes to a repository.

import { join, relative } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Services } from '../../adapters/adapters.ts';
import { type Cancel, systemClock } from '../../lib/clock.ts';
import { HttpError } from '../../lib/errors.ts';
import { statOf } from '../../lib/files.ts';
import { Git } from '../../lib/git.ts';
import { repositoryOf } from '../../lib/repository.ts';
import { Turnstile } from '../../lib/turnstile.ts';
import type { ChangeReader } from '../../state/changes.ts';
import type { Review } from '../../state/notes.ts';
import { isLive, type Session, type SessionName } from '../../state/session.ts';
import type { SessionState } from '../../state/working-state.ts';
import type { OwnChange } from '../../tracker/change.ts';
import type { Service } from '../../tracker/core.ts';
import type { MainBranch } from './base.ts';
import { Beginnings } from './beginnings.ts';
import { checkoutOf, type Look, lookAt, neverStarted, totalsOf } from './checkout.ts';
import { ConflictFinder, type Work } from './conflicts.ts';
import { patchOf } from './diff.ts';
import { listingOf } from './listing.ts';

type Deps = Pick<Services, 'env' | 'clock' | 'log' | 'tracker' | 'machines' | 'runInBackground'>;

const FRESH_MS = 30_000;
// The hook that ended the turn has had its answer by then.
const AFTER_TURN_MS = 50;
const READS = { atOnce: 3, waiting: 300 };

export class Reviewer implements Service, ChangeReader {
  readonly #deps: Deps;
  readonly #reads = new Turnstile(READS.atOnce, READS.waiting, 'Too many diffs are being read. Try again in a moment.');
  readonly #conflicts = new ConflictFinder();
  /** By session id, for those that are live. */
  readonly #work = new Map<string, Work & { root: string; readAt: number; tips: MainBranch | undefined }>();
  readonly #beginnings: Beginnings;
  readonly #due = new Map<string, SessionName>();
  /** The repositories whose conflicts are to be worked out again. */
  readonly #dueRoots = new Set<string>();
  #working: Promise<void> | undefined;
  #cancels: Cancel[] = [];
  #cancelTimer: Cancel | undefined;

  constructor(deps: Deps) {
    this.#deps = deps;
    this.#beginnings = new Beginnings(deps);
  }

  start(): void {
    this.#cancels = [this.#deps.tracker.subscribeToStates((change) => this.#follow(change))];
    for (const session of this.#deps.tracker.states()) if (isLive(session)) this.#schedule(session);
  }

  async stop(): Promise<void> {
    for (const cancel of this.#cancels.splice(0)) cancel();
    this.#cancelTimer?.();
    this.#due.clear();
    this.#dueRoots.clear();
    await this.#working;
  }

  /** Has the figures of these cards read again, unless that was just done. */
  viewed(sessions: Session[]): void {
    const since = performance.now() - FRESH_MS;
    for (const session of sessions)
      if (isLive(session) && (this.#work.get(session.id)?.readAt ?? -Infinity) < since) this.#schedule(session);
  }

  readonly changes: ChangeReader['changes'] = (name, uncommittedOnly) =>
    this.#reads.pass(async () => {
      const { git, look, session } = await this.#read(name, true);
      this.#compareSoon(name);
      return listingOf(git, look, session, this.#sharersOf(session, git.folder), uncommittedOnly);
    });

  readonly patch: ChangeReader['patch'] = (name, question) =>
    this.#reads.pass(async () => patchOf(await Git.reading(checkoutOf(this.#own(name)), this.#deps.env), question));

  #follow({ session, previous, delivery }: OwnChange & { session: SessionState }): void {
    if (delivery === 'import' || session.cardId === null || session.machineId !== this.#deps.machines.localId) return;
    const { state } = session.status;
    const hasRested = state !== previous?.status.state && (state === 'idle' || state === 'ended');
    const hasMoved =
      session.attributes.trustedCwd !== previous?.attributes.trustedCwd ||
      session.notes.start !== previous?.notes.start ||
      session.notes.worktree !== previous?.notes.worktree;
    if (!hasRested && !hasMoved && session.outcomes.done === previous?.outcomes.done) return;
    if (!session.repository && !session.notes.review) return;
    // Other looks may be ahead in the queue, and the agent's first commit will not wait for them.
    if (!session.notes.review)
      this.#deps.runInBackground(
        nextTurn()
          .then(() => this.#beginnings.of(session))
          .catch(() => undefined),
      );
    this.#schedule(session);
  }

  #schedule({ id, machineId }: SessionName): void {
    if (this.#cancels.length === 0 || machineId !== this.#deps.machines.localId) return;
    if (!this.#deps.tracker.state({ id, machineId })?.attributes.cwd) return;
    this.#due.set(id, { id, machineId });
    this.#wake();
  }

  #compareSoon({ id }: SessionName): void {
    const root = this.#work.get(id)?.root;
    if (!root || this.#cancels.length === 0) return;
    this.#dueRoots.add(root);
    this.#wake();
  }

  #wake(): void {
    this.#cancelTimer ??= systemClock.after(AFTER_TURN_MS, () => {
      this.#working = this.#workOff().finally(() => {
        this.#working = this.#cancelTimer = undefined;
        if (this.#due.size + this.#dueRoots.size > 0) this.#wake();
      });
      this.#deps.runInBackground(this.#working);
    });
  }

  /** One at a time, so that thirty turns that end together do not take the agents' cores. */
  async #workOff(): Promise<void> {
    const [name] = this.#due.values();
    if (name) {
      this.#due.delete(name.id);
      // It may have left the repository that it was in.
      this.#compareSoon(name);
      await this.#read(name).catch((error) => this.#forget(name, error));
      this.#compareSoon(name);
    }
    for (const root of this.#dueRoots) {
      this.#dueRoots.delete(root);
      await this.#compare(root).catch((err) => this.#deps.log.warn({ err, root }, 'Conflicts could not be checked'));
    }
  }

  async #read(name: SessionName, isViewed = false): Promise<{ git: Git; look: Look; session: SessionState }> {
    const { env } = this.#deps;
    const [review, git] = await Promise.all([
      this.#beginnings.of(this.#own(name)),
      Git.reading(checkoutOf(this.#own(name)), env),
    ]);
    const look = await lookAt(git, review.startCommit);
    const session = this.#own(name);
    const { head, main, onMain, all, uncommitted, ahead } = look;
    const summary = { ...totalsOf(all), uncommitted: uncommitted.files.length > 0, ahead, incomplete: all.isCut };
    const pathsIn = ({ files }: Look['all']): Set<string> =>
      new Set(files.flatMap(({ path, renamed_from }) => [path, ...(renamed_from ? [renamed_from] : [])]));
    const root = repositoryOf(git.folder)?.root ?? git.folder;
    const work = {
      checkout: git.folder,
      head,
      main: onMain ? undefined : main,
      changed: pathsIn(all),
      uncommitted: pathsIn(uncommitted),
      written: new Set(session.files.map(({ path }) => relative(git.folder, path))),
    };
    if (isLive(session))
      this.#work.set(session.id, { ...work, cardId: session.cardId ?? 0, root, readAt: performance.now(), tips: main });
    else if (!isViewed) this.#work.delete(session.id);
    // What is done on the main branch after a session's end is not its work.
    if (isViewed && onMain && !isLive(session) && review.summary) return { git, look, session };

    await this.#note(name, { ...review, summary, conflicts: isLive(session) ? session.notes.review?.conflicts : [] });
    return { git, look, session: this.#own(name) };
  }

  /** A checkout that cannot be read has no figures, and the Changes page says why. */
  async #forget(name: SessionName, error: unknown): Promise<undefined> {
    if (!(error instanceof HttpError)) throw error;
    this.#deps.log.debug({ err: error, session_id: name.id }, 'No changes are known');
    this.#work.delete(name.id);
    await this.#note(name, { summary: undefined, conflicts: [] });
  }

  /** Works out the conflicts of every live session in a repository again. */
  async #compare(root: string): Promise<void> {
    const { tracker, machines, env } = this.#deps;
    const named = (id: string): SessionName => ({ machineId: machines.localId, id });
    const all = [...this.#work].filter(
      ([id, work]) => work.root === root && isLive(tracker.state(named(id))) && statOf(join(work.checkout, '.git')),
    );
    const [latest] = all.map(([, work]) => work).sort((a, b) => b.readAt - a.readAt);
    if (!latest) return;
    let reading: Promise<Git> | undefined;
    const git = (): Promise<Git> => (reading ??= Git.reading(latest.checkout, env));
    const main = latest.tips;
    for (const [id, work] of all) {
      // The main branch has moved for all of them, and their bases may have too.
      if (!isDeepStrictEqual(work.tips, main) && work.readAt < latest.readAt && work.tips?.name === main?.name)
        this.#schedule(named(id));
      const others = all.map(([, other]) => other);
      const conflicts = await this.#conflicts.conflictsOf(git, { ...work, main: work.main && main }, others);
      await this.#note(named(id), { conflicts });
    }
  }

  async #note(name: SessionName, change: Partial<Review>): Promise<void> {
    const session = this.#deps.tracker.state(name);
    const review = session?.notes.review && { ...session.notes.review, ...change };
    if (session && review && !isDeepStrictEqual(review, session.notes.review))
      await this.#deps.tracker.applyFacts(session, { kind: 'noted', notes: { review } });
  }

  #own(name: SessionName): SessionState {
    const session = name.machineId === this.#deps.machines.localId && this.#deps.tracker.state(name);
    if (!session)
      throw new HttpError(409, "This session's files are in a container or on a machine that runs no relay.");
    return session;
  }

  /** The cards of the other sessions that have run in a checkout since this one began. */
  #sharersOf(session: SessionState, checkout: string): number[] {
    const overlaps = (other: SessionState): boolean =>
      isLive(other) || (!neverStarted(other) && other.lastActiveAt > session.startedAt);
    const others = this.#deps.tracker
      .states()
      .filter((other) => other.cardId !== session.cardId && other.notes.review?.checkout === checkout);
    return others
      .filter(overlaps)
      .flatMap(({ cardId }) => cardId ?? [])
      .sort((a, b) => a - b);
  }
}
