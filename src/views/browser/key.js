// The browser's key, with which it may act. It is in localStorage, which unlike a cookie belongs to this port alone.

const KEY = 'headspace.key';

export const hasKey = () => localStorage.getItem(KEY) !== null;

/** @param {string | null} key */
export function keepKey(key) {
  if (key === null) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, key);
  showLock();
}

/**
 * POSTs JSON and resolves to the reply. A refusal rejects with the server's own words.
 * @param {string} path
 * @param {object} body
 * @param {{ authorization?: string, keepalive?: boolean }} options
 * @returns {Promise<Record<string, unknown>>}
 */
export async function post(path, body, { authorization, keepalive } = {}) {
  const response = await fetch(path, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...(authorization && { authorization }) },
    keepalive,
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Error('Headspace cannot be reached.');
  });
  const reply = await response.json().catch(() => ({}));
  if (response.ok) return reply;
  // The token that the key was made from has been replaced.
  if (response.status === 401 && authorization) keepKey(null);
  throw new Error(reply.message ?? `Headspace answered ${response.status}.`);
}

/**
 * The same, with the key.
 * @param {string} path
 * @param {object} body
 */
export async function act(path, body = {}) {
  if (!hasKey()) throw new Error('This browser can only read. Run "headspace open" to sign in.');
  return post(path, body, { authorization: `Bearer ${localStorage.getItem(KEY)}` });
}

function showLock() {
  document.documentElement.toggleAttribute('data-locked', !hasKey());
}

showLock();
addEventListener('storage', showLock);
