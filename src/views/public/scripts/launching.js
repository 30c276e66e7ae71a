// The dialog for a new task or a resume, whose form the server draws.
import './dialogs.js';
import { all, on, one } from './dom.js';
import './key.js';
import { shortcut } from './keyboard.js';

const dialog = /** @type {HTMLDialogElement} */ (one('#task-dialog'));
/** @param {string} name */
const field = (name) => /** @type {HTMLInputElement | null} */ (one(`[name=${name}]`, dialog));

new MutationObserver(() => dialog.showModal()).observe(dialog, { childList: true });

// A task that was begun and not sent is still there.
on('htmx:config:request', '#open-task', (_, event) => {
  if (!one('[data-keeps]', dialog) || !field('prompt')?.value) return;
  event.preventDefault();
  dialog.showModal();
});

on('click', '[data-folder]', ({ dataset: { folder = '', on = '' } }) => {
  Object.assign(field('cwd') ?? {}, { value: folder });
  Object.assign(field('machine') ?? {}, { value: on });
});

on('change', '#task-dialog [name=cli]', () => {
  for (const own of all('[data-cli]', dialog)) own.toggleAttribute('disabled', own.dataset.cli !== field('cli')?.value);
});

on('keydown', '#task-dialog form', (form, { key, ctrlKey, metaKey }) => {
  if (key === 'Enter' && (ctrlKey || metaKey)) /** @type {HTMLFormElement} */ (form).requestSubmit();
});

shortcut('c', () => one('#open-task')?.click());
