// Gemini CLI listens on no socket, so it is typed into.

import type { Clock } from '../../lib/clock.ts';
import { HttpError } from '../../lib/errors.ts';
import type { Place } from '../../lib/tmux.ts';
import { pause, waitUntil } from '../../lib/wait.ts';
import type { Steer, SteerTarget } from '../adapter.ts';
import { isReportOf, lettersOf, sendable, typeable } from '../prompt-text.ts';

const EMPTY_BOX = /^[\s│]*[>*] +(Type your message|Press '\w+' for (NORMAL|INSERT) mode)/m;
const INSERT_MODE = /\[INSERT]|Press 'Esc' for NORMAL mode/;
const NORMAL_MODE = /\[NORMAL]|Press 'i' for INSERT mode/;
const LONG_PASTE = '[Pasted Text:';
const ECHO_MS = 10_000;
// An Enter that comes sooner is taken for a part of the paste.
const BEFORE_ENTER_MS = 400;
// Just after a resume is reported, the box goes while the conversation loads, and a paste is dropped.
const LOADING_MS = 1000;
// A look can fall in the middle of a redraw, so one that misses the box proves nothing.
const REDRAW_MS = 500;
const STOP_MS = 3000;
const RESTORE_MS = 800;
const BETWEEN_ESCAPES_MS = 150;
// With vim keys, a second Escape within 500 ms clears the box and stops nothing.
const DOUBLE_ESCAPE_MS = 700;

const hasEmptyBox = async ({ tmux, pane }: Place): Promise<boolean> => EMPTY_BOX.test(await tmux.text(pane));
const drawsEmptyBox = (clock: Clock, place: Place): Promise<boolean> =>
  waitUntil(clock, REDRAW_MS, () => hasEmptyBox(place));

export const steer: Steer = {
  byPane: true,
  isReportOf,
  prepare: (text, isCommand) => (isCommand && text === '/compact' ? '/compress' : sendable(text)),

  async ready(target, { text, isCommand }) {
    checkAtRest(target);
    if (Math.abs(target.clock.now() - target.session().revivedAt) < LOADING_MS)
      throw new HttpError(409, 'The session is still loading.');
    const place = await target.pane();
    if (place.pane.keysBlocked) throw new HttpError(409, place.pane.keysBlocked);
    if (!(await hasEmptyBox(place)))
      throw new HttpError(409, 'The terminal shows a draft or a dialog, not the empty input box.');
    // Without the last space, Enter would complete an @name, or continue after a \.
    return () => submit(target, place, isCommand ? text : `${typeable(text)} `);
  },

  async interrupt({ session, pane, clock }) {
    const place = await pane();
    const hadDraft = session().status.state === 'processing' && !(await drawsEmptyBox(clock, place));
    // With vim keys, the first Escape only leaves insert mode, and A returns to it.
    const wasInserting = session().status.state === 'processing' && INSERT_MODE.test(await boxIn(place));
    if (wasInserting) {
      await place.tmux.press(place.pane, 'Escape');
      await waitUntil(clock, STOP_MS, async () => NORMAL_MODE.test(await boxIn(place)));
      await pause(clock, DOUBLE_ESCAPE_MS);
    }
    if (session().status.state !== 'idle') await place.tmux.press(place.pane, 'Escape');
    const stopped = await waitUntil(clock, STOP_MS, () => session().status.state === 'idle');
    // The prompt comes back into the box, where it would hold up every queued one. Two Escapes clear that.
    const isRestored = async (): Promise<boolean> => shows(await boxIn(place), session().prompt?.text ?? '');
    if (stopped && !hadDraft && (await waitUntil(clock, RESTORE_MS, isRestored))) {
      await place.tmux.press(place.pane, 'Escape');
      await pause(clock, BETWEEN_ESCAPES_MS);
      await place.tmux.press(place.pane, 'Escape');
    }
    if (wasInserting && (await waitUntil(clock, REDRAW_MS, async () => NORMAL_MODE.test(await boxIn(place)))))
      await place.tmux.press(place.pane, 'A');
    return stopped;
  },
};

function checkAtRest({ session }: SteerTarget): void {
  const { state } = session().status;
  if (state === 'waiting') throw new HttpError(409, 'The session is waiting for an answer.');
  if (state !== 'idle') throw new HttpError(409, 'The session is working, and Gemini CLI is typed into only at rest.');
}

async function boxIn({ tmux, pane }: Place): Promise<string> {
  const screen = await tmux.text(pane);
  return screen.slice(screen.lastIndexOf('\n─'));
}

const endOf = (text: string): string => lettersOf(text).slice(-20);

/** Whether the input box holds the end of this text, or the mark that stands for a long paste. */
function shows(box: string, text: string): boolean {
  return !EMPTY_BOX.test(box) && (box.includes(LONG_PASTE) || lettersOf(box).includes(endOf(text)));
}

function showsTwice(box: string, text: string): boolean {
  const count = (words: string): number => lettersOf(words).split(endOf(text)).length;
  return box.split(LONG_PASTE).length > 2 || count(box) > count(text);
}

async function submit(target: SteerTarget, place: Place, text: string): Promise<void> {
  const mismatch = new HttpError(409, "The terminal's input box showed something else, so Enter was not pressed.");
  async function paste(): Promise<boolean> {
    checkAtRest(target);
    await place.tmux.paste((await target.pane()).pane, text);
    return waitUntil(target.clock, ECHO_MS, async () => shows(await boxIn(place), text));
  }
  // On a busy machine a resumed conversation loads late, and drops the paste. But the paste may also be just unread.
  const { promptedAt, revivedAt } = target.session();
  const isEchoed = await paste();
  const pastesAgain = !isEchoed && promptedAt.user < revivedAt && (await drawsEmptyBox(target.clock, place));
  if (!(pastesAgain ? await paste() : isEchoed)) throw mismatch;
  await pause(target.clock, BEFORE_ENTER_MS);
  const now = await target.pane();
  let box = '';
  const isShown = await waitUntil(target.clock, REDRAW_MS, async () => {
    box = await boxIn(now);
    checkAtRest(target);
    return shows(box, text);
  });
  if (!isShown || (pastesAgain && showsTwice(box, text))) throw mismatch;
  await now.tmux.press(now.pane, 'Enter');
}
