import { randomUUID } from 'node:crypto';
import type { Cancel } from '../clock.ts';
import type { Core } from '../core.ts';
import { messageOf, Refusal } from '../errors.ts';
import { maskCredentials } from '../events/sanitize.ts';
import type { QueuedPrompt, Session } from '../state/session.ts';
import { clip } from '../text.ts';
import type { Report } from '../tracker/report.ts';
import { failedPromptDraft } from './action-log.ts';
import type { Keyboard } from './keyboard.ts';
import type { PaneLocks } from './pane-locks.ts';
import type { Place } from './panes.ts';
import { isReportOf, typeable } from './prompt-text.ts';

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
  readonly #core: Core;
  readonly #keyboard: Keyboard;
  readonly #locks: PaneLocks;
  #session: Session;
  #items: Item[];
  #typing: Item | undefined;
  #entered: { item: Item; at: number } | undefined;
  #advancing: Promise<void> | undefined;
  #cancelTimer: Cancel = () => {};
  #stopped = false;

  constructor(core: Core, keyboard: Keyboard, locks: PaneLocks, session: Session) {
    this.#core = core;
    this.#keyboard = keyboard;
    this.#locks = locks;
    this.#session = session;
    this.#items = (session.notes.prompts ?? []).map((prompt) => ({ ...prompt, typed: prompt.text }));
  }

  /** Nothing in it will change unless the user acts. */
  get isSettled(): boolean {
    return !this.#advancing && this.#items.every(({ status }) => status === 'failed');
  }

  async add(given: string): Promise<string> {
    const typed = typeable(given);
    if (this.#items.filter(isPending).length >= MOST_PROMPTS)
      throw new Refusal(409, `This session has ${MOST_PROMPTS} prompts queued already.`);
    const text = clip(maskCredentials(typed), SHOWN_LENGTH);
    const item: Item = { id: randomUUID(), text, typed, status: 'queued', detail: null, at: this.#core.clock.now() };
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
    if (!item) throw new Refusal(409, 'This prompt is no longer queued.');
    if (item === this.#typing || item.status === 'sent' || item.status === 'delivered')
      throw new Refusal(409, 'This prompt has been typed already.');
    await this.#publish(this.#items.filter((other) => other !== item));
  }

  /** Hears each change of the session. Only Claude Code's own report of a prompt marks it delivered. */
  follow(session: Session, report: Report | null): void {
    const moved = session.status !== this.#session.status;
    this.#session = session;
    const { item, at = 0 } = this.#entered ?? {};
    const facts = report?.trusted && report.observation.at >= at - SKEW_MS ? report.observation.facts : [];
    if (item && facts.some((fact) => fact.kind === 'turn-started' && fact.text && isReportOf(fact.text, item.typed))) {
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
      if (!this.isSettled) this.#cancelTimer = this.#core.clock.after(RETRY_MS, () => this.#advance());
    });
    this.#core.unattended(this.#advancing);
  }

  async #step(): Promise<void> {
    const now = this.#core.clock.now();
    const kept = this.#items.filter(({ status, at }) => status !== 'delivered' || now - at < DELIVERED_SHOWN_MS);
    if (kept.length < this.#items.length) await this.#publish(kept);
    const next = this.#items.find(isPending);
    // A reload ends the session for a moment.
    if (!next || this.#locks.isBusy(this.#session)) return;
    if (this.#session.status.state === 'ended') {
      for (const item of this.#items.filter(isPending)) this.#fail(item, 'The session ended first.');
    } else if (next.status === 'queued') await this.#type(next);
    else if (now - next.at > REPORT_MS) this.#fail(next, 'It was typed, but Claude Code did not report it.');
  }

  async #type(item: Item): Promise<void> {
    const session = this.#session;
    let place: Place;
    try {
      place = await this.#keyboard.checkReady(session);
    } catch (error) {
      return this.#mark(item, 'queued', messageOf(error));
    }
    if (this.#stopped || !this.#items.includes(item) || this.#locks.isBusy(session)) return;
    this.#typing = item;
    const beforeEnter = (): void => {
      this.#entered = { item, at: this.#core.clock.now() };
      this.#mark(item, 'sent');
    };
    await this.#locks
      .exclusively(session, 'typing a prompt', () => this.#keyboard.submit(session, place, item.typed, beforeEnter))
      .catch((error) => this.#fail(item, `Typing stopped. ${messageOf(error)}`));
    this.#typing = undefined;
  }

  #fail(item: Item, why: string): void {
    this.#mark(item, 'failed', why);
    this.#core.unattended(this.#core.tracker.record(failedPromptDraft(item), this.#session));
  }

  #mark(item: Item, status: Item['status'], detail: string | null = null): void {
    if (item.status === status && item.detail === detail) return;
    Object.assign(item, { status, detail, at: this.#core.clock.now() });
    this.#core.unattended(this.#publish(this.#items));
  }

  #publish(items: Item[]): Promise<unknown> {
    this.#items = items;
    const prompts = items.map(({ typed: _typed, ...shown }) => shown);
    return this.#core.tracker.tell(this.#session, { kind: 'noted', notes: { prompts } });
  }
}
