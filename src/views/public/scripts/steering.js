// Opens the dialogs of a card's actions. htmx posts them.

import { all, on, one, setText } from './dom.js';
import { mayAct } from './key.js';
import { shortcut } from './keyboard.js';
import { toast } from './toast.js';

const field = /** @type {HTMLTextAreaElement} */ (one('#prompt-dialog textarea'));
/** @type {Map<unknown, string>} What was typed and not sent, by the address that it is for. */
const drafts = new Map();

on('click', '[data-why]', ({ dataset }) => toast(dataset.why ?? ''));

// The dialog keeps the session that it was opened for, whatever then happens to the card.
on('click', '[data-path]', ({ dataset: { action, path = '' }, parentElement }) => {
  const form = /** @type {HTMLFormElement} */ (one(`#${action}-dialog form`));
  if (!mayAct()) return;
  if (form.matches('.htmx-request')) return toast('The last one is still under way.');
  form.setAttribute('hx-post', path);
  setText(one('[data-about]', form), parentElement?.dataset.about ?? '');
  for (const stale of all('[role=alert], pre', form)) setText(stale, '');
  const title = /** @type {HTMLInputElement | null} */ (one('[name=title]', form));
  if (title) title.value = parentElement?.dataset.about?.slice(0, title.maxLength) ?? '';
  field.value = drafts.get(path) ?? '';
  form.closest('dialog')?.showModal();
  if (action === 'peek') form.requestSubmit();
});

on('htmx:config:request', 'dialog form', (form) => setText(one('[role=alert]', form), ''));
on('htmx:finally:request', 'dialog form', (form, { detail }) => {
  if ((detail.ctx.response?.status ?? 500) >= 400) return;
  drafts.delete(form.getAttribute('hx-post'));
  if ('closes' in form.dataset) form.closest('dialog')?.close();
});
on('click', 'button[data-closes]', (button) => button.closest('dialog')?.close());

field.addEventListener('input', () => drafts.set(field.form?.getAttribute('hx-post'), field.value));
on('keydown', 'textarea[name=text]', (box, event) => {
  // Safari ends a composition before the Enter that confirms it, which it marks with this code.
  const isComposing = event.isComposing || event.keyCode === 229;
  // A phone's keyboard has no Shift+Enter.
  if (event.key !== 'Enter' || event.shiftKey || isComposing || matchMedia('(pointer: coarse)').matches) return;
  event.preventDefault();
  box.closest('form')?.requestSubmit();
});

for (const [key, action] of Object.entries({ m: 'prompt', t: 'focus' })) {
  shortcut(key, () => {
    const card = document.activeElement?.closest('[data-stop]');
    const [actions, box] = ['.steer', 'form.reply textarea'].map((part) => card && one(part, card));
    if (action === 'prompt' && box?.checkVisibility()) box.focus();
    else if (actions) (one(`[data-action=${action}]`, actions) ?? one('button', actions))?.click();
  });
}
