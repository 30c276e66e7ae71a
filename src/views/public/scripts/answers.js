// What must hold before htmx posts an answer form, and the keys that work through the queue of them.
import { all, on, one } from './dom.js';
import { mayAct } from './key.js';
import { shortcut } from './keyboard.js';
import { isSteady, unsettle } from './steadiness.js';
import { toast } from './toast.js';

/** @type {(selector: string, within: ParentNode) => HTMLInputElement[]} */
const inputs = (selector, within) => /** @type {HTMLInputElement[]} */ (all(selector, within));

const queue = () => all('form.answer').filter((form) => form.checkVisibility());

/** @param {HTMLElement} form */
const unanswered = (form) =>
  all('fieldset', form).find(
    (question) => !one(':checked', question) && !inputs('[data-other]', question)[0]?.value.trim(),
  );

/** @type {WeakMap<object, [form: HTMLElement, next?: HTMLElement]>} By request; `next` is where the keyboard then goes. */
const sent = new WeakMap();

on('htmx:config:request', 'form.answer', (form, event) => {
  const { sourceElement: button, sourceEvent: click } = event.detail.ctx;
  const open = button.dataset.decision === 'deny' ? undefined : unanswered(form);
  // The second half of a double click is not a decision on whatever has come under it.
  if ('uiSent' in form.dataset || click.detail > 1 || event.defaultPrevented) return event.preventDefault();
  if (!isSteady(form) || open) {
    event.preventDefault();
    if (!isSteady(form)) return toast('This request has only just appeared here. Read it, then answer again.');
    one('input', open)?.focus();
    return toast('Each question needs an answer.');
  }
  const forms = click.detail === 0 ? queue() : [];
  sent.set(event.detail.ctx, [form, forms[forms.indexOf(form) + 1] ?? forms.find((other) => other !== form)]);
  form.dataset.uiSent = '';
});

// The form may have left the page by now.
document.addEventListener('htmx:finally:request', ({ detail: { ctx } }) => {
  const [form, next] = sent.get(ctx) ?? [];
  if (!form) return;
  if ((ctx.response?.status ?? 500) >= 400) delete form.dataset.uiSent;
  else if (next && (focusedForm(false) ?? form) === form) moveTo(next);
});

/** @param {HTMLElement} form */
function moveTo(form) {
  form.focus({ preventScroll: true });
  (form.closest('.request') ?? form).scrollIntoView({ block: 'nearest' });
  unsettle(form);
}

/** The form with the focus; or, for a focused card, its first. */
function focusedForm(orOfCard = true) {
  const { activeElement } = document;
  const card = orOfCard ? activeElement?.closest('[data-stop]') : undefined;
  return queue().find((form) => form.contains(activeElement)) ?? queue().find((form) => card?.contains(form));
}

/** @param {1 | -1} step */
function walk(step) {
  const forms = queue();
  const at = forms.findIndex((form) => form.contains(document.activeElement));
  const next = forms.at(at < 0 ? Math.min(step, 0) : (at + step) % forms.length);
  if (next) moveTo(next);
}

/**
 * A key that acts on the focused request. One that is out of view is only brought into it, and a held key counts once.
 * @param {string} key
 * @param {(form: HTMLElement) => void} run
 */
function onRequest(key, run) {
  shortcut(key, ({ repeat }) => {
    const form = focusedForm();
    if (!form || repeat || !mayAct()) return;
    const { top, bottom } = form.getBoundingClientRect();
    if (bottom < 0 || top > innerHeight) moveTo(form);
    else run(form);
  });
}

// A single choice is either an option or the user's own words.
on('input', 'fieldset:has([type=radio])', (question, { target }) => {
  const [other] = inputs('[data-other]', question);
  if (target === other) for (const option of inputs(':checked', question)) option.checked = false;
  else if (other) other.value = '';
});

shortcut('n', () => walk(1));
shortcut('p', () => walk(-1));
onRequest('a', (form) => one('[data-decision=allow]', form)?.click());
onRequest('A', (form) => one('[data-decision=allow_always]', form)?.click());
onRequest('d', (form) => (one('[name=message]', form) ?? one('[data-decision=deny]', form))?.focus());

for (let digit = 1; digit <= 9; digit++) {
  onRequest(String(digit), (form) => {
    // The focus stays in a multi-select, until Tab takes it on.
    const question = one('fieldset:has([type=checkbox]):focus-within', form) ?? unanswered(form);
    const option = all('.choice input', question ?? one('fieldset:focus-within', form) ?? form)[digit - 1];
    option?.focus();
    option?.click();
  });
}
