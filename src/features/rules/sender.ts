import type { Services } from '../../adapters/adapters.ts';
import { ActionFailure } from '../../lib/action-failure.ts';
import { Alarm } from '../../lib/alarm.ts';
import { DAY_MS } from '../../lib/clock.ts';
import { shortDuration } from '../../lib/durations.js';
import { messageOf } from '../../lib/errors.ts';
import type { Ending } from '../../lib/problems.ts';
import type { Signal } from '../../lib/signal.ts';
import { oneLine } from '../../lib/text.ts';
import type { RuleJob } from '../../store/rule-jobs.ts';
import type { QueuedNotice } from './notice.ts';
import type { RuleQueue } from './queue.ts';
import { mayRepeat } from './target.ts';

type Deps = Pick<Services, 'clock' | 'store' | 'tracker' | 'problems' | 'present' | 'runInBackground'>;

/** Where the dashboard is. `publicUrl` may be empty until it has been opened. */
export interface Site {
  publicUrl: string;
  opened: Signal;
}

/** Until it is over, a wait that seems open may have ended long ago. */
export interface Backlog {
  catchingUp: Promise<void> | undefined;
}

const FIRST_BACK_OFF_MS = 1000;
const LONGEST_BACK_OFF_MS = 300_000;
const GIVE_UP_MS = DAY_MS;
const STORE_RETRY_MS = 5000;

/** Works through one rule's queue, one job at a time and in order. A slow rule holds up no other, and no hook. */
export class Sender {
  readonly #deps: Deps;
  readonly #queue: RuleQueue;
  readonly #site: Site;
  readonly #backlog: Backlog;
  readonly #alarm: Alarm;
  readonly #stopping = new AbortController();
  #sending: Promise<void> | undefined;
  #dropped = 0;
  /** Its target is down, or has asked us to wait. A restart ends that, since the user may have mended the cause. */
  #pausedUntil = 0;

  constructor(deps: Deps, queue: RuleQueue, site: Site, backlog: Backlog) {
    this.#backlog = backlog;
    this.#site = site;
    this.#deps = deps;
    this.#queue = queue;
    this.#alarm = new Alarm(deps.clock, () => this.#look());
  }

  wake(): void {
    this.#alarm.setBy(this.#deps.clock.now());
  }

  /** Begins nothing more, and resolves once what it is sending has ended by itself. */
  async finish(): Promise<void> {
    this.#alarm.stop();
    await this.#sending;
  }

  async stop(): Promise<void> {
    this.#alarm.stop();
    this.#stopping.abort();
    await this.#sending;
  }

  #look(): void {
    try {
      this.#alarm.setBy(this.#queue.fireDue());
      this.#reportDropped(this.#queue.trim());
      const job = this.#sending ? undefined : this.#queue.next();
      if (!job?.notice || !this.#site.publicUrl || this.#backlog.catchingUp) return;
      const notBefore = Math.max(this.#pausedUntil, this.#queue.target.heldUntil?.() ?? 0);
      if (notBefore > this.#deps.clock.now()) this.#alarm.setBy(notBefore);
      else this.#begin(job);
    } catch (error) {
      this.#storeFailed(error);
    }
  }

  #begin(job: RuleJob): void {
    this.#sending = this.#send(job)
      .then(
        () => this.wake(),
        (error) => this.#storeFailed(error),
      )
      .finally(() => {
        this.#sending = undefined;
      });
  }

  async #send(job: RuleJob): Promise<void> {
    const { store, present, problems, clock } = this.#deps;
    const { target, key } = this.#queue;
    if (!this.#queue.isStillDue(job)) return store.ruleJobs.remove(job);
    if (clock.now() - job.dueAt > GIVE_UP_MS) return this.#giveUp(job, 'it could not be sent within a day');
    if (!mayRepeat(target)) store.ruleJobs.remove(job);
    const entry = job.eventId === null ? undefined : store.events.get(job.eventId);
    const { path = '/', turn: _turn, ...queued } = job.notice as QueuedNotice;
    const notice = { ...queued, url: this.#site.publicUrl + path, event: entry ? present.event(entry) : null };
    try {
      await target.send(notice, this.#stopping.signal);
    } catch (error) {
      const retryAfterMs = error instanceof ActionFailure ? error.retryAfterMs : null;
      if (retryAfterMs === null) this.#giveUp(job, messageOf(error));
      else if (!this.#stopping.signal.aborted) this.#retryLater(job, messageOf(error), retryAfterMs);
      return;
    }
    this.#queue.noteSent(job);
    problems.clear(`rule:${key}`);
  }

  #retryLater(job: RuleJob, cause: string, askedMs: number): void {
    const { store, clock } = this.#deps;
    const backOff = Math.min(FIRST_BACK_OFF_MS * 2 ** job.attempts, LONGEST_BACK_OFF_MS);
    const waitMs = Math.min(Math.max(backOff, askedMs), GIVE_UP_MS);
    store.ruleJobs.update({ ...job, attempts: job.attempts + 1 });
    this.#pausedUntil = clock.now() + waitMs;
    const holds = (): boolean => this.#isPaused() || Boolean(this.#queue.next()?.notice);
    const wait = waitMs < 300_000 ? `${Math.ceil(waitMs / 1000)}s` : shortDuration(waitMs);
    this.#report(`failed: ${cause}. It tries again after ${wait}.`, { holds });
  }

  #isPaused(): boolean {
    return this.#pausedUntil > this.#deps.clock.now();
  }

  /** The next success clears the problem, so the loss is logged too. */
  #giveUp(job: RuleJob, cause: string): void {
    const { store, tracker, runInBackground } = this.#deps;
    store.ruleJobs.remove(job);
    const summary = oneLine(this.#report(`failed: ${cause}.`, { isPast: true }), 500);
    const data = { rule: this.#queue.target.name, error: cause, title: job.notice?.title };
    runInBackground(
      tracker.record(
        { type: 'RuleFailure', summary, data, words: [cause] },
        tracker.session(job.machineId, job.sessionId),
      ),
    );
  }

  #reportDropped(count: number): void {
    if (count === 0) return;
    this.#dropped += count;
    this.#report(
      `cannot keep up, and has dropped its ${this.#dropped} oldest notice(s).`,
      { isPast: true },
      'rule-overflow',
    );
  }

  #storeFailed(error: unknown): void {
    this.#report(`cannot use its queue: ${messageOf(error)}.`, { forMs: 2 * STORE_RETRY_MS }, 'rule-store');
    this.#alarm.setBy(this.#deps.clock.now() + STORE_RETRY_MS);
  }

  #report(what: string, ending: Ending, kind = 'rule'): string {
    const message = `${this.#queue.target.label} ${what}`;
    this.#deps.problems.report(`${kind}:${this.#queue.key}`, message, ending);
    return message;
  }
}
