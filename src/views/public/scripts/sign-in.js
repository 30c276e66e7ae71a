import './toast.js';
import { one, setText } from './dom.js';
import { hasKey, keepKey, ownKey, post } from './key.js';

/** @param {string} link A sign-in link, or only its code. */
async function signIn(link) {
  const response = await post('/api/keys', { code: link.trim().replace(/^.*#(code=)?/, ''), replaces: ownKey() }).catch(
    () => undefined,
  );
  const { key, message = 'Headspace cannot be reached.' } = (await response?.json().catch(() => undefined)) ?? {};
  if (!key) return setText(one('#sign-in-error'), message);
  keepKey(key);
  proceed();
  return true;
}

/** This page also stands in for any page that may not be read yet. */
function proceed() {
  if (location.pathname === '/sign-in') location.replace('/');
  else location.reload();
}

async function arrive() {
  const { hash, pathname, search } = location;
  const hasCode = pathname === '/sign-in' && hash !== '' && hash !== '#main';
  if (hasCode) {
    history.replaceState(null, '', pathname);
    if (await signIn(hash)) return;
  }
  if (!(await fetch('/health')).ok) return;
  // A browser that has signed in before gets on with a link that it has used already.
  if (hasCode && hasKey()) proceed();
  // A link from another site comes without the cookie, which the page's own requests do carry.
  else if (pathname !== '/sign-in') location.replace(pathname + search);
  else one('#read-only')?.removeAttribute('hidden');
}

one('#sign-in')?.addEventListener('submit', (event) => {
  event.preventDefault();
  signIn(/** @type {HTMLInputElement} */ (one('#sign-in-link')).value);
});
addEventListener('hashchange', arrive);
arrive();
