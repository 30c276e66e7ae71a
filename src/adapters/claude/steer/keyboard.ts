import { commandLine } from '../../../config/command-line.ts';
import type { Clock } from '../../../lib/clock.ts';
import { HttpError } from '../../../lib/errors.ts';
import { versionAtLeast } from '../../../lib/text.ts';
import type { Key, Place } from '../../../lib/tmux.ts';
import { waitUntil } from '../../../lib/wait.ts';
import type { Message } from '../../../state/action.ts';
import type { SessionState } from '../../../state/working-state.ts';
import type { Steer, SteerTarget } from '../../adapter.ts';
import { isReportOf, sendable } from '../../prompt-text.ts';
import { FIRST_WITH_MODS } from '../attributes.ts';
import { isInInsertMode, readInputBox } from './input-box.ts';
import { clearBox, screenWithBox, submit } from './typing.ts';

// Also keeps two Escapes apart, which together would open the rewind menu.
const STOP_MS = 2000;
const RESTORE_MS = 800;
const MOST_RESTORED_ROWS = 100;

export const steer: Steer = { byPane: true, mod: { advice }, prepare: sendable, isReportOf, ready, interrupt };

function advice({ attributes: { version }, notes }: SessionState): string {
  if (notes.hasMod === false) return 'Its mod has stopped answering. If the session is suspended, continue it with fg.';
  return version && !versionAtLeast(version, FIRST_WITH_MODS)
    ? `Run it in tmux, or update Claude Code to ${FIRST_WITH_MODS} or later for Headspace's mod.`
    : `Headspace's mod reaches any terminal, but is not connected: run "${commandLine('install-hooks')}", and restart the session.`;
}

/** Ready means with an empty input box, and at rest unless the message may join a turn. */
async function ready(target: SteerTarget, message: Message): ReturnType<Steer['ready']> {
  checkOpenTo(target, message);
  const place = await target.pane();
  if (place.pane.keysBlocked) throw new HttpError(409, place.pane.keysBlocked);
  const box = await boxIn(place);
  if (box === undefined) throw new HttpError(409, 'The terminal shows a dialog or a menu, not the input box.');
  if (box !== '') throw new HttpError(409, "There is a draft in the terminal's input box.");
  return () => submit(target, place, message, () => checkOpenTo(target, message));
}

async function interrupt({ session, pane, clock }: SteerTarget): Promise<boolean> {
  const [{ prompt, formerPrompt }, place] = [session(), await pane()];
  const hasStopped = (): boolean => session().status.state === 'idle';
  const screen = await (session().status.state === 'processing'
    ? screenWithBox(clock, place)
    : place.tmux.styledText(place.pane));
  // With vim keys, the first Escape only leaves insert mode, and A returns to it.
  const wasInserting = isInInsertMode(screen);
  if (wasInserting) await pressAndSee(clock, place, 'Escape', isInNormalMode);
  if (!hasStopped()) await place.tmux.press(place.pane, 'Escape');
  const stopped = await waitUntil(clock, STOP_MS, hasStopped);
  if (wasInserting && isInNormalMode(await screenWithBox(clock, place)))
    await pressAndSee(clock, place, 'A', isInInsertMode);
  // After a correction, the prompt that began the turn is the one before the latest.
  const prompts = [prompt, formerPrompt].flatMap((it) => it?.text ?? []);
  if (readInputBox(screen) === '' && prompt) await clearRestored(clock, place, prompts);
  return stopped;
}

/** An early Escape puts the prompt back in the box, where it would hold up every queued one. Ctrl+Y brings it back. */
async function clearRestored(clock: Clock, place: Place, prompts: string[]): Promise<void> {
  async function isRestored(): Promise<boolean> {
    const box = (await boxIn(place)) ?? '';
    return box !== '' && prompts.some((prompt) => isReportOf(prompt, box));
  }
  if (await waitUntil(clock, RESTORE_MS, isRestored)) await clearBox(clock, place, MOST_RESTORED_ROWS);
}

/** Presses once, and resolves to whether the screen showed the effect in time. */
async function pressAndSee(
  clock: Clock,
  { tmux, pane }: Place,
  key: Key,
  isDone: (screen: string) => boolean,
): Promise<boolean> {
  await tmux.press(pane, key);
  return waitUntil(clock, STOP_MS, async () => isDone(await tmux.styledText(pane)));
}

/** A dialog that comes up during a turn ignores keys for a moment, but that is known only of recent versions. */
function checkOpenTo({ session }: SteerTarget, { when }: Message): void {
  const { status, registry, attributes } = session();
  if (status.state === 'waiting') throw new HttpError(409, 'The session is waiting for an answer.');
  if (status.state !== 'idle' || registry?.status === 'busy') {
    if (when === 'next') throw new HttpError(409, 'The session is working.');
    if (attributes.silentApprovals !== false)
      throw new HttpError(409, 'The session is working, and this version of Claude Code is typed into only at rest.');
  }
  if (registry && registry.status !== 'idle' && registry.status !== 'busy')
    throw new HttpError(409, 'A dialog is open in the terminal.');
}

/** With vim keys. A screen without the box shows no mode at all. */
const isInNormalMode = (screen: string): boolean => readInputBox(screen) !== undefined && !isInInsertMode(screen);

const boxIn = async ({ tmux, pane }: Place): Promise<string | undefined> => readInputBox(await tmux.styledText(pane));
