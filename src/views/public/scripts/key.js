// The browser's key, with which it may act. It is in localStorage, which unlike a cookie belongs to this port alone.

import { one } from './dom.js';

const KEY = 'headspace.key';

export const hasKey = () => localStorage.getItem(KEY) !== null;

/** Whether the browser may act. If not, it says how to sign in. */
export function mayAct() {
  if (!hasKey()) one('#unlock')?.showPopover();
  return hasKey();
}

/** @param {string | null} key */
export function keepKey(key) {
  if (key === null) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, key);
  showLock();
}

/** @type {(path: string, body: object) => Promise<Response>} For the two routes that need no key. */
export const post = (path, body) =>
  fetch(path, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    keepalive: true,
    body: JSON.stringify(body),
  });

const showLock = () => document.documentElement.toggleAttribute('data-locked', !hasKey());

showLock();
addEventListener('storage', showLock);

document.addEventListener('htmx:config:request', (event) => {
  const { request } = event.detail.ctx;
  if (request.method !== 'POST') return;
  if (mayAct()) request.headers.Authorization = `Bearer ${localStorage.getItem(KEY)}`;
  else event.preventDefault();
});

// The token that the key was made from has been replaced.
document.addEventListener('htmx:response:error', ({ detail: { ctx } }) => {
  if (ctx.response?.status === 401 && ctx.request.method === 'POST') keepKey(null);
});
