// Opens a card's reply box and the dialogs of its actions. htmx posts them.

import './dialogs.js';
import { all, on, one, setText } from './dom.js';
import { mayAct } from './key.js';
import { shortcut } from './keyboard.js';
import { toast } from './toast.js';

// The dialog keeps the session that it was opened for, whatever then happens to the card.
on('click', '[data-path]', (button) => {
  const { action, path = '' } = button.dataset;
  const { about = '', title = '' } = button.parentElement?.dataset ?? {};
  const form = /** @type {HTMLFormElement} */ (one(`#${action}-dialog form`));
  if (!mayAct()) return;
  if (form.matches('.htmx-request')) return toast('The last one is still under way.');
  form.setAttribute('hx-post', path);
  form.reset();
  setText(one('[data-about]', form), about);
  for (const stale of all('[role=alert], pre', form)) setText(stale, '');
  const field = /** @type {HTMLInputElement | null} */ (one('[name=title]', form));
  if (field) field.value = title.slice(0, field.maxLength);
  form.closest('dialog')?.showModal();
  if (action === 'peek') form.requestSubmit();
});

on('click', '[data-action=prompt]:not([data-why])', (button) => {
  const card = /** @type {HTMLElement} */ (button.closest('.card'));
  if (!mayAct()) return;
  card.dataset.uiReplying = '';
  one('.reply textarea', card)?.focus();
});

// It stays open though the focus leaves it, or the click that took the focus would land on something else.
on('focusin', '.reply textarea', (box) => box.closest('.card')?.setAttribute('data-ui-replying', ''));

on('keydown', '.reply textarea', (box, event) => {
  const form = /** @type {HTMLFormElement} */ (box.closest('form'));
  if (event.key === 'Escape') form.closest('.card')?.removeAttribute('data-ui-replying');
  // Safari ends a composition before the Enter that confirms it, which it marks with this code.
  const isComposing = event.isComposing || event.keyCode === 229;
  // A phone's keyboard has no Shift+Enter.
  if (event.key !== 'Enter' || event.shiftKey || isComposing || matchMedia('(pointer: coarse)').matches) return;
  event.preventDefault();
  form.requestSubmit(event.ctrlKey || event.metaKey ? one('[value=now]', form) : null);
});

for (const [key, action] of Object.entries({ m: 'prompt', t: 'focus' })) {
  shortcut(key, () => {
    const card = document.activeElement?.closest('.card') ?? one('.agent-now .card');
    if (card) one(`[data-action=${action}]`, card)?.click();
  });
}
