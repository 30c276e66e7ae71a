// Puts text into Claude Code's input box, or takes it out, and checks each step on the screen.
import type { Clock } from '../../../lib/clock.ts';
import { HttpError } from '../../../lib/errors.ts';
import type { Place } from '../../../lib/tmux.ts';
import { pause, waitUntil } from '../../../lib/wait.ts';
import type { Message } from '../../../state/action.ts';
import type { SteerTarget } from '../../adapter.ts';
import { lettersOf, typeable } from '../../prompt-text.ts';
import { isScrolled, readInputBox, rowsInBox } from './input-box.ts';
import { mostRows, piecesOf, shows } from './prompt-text.ts';

const ECHO_MS = 10_000;
// Old versions take an Enter that comes sooner for a part of the paste.
const BEFORE_ENTER_MS = 400;
// On a busy machine a paste can replace the one just before it. The text is then typed anew, with longer gaps.
const GAPS_MS = [0, 500, 2000];
const KEY_MS = 500;
const MOST_MISSES = 10;
const REDRAW_MS = 1000;

/** Old versions erase the box each time that they draw it, so a screen without one is captured again for a while. */
export async function screenWithBox(clock: Clock, { tmux, pane }: Place, rows = 0): Promise<string> {
  let screen = '';
  await waitUntil(clock, REDRAW_MS, async () => {
    screen = await tmux.styledText(pane, rows);
    return rowsInBox(screen) !== undefined;
  });
  return screen;
}

/** Types into an empty box, and submits the text only if the box then holds it alone. `checkOpen` throws to stop it. */
export async function submit(
  target: SteerTarget,
  place: Place,
  message: Message,
  checkOpen: () => void,
): Promise<void> {
  const { clock } = target;
  const pieces = piecesOf(message.isCommand ? message.text : typeable(message.text));
  const rows = mostRows(pieces.join(''));
  const mismatch = new HttpError(409, "The terminal's input box showed something else, so Enter was not pressed.");

  async function boxNow(): Promise<(typed: string[]) => boolean> {
    const screen = await screenWithBox(clock, place, rows);
    checkOpen();
    // A command's name is followed by a hint at its arguments.
    const box = readInputBox(screen, { withoutHint: message.isCommand });
    return (typed) => box !== undefined && shows(box, typed.join(''), isScrolled(screen));
  }

  /** False if a paste has replaced the one before it. */
  async function typeAll(gapMs: number): Promise<boolean> {
    for (const [index, piece] of pieces.entries()) {
      const before = pieces.slice(0, index);
      const [wanted, replaced] = [
        [...before, piece],
        [...before.slice(0, -1), piece],
      ];
      if (gapMs > 0) await pause(clock, gapMs);
      checkOpen();
      await place.tmux.paste(place.pane, piece);
      await waitUntil(clock, ECHO_MS, async () => {
        const holds = await boxNow();
        return holds(wanted) || (holds(replaced) && !holds(before));
      });
      const holds = await boxNow();
      if (holds(wanted)) continue;
      if (holds(replaced)) return false;
      throw mismatch;
    }
    return true;
  }

  for (const gapMs of GAPS_MS) {
    if (await typeAll(gapMs)) {
      await pause(clock, BEFORE_ENTER_MS + gapMs);
      const now = await target.pane();
      if (!(await boxNow())(pieces)) throw mismatch;
      return now.tmux.press(now.pane, 'Enter');
    }
    if (!(await clearBox(clock, place, rows))) throw mismatch;
  }
  throw new HttpError(409, 'Claude Code was too busy to take the text in.');
}

/** Ctrl+U takes one row or one line break; old versions need Backspace for the break. It stops if the user types. Resolves to whether the box is empty. */
export async function clearBox(clock: Clock, place: Place, rows: number): Promise<boolean> {
  const look = async (): Promise<{ text: string | undefined; isWhole: boolean }> => {
    const screen = await screenWithBox(clock, place, rows);
    return { text: rowsInBox(screen)?.join('\n'), isWhole: !isScrolled(screen) };
  };
  let was = await look();
  for (let changes = 0, misses = 0; changes <= 2 * rows && misses < MOST_MISSES; ) {
    if (!was.text?.trim()) return was.text !== undefined;
    await place.tmux.press(place.pane, misses === 0 ? 'C-u' : 'BSpace');
    const hasChanged = await waitUntil(clock, KEY_MS, async () => (await look()).text !== was.text);
    const now = await look();
    if (was.isWhole && !lettersOf(was.text).includes(lettersOf(now.text ?? ''))) return false;
    [was, changes, misses] = hasChanged ? [now, changes + 1, 0] : [now, changes, misses + 1];
  }
  return false;
}
