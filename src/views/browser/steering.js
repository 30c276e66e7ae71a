// A card's actions on its terminal, and the dialogs that three of them open.
import { on, one, setText } from './dom.js';
import { act, hasKey } from './key.js';
import { shortcut } from './keyboard.js';
import { toast } from './toast.js';

const promptField = /** @type {HTMLTextAreaElement | null} */ (one('#prompt-dialog textarea'));
/** @type {Map<string, string>} What was typed and not sent, by the session that it is for. */
const drafts = new Map();

/** @type {Record<string, (dialog: HTMLDialogElement, path: string) => Promise<void>>} */
const SUBMITS = {
  async 'prompt-dialog'(dialog, path) {
    await act(path, { text: promptField?.value });
    drafts.delete(path);
    dialog.close();
  },
  async 'reload-dialog'(dialog, path) {
    const { confirmed } = await act(path);
    dialog.close();
    toast(confirmed ? 'Reloaded' : 'Claude Code is starting again. If its card does not come back, look at the pane.');
  },
  async 'peek-dialog'(dialog, path) {
    const { text } = await act(path);
    const screen = one('pre', dialog);
    setText(screen, String(text));
    screen?.scrollTo(0, screen.scrollHeight);
  },
};

/** @param {HTMLDialogElement} dialog */
async function submit(dialog) {
  if (dialog.ariaBusy) return;
  dialog.ariaBusy = 'true';
  setText(one('[role=alert]', dialog), '');
  await SUBMITS[dialog.id]?.(dialog, dialog.dataset.path ?? '').catch(({ message }) => {
    if (dialog.open) setText(one('[role=alert]', dialog), message);
    else toast(message);
  });
  dialog.ariaBusy = null;
}

/**
 * The dialog keeps the session that it was opened for, whatever then happens to the card.
 * @param {HTMLDialogElement} dialog
 * @param {HTMLElement} button
 */
function open(dialog, button) {
  const { path = '', action } = button.dataset;
  if (dialog.ariaBusy) return toast('The last one is still under way.');
  dialog.dataset.path = path;
  setText(one('[data-about]', dialog), button.parentElement?.dataset.about ?? '');
  for (const stale of ['[role=alert]', 'pre']) setText(one(stale, dialog), '');
  if (promptField && action === 'prompt') promptField.value = drafts.get(path) ?? '';
  dialog.showModal();
  if (action === 'peek') submit(dialog);
}

on('click', 'button[data-action]', async (button) => {
  const { action, path = '', why } = button.dataset;
  const dialog = one(`#${action}-dialog`);
  if (why) return toast(why);
  if (!hasKey()) return one('#unlock')?.showPopover();
  if (dialog instanceof HTMLDialogElement) return open(dialog, button);
  try {
    const { detail, confirmed } = await act(path);
    if (confirmed === false) toast('Escape was pressed, but the turn has not been seen to stop.');
    if (detail) toast(String(detail));
  } catch (error) {
    toast(/** @type {Error} */ (error).message);
  }
});

on('submit', '.steer-dialog', (dialog, event) => {
  event.preventDefault();
  submit(/** @type {HTMLDialogElement} */ (dialog));
});

on('click', '.steer-dialog [data-closes]', (button) => button.closest('dialog')?.close());

on('input', '#prompt-dialog', ({ dataset }) => drafts.set(dataset.path ?? '', promptField?.value ?? ''));

// The page's own keys stay out of a dialog, and Escape closes it even from the field.
for (const id of Object.keys(SUBMITS)) one(`#${id}`)?.addEventListener('keydown', (event) => event.stopPropagation());

promptField?.addEventListener('keydown', (event) => {
  // A phone's keyboard has no Shift+Enter.
  if (event.key !== 'Enter' || event.shiftKey || event.isComposing || matchMedia('(pointer: coarse)').matches) return;
  event.preventDefault();
  promptField.form?.requestSubmit();
});

for (const [key, action] of Object.entries({ m: 'prompt', t: 'focus' })) {
  shortcut(key, () => {
    const actions = document.activeElement?.closest('[data-stop]')?.querySelector('.steer');
    if (actions) (one(`[data-action=${action}]`, actions) ?? one('button', actions))?.click();
  });
}
