// Everything that we type into Claude Code. With a dialog open Enter approves it, so each step looks first.
import type { Core } from '../core.ts';
import { Refusal } from '../errors.ts';
import type { Session } from '../state/session.ts';
import { isInInsertMode, readInputBox } from './input-box.ts';
import type { Panes, Place } from './panes.ts';
import { isReportOf, piecesOf, shows } from './prompt-text.ts';
import type { Key } from './tmux.ts';
import { comesTrue, pause } from './wait.ts';

const ECHO_MS = 10_000;
// Old versions take an Enter that comes sooner for a part of the paste.
const BEFORE_ENTER_MS = 400;
// Also keeps two Escapes apart, which together would open the rewind menu.
const STOP_MS = 2000;
const RESTORE_MS = 800;
// Ctrl+U takes one line, or one line break.
const MOST_CLEARINGS = 200;

export class Keyboard {
  readonly #core: Core;
  readonly #panes: Panes;

  constructor(core: Core, panes: Panes) {
    this.#core = core;
    this.#panes = panes;
  }

  /** Resolves once the session is seen to be at rest with an empty input box. A Refusal says what is in the way. */
  async checkReady(session: Session): Promise<Place> {
    this.#checkIdle(session);
    const place = await this.#panes.locate(session);
    if (place.pane.keysBlocked) throw new Refusal(409, place.pane.keysBlocked);
    const box = await boxIn(place);
    if (box === undefined) throw new Refusal(409, 'The terminal shows a dialog or a menu, not the input box.');
    if (box !== '') throw new Refusal(409, "There is a draft in the terminal's input box.");
    return place;
  }

  /** Types into a box that was just found ready, and submits the text only if the box then holds it alone. */
  async submit(session: Session, place: Place, text: string, beforeEnter: () => void): Promise<void> {
    const { clock } = this.#core;
    let typed = '';
    const isEchoed = async (): Promise<boolean> => {
      const box = await boxIn(place);
      this.#checkIdle(session);
      return box !== undefined && shows(box, typed);
    };
    const astray = new Refusal(409, "The terminal's input box showed something else, so Enter was not pressed.");
    for (const piece of piecesOf(text)) {
      this.#checkIdle(session);
      await place.tmux.paste(place.pane, piece);
      typed += piece;
      if (!(await comesTrue(clock, ECHO_MS, isEchoed))) throw astray;
    }
    await pause(clock, BEFORE_ENTER_MS);
    const now = await this.#panes.locate(session);
    if (!(await isEchoed())) throw astray;
    beforeEnter();
    await now.tmux.press(now.pane, 'Enter');
  }

  /** Resolves to whether the turn was seen to stop. */
  async interrupt(session: Session, place: Place): Promise<boolean> {
    const hasStopped = (): boolean => this.#latest(session).status.state === 'idle';
    const screen = await place.tmux.styledText(place.pane);
    // With vim keys, the first Escape only leaves insert mode, and A returns to it.
    const wasInserting = isInInsertMode(screen);
    if (wasInserting) await this.#pressAndSee(place, 'Escape', (now) => !isInInsertMode(now));
    if (!hasStopped()) await place.tmux.press(place.pane, 'Escape');
    const stopped = await comesTrue(this.#core.clock, STOP_MS, hasStopped);
    if (wasInserting && (await boxIn(place)) !== undefined) await this.#pressAndSee(place, 'A', isInInsertMode);
    if (readInputBox(screen) === '' && session.prompt) await this.#clearRestored(place, session.prompt.text);
    return stopped;
  }

  /** An early Escape puts the prompt back in the box, where it would hold up every queued one. Ctrl+Y brings it back. */
  async #clearRestored(place: Place, prompt: string): Promise<void> {
    const isRestored = async (): Promise<boolean> => isReportOf(prompt, (await boxIn(place)) ?? '');
    if (!(await comesTrue(this.#core.clock, RESTORE_MS, isRestored))) return;
    for (let presses = 0; presses < MOST_CLEARINGS; presses++) {
      const was = await place.tmux.styledText(place.pane);
      if (!readInputBox(was) || !(await this.#pressAndSee(place, 'C-u', (now) => now !== was))) return;
    }
  }

  /** Presses once, and resolves to whether the screen showed the effect in time. */
  async #pressAndSee({ tmux, pane }: Place, key: Key, isDone: (screen: string) => boolean): Promise<boolean> {
    await tmux.press(pane, key);
    return comesTrue(this.#core.clock, STOP_MS, async () => isDone(await tmux.styledText(pane)));
  }

  #checkIdle(session: Session): void {
    const { status, registry } = this.#latest(session);
    if (status.state === 'waiting') throw new Refusal(409, 'The session is waiting for an answer.');
    if (status.state !== 'idle' || registry?.status === 'busy') throw new Refusal(409, 'The session is working.');
    if (registry && registry.status !== 'idle') throw new Refusal(409, 'A dialog is open in the terminal.');
  }

  #latest(session: Session): Session {
    return this.#core.tracker.session(session.machineId, session.id) ?? session;
  }
}

const boxIn = async ({ tmux, pane }: Place): Promise<string | undefined> => readInputBox(await tmux.styledText(pane));
