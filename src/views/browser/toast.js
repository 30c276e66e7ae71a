import { on, one } from './dom.js';

const SHOWN_MS = 6000;

/**
 * Says something briefly at the foot of the page, and to a screen reader.
 * @param {string} message
 */
export function toast(message) {
  const note = Object.assign(document.createElement('p'), { textContent: message });
  one('#toasts')?.replaceChildren(note);
  setTimeout(() => note.remove(), SHOWN_MS);
}

on('click', '[data-copy]', async ({ dataset }) => {
  try {
    await navigator.clipboard.writeText(dataset.copy ?? '');
    toast('Copied');
  } catch {
    toast('This browser does not let the page copy. Select the text instead.');
  }
});
