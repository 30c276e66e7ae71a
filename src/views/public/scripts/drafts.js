// What has been chosen or typed in an answer or a reply is kept for this tab, so that it survives a look at another page.
import { all, on } from './dom.js';

const KEY = 'headspace.answers';
const FORMS = 'form.answer, form.reply';
const DRAFTS_KEPT = 50;

/** @typedef {[form: string, fields: Record<string, string | boolean>, session?: string, process?: string]} Draft */

/** @type {() => Draft[]} */
const stored = () => JSON.parse(sessionStorage.getItem(KEY) ?? '[]');
/** @param {HTMLElement} form */
const fieldsOf = (form) => /** @type {HTMLInputElement[]} */ (all('input[id], textarea', form));

/** @param {HTMLElement} form */
const isEdited = (form) =>
  fieldsOf(form).some((field) => (field.type.startsWith('text') ? field.value : field.checked));

/** @type {WeakMap<object, [form: HTMLElement, text: string]>} By request. The form may leave the page before the response comes. */
const sent = new WeakMap();
/** @type {WeakMap<HTMLElement, string | undefined>} The session whose draft each form has been given. */
const restored = new WeakMap();

/** @type {(form: HTMLElement) => (draft: Draft) => boolean} A reply follows its card through /clear, but not to another task. */
const isOf =
  ({ id, dataset }) =>
  ([form, , session, process]) =>
    form === id && (session === (dataset.session ?? '') || (process !== '' && process === dataset.process));

export function keepDrafts() {
  on('input', FORMS, save);
  for (const form of all(FORMS).filter(isEdited)) joinWithDraft(form);
  addEventListener('pageshow', () => restore(all(FORMS)));
  // A reply box goes when its session ends, as at /clear, and comes back with the next one.
  document.addEventListener('htmx:after:swap', () =>
    restore(all(FORMS).filter((form) => restored.get(form) !== (form.dataset.session ?? ''))),
  );
  on('htmx:config:request', 'form.reply', (form, { detail }) =>
    sent.set(detail.ctx, [form, fieldsOf(form)[0]?.value ?? '']),
  );
  document.addEventListener('htmx:finally:request', ({ detail: { ctx } }) => {
    const [form, text = ''] = sent.get(ctx) ?? [];
    if (!form || (ctx.response?.status ?? 500) >= 400) return;
    // What was typed while it was on its way stays.
    for (const box of fieldsOf(form)) if (box.value.startsWith(text)) box.value = box.value.slice(text.length);
    const card = /** @type {HTMLElement | null} */ (form.closest('.card:not(.agent-now *)'));
    if (form.matches(':focus-within:has(:placeholder-shown)')) card?.focus({ preventScroll: true });
    card?.removeAttribute('data-ui-replying');
    save(form);
  });
}

/** @param {HTMLElement} form */
function save(form) {
  const fields = fieldsOf(form).map((field) => [field.id, field.type.startsWith('text') ? field.value : field.checked]);
  const others = stored().filter((draft) => !isOf(form)(draft));
  const { session = '', process = '' } = form.dataset;
  const own = [form.id, Object.fromEntries(fields), session, process];
  sessionStorage.setItem(KEY, JSON.stringify([...others, own].slice(-DRAFTS_KEPT)));
}

/** @param {HTMLElement} form One that was edited while the scripts loaded, when it did not yet show its draft. */
function joinWithDraft(form) {
  const drafted = stored().findLast(isOf(form))?.[1] ?? {};
  for (const field of fieldsOf(form)) {
    const draft = drafted[field.id];
    // A browser may have put the text back itself.
    if (typeof draft === 'string' && !field.value.startsWith(draft)) field.value = draft + field.value;
  }
  save(form);
}

/** @param {HTMLElement[]} forms */
function restore(forms) {
  const drafts = forms.length > 0 ? stored() : [];
  for (const form of forms) {
    restored.set(form, form.dataset.session ?? '');
    for (const field of fieldsOf(form)) {
      const draft = drafts.findLast(isOf(form))?.[1][field.id] ?? (field.type.startsWith('text') && '');
      if (typeof draft === 'string') field.value = draft;
      else field.checked = draft;
    }
  }
}
