import { one, setText } from './dom.js';
import { hasKey, keepKey, post } from './key.js';

const form = one('#sign-in');

/** @param {string} link A sign-in link, or only its code. */
async function signIn(link) {
  try {
    const { key } = await post('/api/keys', { code: link.trim().replace(/^.*#(code=)?/, '') });
    keepKey(String(key));
    proceed();
  } catch (error) {
    setText(one('#sign-in-error'), /** @type {Error} */ (error).message);
  }
}

/** This page also stands in for any page that may not be read yet. */
function proceed() {
  if (location.pathname === '/sign-in') location.replace('/');
  else location.reload();
}

async function arrive() {
  const { hash, pathname } = location;
  if (pathname === '/sign-in' && hash && hash !== '#main') {
    history.replaceState(null, '', pathname);
    await signIn(hash);
  } else if (pathname !== '/sign-in' && hasKey() && (await fetch('/health')).ok) {
    // A link from another site comes without the cookie, which the page's own requests do carry.
    location.replace(pathname + location.search);
  }
}

if (form) {
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    signIn(/** @type {HTMLInputElement} */ (one('#sign-in-link')).value);
  });
  addEventListener('hashchange', arrive);
  arrive();
}
