// What must hold before htmx posts an answer form, and the keys that work through the queue of them.
import { all, on, one } from './dom.js';
import { keepDrafts } from './drafts.js';
import { mayAct } from './key.js';
import { shortcut } from './keyboard.js';
import { isSteady, unsettle } from './steadiness.js';
import { toast } from './toast.js';

/** @type {(selector: string, within: ParentNode) => HTMLInputElement[]} */
const inputs = (selector, within) => /** @type {HTMLInputElement[]} */ (all(selector, within));

/** The list view shows a card's form only while the keyboard is on it. */
const queue = () => all('form.answer').filter((form) => (form.closest('.card') ?? form).checkVisibility());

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
  const card = form.closest('.card');
  for (const other of all('.card[data-ui-open]')) if (other !== card) delete other.dataset.uiOpen;
  card?.setAttribute('data-ui-open', '');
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
    if (!form.checkVisibility() || bottom < 0 || top > innerHeight) moveTo(form);
    else run(form);
  });
}

// A single choice is either an option or the user's own words.
on('input', 'fieldset:has([type=radio])', (question, { target }) => {
  const [other] = inputs('[data-other]', question);
  if (target === other) for (const option of inputs(':checked', question)) option.checked = false;
  else if (other) other.value = '';
});

// It comes after the listener above, whose changes are part of the draft.
keepDrafts();

/** @type {Element | null | undefined} The question in which the last key chose an option by its number. */
let numbered;

// Tab then goes on to the next question, and not through this one's other options.
document.addEventListener('keydown', (event) => {
  if (event.key === 'Shift' || /^\d$/.test(event.key)) return;
  const [question, next] = [numbered, numbered?.nextElementSibling];
  numbered = undefined;
  if (event.key !== 'Tab' || event.shiftKey || !next || !question?.contains(document.activeElement)) return;
  event.preventDefault();
  (one(':checked', next) ?? one('input, button', next))?.focus();
});

shortcut('n', () => walk(1));
shortcut('p', () => walk(-1));
onRequest('a', (form) => one('[data-decision=allow]', form)?.click());
onRequest('A', (form) => one('[data-decision=allow_always]', form)?.click());
onRequest('d', (form) => (one('[name=message]', form) ?? one('[data-decision=deny]', form))?.focus());

for (let digit = 1; digit <= 9; digit++) {
  onRequest(String(digit), (form) => {
    // The focus stays in a multi-select, until Tab takes it on.
    const focused = one('fieldset:focus-within', form);
    const stays = focused && (focused !== numbered || one('[type=checkbox]', focused));
    const option = all('.choice input', (stays ? focused : unanswered(form)) ?? focused ?? form)[digit - 1];
    numbered = option?.closest('fieldset') ?? numbered;
    option?.focus();
    option?.click();
  });
}
