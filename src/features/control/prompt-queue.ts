import { randomUUID } from 'node:crypto';
import type { Steer, SteerTarget } from '../../adapters/adapter.ts';
import type { Services } from '../../adapters/adapters.ts';
import type { Cancel } from '../../lib/clock.ts';
import { HttpError, messageOf } from '../../lib/errors.ts';
import { maskCredentials } from '../../lib/sanitize.ts';
import { clip } from '../../lib/text.ts';
import type { SessionEvent } from '../../state/event.ts';
import { factIn } from '../../state/facts.ts';
import type { QueuedPrompt, SessionState } from '../../state/working-state.ts';
import { failedPromptLine } from './action-log.ts';
import type { PaneLocks } from './pane-locks.ts';

type Deps = Pick<Services, 'clock' | 'tracker' | 'runInBackground' | 'adapters'>;

interface Item extends QueuedPrompt {
  /** What is typed, which only this process knows. `text` is for show: masked and clipped. */
  typed: string;
}

const MOST_PROMPTS = 20;
const SHOWN_LENGTH = 1000;
const RETRY_MS = 1000;
const REPORT_MS = 20_000;
const DELIVERED_SHOWN_MS = 60_000;
// A file's time, which is a hook's, can trail the clock by a tick.
const SKEW_MS = 50;

const isPending = ({ status }: QueuedPrompt): boolean => status === 'queued' || status === 'sent';

/** One session's prompts, typed one at a time whenever it is at rest. */
export class PromptQueue {
  readonly #deps: Deps;
  readonly #steer: Steer;
  readonly #target: SteerTarget;
  readonly #locks: PaneLocks;
  #session: SessionState;
  #items: Item[];
  #typing: Item | undefined;
  #entered: { item: Item; at: number } | undefined;
  #advancing: Promise<void> | undefined;
  #cancelTimer: Cancel = () => {};
  #stopped = false;

  constructor(deps: Deps, target: SteerTarget, locks: PaneLocks) {
    const session = target.session();
    this.#deps = deps;
    this.#steer = deps.adapters.need(session, 'steer');
    this.#target = target;
    this.#locks = locks;
    this.#session = session;
    this.#items = (session.notes.prompts ?? []).map((prompt) => ({ ...prompt, typed: prompt.text }));
  }

  /** Nothing in it will change unless the user acts. */
  get isSettled(): boolean {
    return !this.#advancing && this.#items.every(({ status }) => status === 'failed');
  }

  async add(given: string): Promise<string> {
    const typed = this.#steer.prepare(given);
    if (this.#items.filter(isPending).length >= MOST_PROMPTS)
      throw new HttpError(409, `This session has ${MOST_PROMPTS} prompts queued already.`);
    const text = clip(maskCredentials(typed), SHOWN_LENGTH);
    const item: Item = { id: randomUUID(), text, typed, status: 'queued', detail: null, at: this.#deps.clock.now() };
    const spare = this.#items.length >= MOST_PROMPTS ? this.#items.find((other) => !isPending(other)) : undefined;
    const published = this.#publish([...this.#items.filter((other) => other !== spare), item]);
    await published.catch((error) => {
      this.#items = this.#items.filter((other) => other !== item);
      throw error;
    });
    this.#advance();
    return item.id;
  }

  async cancel(id: string): Promise<void> {
    const item = this.#items.find((other) => other.id === id);
    if (!item) throw new HttpError(409, 'This prompt is no longer queued.');
    if (item === this.#typing || item.status === 'sent' || item.status === 'delivered')
      throw new HttpError(409, 'This prompt has been typed already.');
    await this.#publish(this.#items.filter((other) => other !== item));
  }

  /** Called at each change of the session. Only the CLI's own report of a prompt marks it delivered. */
  follow(session: SessionState, event: SessionEvent): void {
    const moved = session.status !== this.#session.status;
    this.#session = session;
    const { item, at = 0 } = this.#entered ?? {};
    const reported = event.trusted && event.at >= at - SKEW_MS && factIn(event, 'turn-started')?.text;
    if (item && reported && this.#steer.isReportOf(reported, item.typed)) {
      this.#entered = undefined;
      this.#mark(item, 'delivered');
      this.#advance();
    } else if (moved) this.#advance();
  }

  /** What a former server left undone is not typed now: the session may have moved on long ago. */
  abandon(): void {
    for (const item of this.#items.filter(isPending)) this.#fail(item, 'Headspace stopped before it was delivered.');
    this.#advance();
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await this.#advancing;
    this.#cancelTimer();
  }

  #advance(): void {
    if (this.#advancing || this.#stopped) return;
    this.#cancelTimer();
    this.#advancing = this.#step().finally(() => {
      this.#advancing = undefined;
      if (!this.isSettled) this.#cancelTimer = this.#deps.clock.after(RETRY_MS, () => this.#advance());
    });
    this.#deps.runInBackground(this.#advancing);
  }

  async #step(): Promise<void> {
    const now = this.#deps.clock.now();
    const kept = this.#items.filter(({ status, at }) => status !== 'delivered' || now - at < DELIVERED_SHOWN_MS);
    if (kept.length < this.#items.length) await this.#publish(kept);
    const next = this.#items.find(isPending);
    // A reload ends the session for a moment.
    if (!next || this.#locks.isBusy(this.#session)) return;
    if (this.#session.status.state === 'ended') {
      for (const item of this.#items.filter(isPending)) this.#fail(item, 'The session ended first.');
    } else if (next.status === 'queued') await this.#type(next);
    else if (now - next.at > REPORT_MS)
      this.#fail(next, `It was typed, but ${this.#deps.adapters.of(this.#session).label} did not report it.`);
  }

  async #type(item: Item): Promise<void> {
    const session = this.#session;
    let send: Awaited<ReturnType<Steer['ready']>>;
    try {
      send = await this.#steer.ready(this.#target);
    } catch (error) {
      return this.#mark(item, 'queued', messageOf(error));
    }
    if (this.#stopped || !this.#items.includes(item) || this.#locks.isBusy(session)) return;
    this.#typing = item;
    const beforeEnter = (): void => {
      this.#entered = { item, at: this.#deps.clock.now() };
      this.#mark(item, 'sent');
    };
    await this.#locks
      .exclusively(session, 'typing a prompt', () => send(item.typed, beforeEnter))
      .catch((error) => this.#fail(item, `Typing stopped. ${messageOf(error)}`));
    this.#typing = undefined;
  }

  #fail(item: Item, why: string): void {
    this.#mark(item, 'failed', why);
    this.#deps.runInBackground(this.#deps.tracker.record(failedPromptLine(item), this.#session));
  }

  #mark(item: Item, status: Item['status'], detail: string | null = null): void {
    if (item.status === status && item.detail === detail) return;
    Object.assign(item, { status, detail, at: this.#deps.clock.now() });
    this.#deps.runInBackground(this.#publish(this.#items));
  }

  #publish(items: Item[]): Promise<unknown> {
    this.#items = items;
    const prompts = items.map(({ typed: _typed, ...shown }) => shown);
    return this.#deps.tracker.applyFacts(this.#session, { kind: 'noted', notes: { prompts } });
  }
}
