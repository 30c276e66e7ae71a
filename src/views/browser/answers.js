// The answer forms, and the keys that work through the queue of them.
import { all, on, one } from './dom.js';
import { act, hasKey } from './key.js';
import { shortcut } from './keyboard.js';
import { isSteady, unsettle } from './steadiness.js';
import { toast } from './toast.js';

/** @type {(selector: string, within: ParentNode) => HTMLInputElement[]} */
const inputs = (selector, within) => /** @type {HTMLInputElement[]} */ (all(selector, within));

const queue = () => all('form.answer').filter((form) => form.checkVisibility());

/** @param {HTMLElement} question */
function choicesIn(question) {
  const chosen = all(':checked', question).map(({ dataset }) => JSON.parse(dataset.label ?? ''));
  return [...chosen, ...inputs('[data-other]', question).flatMap(({ value }) => value.trim() || [])];
}

/** @param {HTMLElement} form */
const unanswered = (form) => all('[data-question]', form).find((question) => choicesIn(question).length === 0);

/**
 * @param {HTMLElement} form
 * @param {string} decision
 */
function answerIn(form, decision) {
  if (decision === 'deny') return { decision, message: inputs('[name=message]', form)[0]?.value };
  const answers = all('[data-question]', form).map((question) => [
    JSON.parse(question.dataset.question ?? ''),
    choicesIn(question),
  ]);
  return answers.length > 0 ? { decision, answers: Object.fromEntries(answers) } : { decision };
}

/**
 * @param {HTMLElement} form
 * @param {string} decision
 * @param {boolean} byKeyboard
 */
async function send(form, decision, byKeyboard) {
  if ('uiSent' in form.dataset) return;
  if (!isSteady(form)) return toast('This request has only just appeared here. Read it, then answer again.');
  const open = decision === 'deny' ? undefined : unanswered(form);
  if (open) {
    one('input', open)?.focus();
    return toast('Each question needs an answer.');
  }
  const forms = queue();
  const next = forms[forms.indexOf(form) + 1] ?? forms.find((other) => other !== form);
  form.dataset.uiSent = '';
  try {
    const { detail } = await act(form.dataset.answers ?? '', answerIn(form, decision));
    // After an Allow it is all the same who said yes first.
    if (detail && decision !== 'allow') toast(String(detail));
    if (byKeyboard && next && [form, document.body].includes(focusedForm(false) ?? document.body)) moveTo(next);
  } catch (error) {
    delete form.dataset.uiSent;
    toast(/** @type {Error} */ (error).message);
  }
}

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
    if (!form || repeat) return;
    const { top, bottom } = form.getBoundingClientRect();
    if (!hasKey()) one('#unlock')?.showPopover();
    else if (bottom < 0 || top > innerHeight) moveTo(form);
    else run(form);
  });
}

on('click', 'form.answer [data-decision]', (button, event) => {
  event.preventDefault();
  const form = /** @type {HTMLElement} */ (button.closest('form'));
  // The second half of a double click is not a decision on whatever has come under it.
  if (event.detail <= 1) send(form, button.dataset.decision ?? '', event.detail === 0);
});

// A single choice is either an option or the user's own words.
on('input', '[data-question]:has([type=radio])', (question, { target }) => {
  const [other] = inputs('[data-other]', question);
  if (target === other) for (const option of inputs(':checked', question)) option.checked = false;
  else if (other) other.value = '';
});

on('click', '#away', ({ ariaChecked }) => {
  if (!hasKey()) one('#unlock')?.showPopover();
  else act('/api/away', { away: ariaChecked !== 'true' }).catch(({ message }) => toast(message));
});

shortcut('n', () => walk(1));
shortcut('p', () => walk(-1));
onRequest('a', (form) => send(form, 'allow', true));
onRequest('A', (form) => one('[data-decision=allow_always]', form)?.click());
onRequest('d', (form) => (one('[name=message]', form) ?? one('[data-decision=deny]', form))?.focus());

for (let digit = 1; digit <= 9; digit++) {
  onRequest(String(digit), (form) => {
    // The focus stays in a multi-select, until Tab takes it on.
    const question = one('[data-question]:has([type=checkbox]):focus-within', form) ?? unanswered(form);
    const option = all('[data-label]', question ?? one('[data-question]:focus-within', form) ?? form)[digit - 1];
    option?.focus();
    option?.click();
  });
}
