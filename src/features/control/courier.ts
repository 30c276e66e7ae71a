import { randomUUID } from 'node:crypto';
import type { Steer, SteerTarget } from '../../adapters/adapter.ts';
import type { Services } from '../../adapters/adapters.ts';
import { HttpError, messageOf } from '../../lib/errors.ts';
import { maskCredentials } from '../../lib/sanitize.ts';
import { oneLine } from '../../lib/text.ts';
import { waitUntil } from '../../lib/wait.ts';
import { hasNoTerminal, type Message } from '../../state/action.ts';
import { isAtWork, lastOutcome } from '../../state/activity.ts';
import type { QueuedPrompt } from '../../state/notes.ts';
import { isLive } from '../../state/session.ts';
import type { SessionState } from '../../state/working-state.ts';
import type { Mods, Result } from './mods.ts';
import type { PaneLocks } from './pane-locks.ts';

type Deps = Pick<Services, 'clock' | 'adapters'>;

/** `failed` did not arrive, and `unknown` may have. `for-keyboard` did not either, but can be typed. */
export interface Delivery {
  status: 'delivered' | 'failed' | 'unknown' | 'for-keyboard';
  detail?: string;
}

/** Nothing else may be sent before `handedOver`. */
type Send = () => { handedOver: Promise<unknown>; delivery: Promise<Delivery>; byMod?: boolean };

export const MAYBE_ARRIVED = 'It was sent, but never confirmed. Look at the conversation before you send it again.';

export const MENU_IS_OPEN = 'A dialog is open in the terminal.';

export const hasMenuOpen = ({ registry }: SessionState): boolean => registry?.status === 'panel';

const REPORT_MS = 20_000;
const LONGEST_STEP_MS = 3_600_000;
const LOOK_EVERY_MS = 1000;
const STOP_MS = 2000;

/** Reaches one session by the best way that it has: its mod, or else its adapter's own. */
export class Courier {
  readonly #deps: Deps;
  readonly #target: SteerTarget;
  readonly #steer: Steer;
  readonly #mods: Mods;
  readonly #locks: PaneLocks;

  constructor(deps: Deps, target: SteerTarget, mods: Mods, locks: PaneLocks) {
    this.#deps = deps;
    this.#target = target;
    this.#steer = deps.adapters.need(target.session(), 'steer');
    this.#mods = mods;
    this.#locks = locks;
  }

  isBusy(): boolean {
    return this.#locks.isBusy(this.#target.session());
  }

  /** Rejects with the HttpError that says why nothing can reach the session, and what to do about it. */
  async check(): Promise<void> {
    const session = this.#target.session();
    if (session.notes.hasMod || !this.#steer.byPane) return;
    await this.#target.pane().catch((error) => {
      const advice = error instanceof HttpError && this.#steer.mod?.advice(session);
      throw advice ? new HttpError(409, `${error.message} ${advice}`) : error;
    });
  }

  /** Resolves once a message can be sent. An HttpError says what is in the way. */
  async ready(item: QueuedPrompt, message: Message): Promise<Send> {
    const session = this.#target.session();
    if (item.refusedByMod || !session.notes.hasMod) {
      await this.check();
      const type = await this.#steer.ready(this.#target, message);
      return () => this.#type(item, type, message);
    }
    if (!this.#mods.has(session)) throw new HttpError(409, "The session's mod has yet to connect again.");
    // The CLI would queue it too, but there it could not be withdrawn, and Esc would drop it.
    if (message.when === 'next') {
      if (session.status.state === 'waiting') throw new HttpError(409, 'The session is waiting for an answer.');
      if (isAtWork(session)) throw new HttpError(409, 'The session is working.');
      if (hasMenuOpen(session)) throw new HttpError(409, MENU_IS_OPEN);
    }
    const { text, when, isCommand } = message;
    return () => {
      const result = this.#mods.give(session, { id: item.id, kind: isCommand ? 'command' : 'prompt', text, when });
      return { handedOver: Promise.resolve(), delivery: result.then((it) => this.#deliveryOf(it)), byMod: true };
    };
  }

  /** Whether a prompt that is sent now would go by the keyboard, into a turn that is running. */
  typesIntoTurn({ refusedByMod }: QueuedPrompt, { isCommand }: Message): boolean {
    const session = this.#target.session();
    return this.#steer.byPane && (refusedByMod || !session.notes.hasMod) && !isCommand && isAtWork(session);
  }

  /** What became of a message that an earlier server sent. */
  async askAbout({ id }: QueuedPrompt): Promise<Delivery> {
    return this.#deliveryOf(await this.#mods.resultOf(id));
  }

  /** Resolves to whether the turn was seen to stop. */
  interrupt(): Promise<boolean> {
    const { session, clock } = this.#target;
    return this.#locks.exclusively(session(), 'interrupting', async () => {
      if (!session().notes.hasMod) return this.#steer.interrupt(this.#target);
      const { status, detail } = await this.#mods.give(session(), { id: randomUUID(), kind: 'interrupt' });
      if (status === 'done' || status === 'lost') return waitUntil(clock, STOP_MS, () => !isAtWork(session()));
      if (status === 'refused' && (await this.#hasKeyboard())) return this.#steer.interrupt(this.#target);
      throw new HttpError(409, shown(detail));
    });
  }

  async #deliveryOf({ status, detail }: Result): Promise<Delivery> {
    if (status === 'done') return { status: 'delivered' };
    if (status === 'lost') return { status: 'unknown' };
    if (status === 'refused' && (await this.#hasKeyboard())) return { status: 'for-keyboard' };
    return { status: 'failed', detail: isLive(this.#target.session()) ? shown(detail) : 'The session ended first.' };
  }

  async #hasKeyboard(): Promise<boolean> {
    return !hasNoTerminal(this.#target.session()) && this.#target.pane().then(Boolean, () => false);
  }

  #type(item: QueuedPrompt, type: () => Promise<void>, { isCommand }: Message): ReturnType<Send> {
    const { session, clock } = this.#target;
    const typed = this.#locks.exclusively(session(), 'typing a prompt', type);
    const confirm = async (): Promise<Delivery> => {
      // No hook reports a command. A prompt's report settles it in its queue.
      if (isCommand) return { status: 'delivered' };
      // In a turn, the CLI holds it until the running tool has ended.
      await waitUntil(clock, LONGEST_STEP_MS, () => item.status !== 'sent' || !isAtWork(session()), LOOK_EVERY_MS);
      const outcome = lastOutcome(session());
      const isDropped = this.#steer.dropsAtInterrupt && outcome?.kind === 'interrupted' && outcome.at >= item.at;
      await waitUntil(clock, isDropped ? STOP_MS : REPORT_MS, () => item.status !== 'sent', LOOK_EVERY_MS);
      if (isDropped) return { status: 'unknown', detail: 'The turn was interrupted before this was read.' };
      return {
        status: 'unknown',
        detail: `It was ${this.#steer.byPane ? 'typed' : 'sent'}, but ${this.#deps.adapters.of(session()).label} did not report it.`,
      };
    };
    return {
      handedOver: Promise.allSettled([typed]),
      // What was typed may still be in the box, where the user can send it.
      delivery: typed.then(confirm, (error) => ({
        status: 'unknown',
        detail: `${this.#steer.byPane ? 'Typing' : 'Sending'} stopped. ${messageOf(error)}`,
      })),
    };
  }
}

function shown(detail = 'The session turned it down'): string {
  const line = oneLine(maskCredentials(detail), 400);
  return `${line.charAt(0).toUpperCase()}${line.slice(1)}`.replace(/\.?$/, '.');
}
