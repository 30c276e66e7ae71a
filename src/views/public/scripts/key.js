// The browser's key, with which it may act. It is in localStorage, which unlike a cookie belongs to this port alone.

import { one } from './dom.js';

const KEY = 'headspace.key';

export const ownKey = () => localStorage.getItem(KEY) ?? undefined;

export const hasKey = () => ownKey() !== undefined;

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

/** @type {(path: string, body: object) => Promise<Response>} For the routes that need no key. */
export const post = (path, body) =>
  fetch(path, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    keepalive: true,
    body: JSON.stringify(body),
  });

/** @type {<Reply = { key: string }>(method: string, path: string, body?: object) => Promise<Reply>} Calls the API with the key. */
export const ask = async (method, path, body) => {
  const headers = { authorization: `Bearer ${ownKey()}`, ...(body && { 'content-type': 'application/json' }) };
  const response = await fetch(path, { method, headers, body: JSON.stringify(body) }).catch(() => undefined);
  const reply = await response?.json().catch(() => undefined);
  if (response?.ok) return reply;
  if (response?.status === 401) keepKey(null);
  throw new Error(
    response?.status === 401 ? 'This browser is not signed in.' : (reply?.message ?? 'Headspace cannot be reached.'),
  );
};

const showLock = () => document.documentElement.toggleAttribute('data-locked', !hasKey());

showLock();
addEventListener('storage', showLock);

document.addEventListener('htmx:config:request', (event) => {
  const { request } = event.detail.ctx;
  if (request.method !== 'POST') return;
  if (mayAct()) request.headers.Authorization = `Bearer ${ownKey()}`;
  else event.preventDefault();
});

// This browser has been revoked, or the token that its key was made from has been replaced.
document.addEventListener('htmx:response:error', ({ detail: { ctx } }) => {
  if (ctx.response?.status === 401 && ctx.request.method === 'POST') keepKey(null);
});
