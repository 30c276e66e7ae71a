import { randomUUID } from 'node:crypto';
import type { Services } from '../../adapters/adapters.ts';
import { type Cancel, FILE_TIME_LAG_MS } from '../../lib/clock.ts';
import { HttpError, messageOf } from '../../lib/errors.ts';
import { maskCredentials } from '../../lib/sanitize.ts';
import { clip } from '../../lib/text.ts';
import { waitUntil } from '../../lib/wait.ts';
import type { Message } from '../../state/action.ts';
import { hasReadSince } from '../../state/activity.ts';
import { isStarting } from '../../state/board.ts';
import type { SessionEvent } from '../../state/event.ts';
import { factIn } from '../../state/facts.ts';
import type { QueuedPrompt } from '../../state/notes.ts';
import { isLive } from '../../state/session.ts';
import type { SessionState } from '../../state/working-state.ts';
import { failedPromptLine } from './action-log.ts';
import { type Courier, type Delivery, hasMenuOpen, MAYBE_ARRIVED, MENU_IS_OPEN } from './courier.ts';

type Deps = Pick<Services, 'clock' | 'tracker' | 'runInBackground' | 'adapters'>;

const MOST_PROMPTS = 20;
const SHOWN_LENGTH = 1000;
const RETRY_MS = 1000;
const REPORT_MS = 2000;
const DELIVERED_SHOWN_MS = 60_000;

const isPending = ({ status }: QueuedPrompt): boolean => status === 'queued' || status === 'sent';

/** One session's prompts and commands. Each is stored as sent before it is, so none can go twice. */
export class PromptQueue {
  readonly #deps: Deps;
  readonly #courier: Courier;
  #session: SessionState;
  #items: QueuedPrompt[];
  /** Those whose outcome is awaited from the mod, and whether the CLI has reported each meanwhile. */
  readonly #withMod = new Map<QueuedPrompt, boolean>();
  #advancing: Promise<void> | undefined;
  #cancelTimer: Cancel = () => {};
  #stopped = false;

  constructor(deps: Deps, session: SessionState, courier: Courier) {
    this.#deps = deps;
    this.#courier = courier;
    this.#session = session;
    this.#items = (session.notes.prompts ?? []).map((prompt) => ({ ...prompt }));
  }

  /** Nothing in it will change unless the user acts. */
  get #isSettled(): boolean {
    return !this.#advancing && this.#items.every(({ status }) => status === 'failed');
  }

  get isOver(): boolean {
    return !isLive(this.#session) && this.#isSettled;
  }

  /** With `replacedId`, it takes the place of a prompt that failed. */
  async add(message: Message, replacedId?: string): Promise<string> {
    const replaced = this.#items.find(({ id }) => id === replacedId);
    const others = this.#items.filter((other) => other !== replaced);
    const spare = others.length >= MOST_PROMPTS && others.find(({ status }) => status === 'delivered');
    if (spare === undefined)
      throw new HttpError(
        409,
        `This session has ${MOST_PROMPTS} prompts queued or failed already. Discard some first.`,
      );
    const text = clip(maskCredentials(message.text), SHOWN_LENGTH);
    const item: QueuedPrompt = {
      id: randomUUID(),
      text,
      message,
      status: 'queued',
      detail: null,
      at: this.#deps.clock.now(),
    };
    await this.#publish([...others.filter((other) => other !== spare), item]).catch((error) => {
      this.#items = [...this.#items.filter((other) => other !== item), ...(replaced ? [replaced] : [])];
      throw error;
    });
    this.#advance();
    return item.id;
  }

  resend(id: string): Promise<string> {
    const item = this.#items.find((other) => other.id === id && other.status === 'failed');
    if (!item) throw new HttpError(409, 'This prompt has not failed, or has been sent again already.');
    if (!item.message) throw new HttpError(409, "This prompt's whole text was not kept. Write it again.");
    return this.add(item.message, id);
  }

  async cancel(id: string): Promise<void> {
    const item = this.#items.find((other) => other.id === id);
    if (!item) throw new HttpError(409, 'This prompt is no longer queued.');
    if (item.status === 'sent' || item.status === 'delivered')
      throw new HttpError(409, 'This prompt has been sent already.');
    await this.#publish(this.#items.filter((other) => other !== item));
  }

  /** Called at each change of the session. The CLI's own report of a prompt settles it, even one that was given up on. */
  follow(session: SessionState, event: SessionEvent): void {
    const moved = session.status !== this.#session.status;
    this.#session = session;
    const reported = event.trusted && factIn(event, 'turn-started')?.text;
    const matches = reported ? this.#items.filter((other) => this.#isReportOf(other, reported, event.at)) : [];
    const item = matches.find((other) => other.status === 'sent' && !this.#withMod.get(other)) ?? matches[0];
    // A hook may yet block a prompt that has been reported, and the mod will tell.
    if (item && this.#withMod.has(item)) this.#withMod.set(item, true);
    else if (item) this.#mark(item, 'delivered');
    if (item || moved) this.#advance();
  }

  /** Takes up what an earlier server left. */
  resume(): void {
    const { prompt } = this.#session;
    for (const item of this.#items.filter(isPending)) {
      if (!item.message) this.#fail(item, 'Headspace stopped before it was delivered.');
      else if (prompt && this.#isReportOf(item, prompt.text, prompt.at)) this.#mark(item, 'delivered');
      // The mod would say again that it has refused it, but it has been typed since.
      else if (item.status === 'sent' && item.refusedByMod) this.#fail(item, MAYBE_ARRIVED);
      else if (item.status === 'sent') this.#track(item, this.#courier.askAbout(item));
    }
    this.#advance();
  }

  /** Gives what has failed to the session that has taken this one's card, where the user will see it. */
  async passOnTo(successor: PromptQueue): Promise<void> {
    const failed = this.#items.filter(({ status }) => status === 'failed');
    if (failed.length === 0) return;
    const moved = failed.map((item) => ({ ...item, sentAt: undefined }));
    await Promise.all([
      successor.#publish([...moved, ...successor.#items]),
      this.#publish(this.#items.filter((item) => !failed.includes(item))),
    ]);
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await this.#advancing;
    this.#cancelTimer();
  }

  #isReportOf({ status, sentAt, message }: QueuedPrompt, reported: string, at: number): boolean {
    if (status === 'delivered' || !message || sentAt === undefined || at < sentAt - FILE_TIME_LAG_MS) return false;
    return this.#deps.adapters.need(this.#session, 'steer').isReportOf(reported, message.text);
  }

  #advance(): void {
    if (this.#advancing || this.#stopped) return;
    this.#cancelTimer();
    this.#advancing = this.#step().finally(() => {
      this.#advancing = undefined;
      if (!this.#isSettled) this.#cancelTimer = this.#deps.clock.after(RETRY_MS, () => this.#advance());
    });
    this.#deps.runInBackground(this.#advancing);
  }

  async #step(): Promise<void> {
    const now = this.#deps.clock.now();
    for (const item of this.#items) if (item.status === 'delivered' && item.isUnread) this.#checkRead(item);
    const kept = this.#items.filter(
      ({ status, at, isUnread }) => status !== 'delivered' || isUnread || now - at < DELIVERED_SHOWN_MS,
    );
    if (kept.length < this.#items.length) await this.#publish(kept);
    // A reload ends the session for a moment, and a resume's prompt waits for it to come back.
    if (this.#courier.isBusy() || (isStarting(this.#session) && !isLive(this.#session))) return;
    const queued = this.#items.filter(({ status }) => status === 'queued');
    if (!isLive(this.#session)) return queued.forEach((item) => void this.#fail(item, 'The session ended first.'));
    const isInFlight = this.#items.some(({ status }) => status === 'sent');
    const next = queued.find(({ message }) => message?.when === 'now') ?? (isInFlight ? undefined : queued[0]);
    if (next?.message) await this.#send(next, next.message);
    // A command that opens a menu is not done until that is closed.
    else if (queued[0]) this.#mark(queued[0], 'queued', hasMenuOpen(this.#session) ? MENU_IS_OPEN : null);
  }

  /** The CLI reports what is typed into a turn at once, but holds it for the next step, and loses it if it ends first. */
  #checkRead(item: QueuedPrompt): void {
    const { sentAt = item.at } = item;
    if (hasReadSince(this.#session, sentAt)) {
      Object.assign(item, { isUnread: undefined, message: undefined });
      this.#deps.runInBackground(this.#publish(this.#items));
    } else if (!isLive(this.#session) || this.#session.revivedAt > sentAt) {
      // It keeps `sentAt`, so that a line of the transcript that comes late still settles it.
      item.isUnread = undefined;
      this.#fail(item, 'The session ended before this was read.');
    }
  }

  async #send(item: QueuedPrompt, message: Message): Promise<void> {
    let send: Awaited<ReturnType<Courier['ready']>>;
    try {
      send = await this.#courier.ready(item, message);
    } catch (error) {
      return this.#mark(item, 'queued', messageOf(error));
    }
    if (this.#stopped || !this.#items.includes(item) || this.#courier.isBusy()) return;
    const at = this.#deps.clock.now();
    const isUnread = this.#courier.typesIntoTurn(item, message) || undefined;
    Object.assign(item, { status: 'sent', detail: null, at, sentAt: at, isUnread });
    await this.#publish(this.#items).catch((error) => {
      Object.assign(item, { status: 'queued', sentAt: undefined });
      throw error;
    });
    const { handedOver, delivery, byMod } = send();
    this.#track(item, byMod && !message.isCommand ? this.#withReport(item, delivery) : delivery);
    await handedOver;
  }

  /** Until its turn is reported the session still looks idle, so a prompt stays `sent` for that moment. */
  async #withReport(item: QueuedPrompt, delivery: Promise<Delivery>): Promise<Delivery> {
    this.#withMod.set(item, false);
    const result = await delivery;
    if (result.status === 'delivered')
      await waitUntil(this.#deps.clock, REPORT_MS, () => this.#withMod.get(item) === true);
    const isReported = this.#withMod.get(item);
    this.#withMod.delete(item);
    return isReported && result.status !== 'failed' ? { status: 'delivered' } : result;
  }

  #track(item: QueuedPrompt, delivery: Promise<Delivery>): void {
    const settled = delivery.then((result) => {
      if (item.status !== 'sent' || this.#stopped) return;
      const { status, detail = MAYBE_ARRIVED } = result;
      if (status !== 'unknown') item.sentAt = undefined;
      item.refusedByMod = status === 'for-keyboard';
      if (status === 'delivered') this.#mark(item, 'delivered');
      else if (status === 'for-keyboard') this.#mark(item, 'queued');
      else this.#fail(item, detail);
      this.#advance();
    });
    this.#deps.runInBackground(settled);
  }

  #fail(item: QueuedPrompt, why: string): void {
    this.#mark(item, 'failed', why);
    this.#deps.runInBackground(this.#deps.tracker.record(failedPromptLine(item), this.#session));
  }

  #mark(item: QueuedPrompt, status: QueuedPrompt['status'], detail: string | null = null): void {
    if (item.status === status && item.detail === detail) return;
    Object.assign(item, { status, detail, at: this.#deps.clock.now() });
    if (status === 'delivered' && !item.isUnread) item.message = undefined;
    this.#deps.runInBackground(this.#publish(this.#items));
  }

  #publish(items: QueuedPrompt[]): Promise<unknown> {
    this.#items = items;
    const prompts = items.map((item) => ({ ...item }));
    return this.#deps.tracker.applyFacts(this.#session, { kind: 'noted', notes: { prompts } });
  }
}
