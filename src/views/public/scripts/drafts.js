// What has been chosen or typed in an answer form is kept for this tab, so that it survives a look at another page.
import { all, on } from './dom.js';

const KEY = 'headspace.answers';
const DRAFTS_KEPT = 50;

/** @type {() => [form: string, fields: Record<string, string | boolean>][]} */
const stored = () => JSON.parse(sessionStorage.getItem(KEY) ?? '[]');
/** @param {HTMLElement} form */
const fieldsOf = (form) => /** @type {HTMLInputElement[]} */ (all('input[id]', form));

export function keepDrafts() {
  on('input', 'form.answer', save);
  addEventListener('pageshow', restore);
}

/** @param {HTMLElement} form */
function save(form) {
  const fields = fieldsOf(form).map((field) => [field.id, field.type === 'text' ? field.value : field.checked]);
  const others = stored().filter(([id]) => id !== form.id);
  sessionStorage.setItem(KEY, JSON.stringify([...others, [form.id, Object.fromEntries(fields)]].slice(-DRAFTS_KEPT)));
}

function restore() {
  const drafts = new Map(stored());
  for (const form of all('form.answer')) {
    for (const field of fieldsOf(form)) {
      const draft = drafts.get(form.id)?.[field.id];
      if (typeof draft === 'string') field.value = draft;
      else field.checked = draft ?? false;
    }
  }
}
