import { on, one, setText } from './dom.js';

const SHOWN_MS = 6000;
const toasts = /** @type {HTMLElement} */ (one('#toasts'));

/** @param {string} textContent Said briefly at the foot of the page, and to a screen reader. */
export const toast = (textContent) =>
  toasts.replaceChildren(Object.assign(document.createElement('p'), { textContent }));

// The server's replies are put there too.
new MutationObserver(() => {
  for (const note of toasts.children) setTimeout(() => note.remove(), SHOWN_MS);
}).observe(toasts, { childList: true });

/** @param {CustomEvent<HtmxDetail>} event What the user did not ask for fails in silence, and is tried again. */
function showFailure({ detail: { ctx } }) {
  if (!ctx?.sourceEvent?.isTrusted && ctx?.request?.method !== 'POST') return;
  const reply = ctx.text?.startsWith('{') ? JSON.parse(ctx.text).message : undefined;
  const message =
    reply ?? (ctx.response ? `Headspace answered ${ctx.response.status}.` : 'Headspace cannot be reached.');
  const alert = ctx.sourceElement.closest('dialog[open]')?.querySelector('[role=alert]');
  if (alert) setText(alert, message);
  else toast(message);
}

document.addEventListener('htmx:response:error', showFailure);
document.addEventListener('htmx:error', showFailure);

on('click', '[data-copy]', async ({ dataset }) => {
  try {
    await navigator.clipboard.writeText(dataset.copy ?? '');
    toast('Copied');
  } catch {
    toast('This browser does not let the page copy. Select the text instead.');
  }
});
