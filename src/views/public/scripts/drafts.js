// What has been chosen or typed in an answer or a reply is kept for this tab, so that it survives a look at another page.
import { all, on } from './dom.js';

const KEY = 'headspace.answers';
const FORMS = 'form.answer, form.reply';
const DRAFTS_KEPT = 50;

/** @type {() => [form: string, fields: Record<string, string | boolean>][]} */
const stored = () => JSON.parse(sessionStorage.getItem(KEY) ?? '[]');
/** @param {HTMLElement} form */
const fieldsOf = (form) => /** @type {HTMLInputElement[]} */ (all('input[id], textarea', form));

/** @type {WeakMap<object, HTMLFormElement>} By request. A reply's form may leave the page before the response comes. */
const sent = new WeakMap();

export function keepDrafts() {
  on('input', FORMS, save);
  addEventListener('pageshow', restore);
  on('htmx:config:request', 'form.reply', (form, { detail }) =>
    sent.set(detail.ctx, /** @type {HTMLFormElement} */ (form)),
  );
  document.addEventListener('htmx:finally:request', ({ detail: { ctx } }) => {
    const form = sent.get(ctx);
    if (!form || (ctx.response?.status ?? 500) >= 400) return;
    form.reset();
    save(form);
  });
  // A reply box goes while its agent works, and comes back with its next question.
  on('focusin', 'form.reply', restore);
}

/** @param {HTMLElement} form */
function save(form) {
  const fields = fieldsOf(form).map((field) => [field.id, field.type.startsWith('text') ? field.value : field.checked]);
  const others = stored().filter(([id]) => id !== form.id);
  sessionStorage.setItem(KEY, JSON.stringify([...others, [form.id, Object.fromEntries(fields)]].slice(-DRAFTS_KEPT)));
}

function restore() {
  const drafts = new Map(stored());
  for (const form of all(FORMS)) {
    for (const field of fieldsOf(form)) {
      const draft = drafts.get(form.id)?.[field.id];
      if (typeof draft === 'string') field.value = draft;
      else field.checked = draft ?? false;
    }
  }
}
