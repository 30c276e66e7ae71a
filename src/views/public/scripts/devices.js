// The Devices page.
import { on, one, setText } from './dom.js';
import { hasKey, keepKey } from './key.js';

const REFRESH_MS = 5000;

const list = /** @type {HTMLElement} */ (one('#devices'));
let expiry = 0;

function refresh() {
  if (hasKey() && !document.hidden && !list.contains(one('input:focus'))) list.dispatchEvent(new Event('reload'));
}

addEventListener('DOMContentLoaded', refresh);
document.addEventListener('headspace:push', refresh);
setInterval(refresh, REFRESH_MS);

on('htmx:finally:request', '[hx-post="/devices/pair"]', () => {
  clearTimeout(expiry);
  const lasts = Number(one('.pairing')?.dataset.lasts);
  if (lasts) expiry = setTimeout(() => setText(one('#pairing'), 'That code has expired.'), lasts);
});

on('htmx:finally:request', '[data-signs-out]', (_, { detail }) => {
  if (detail.ctx.response?.status !== 200) return;
  keepKey(null);
  location.assign('/sign-in');
});
