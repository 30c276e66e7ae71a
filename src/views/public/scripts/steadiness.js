// A click is aimed before it lands. A form that has just appeared or moved may not be the one that it was aimed at,
// so it takes no answer until it has stood still for longer than a person takes to notice.
import { all, one } from './dom.js';

const SETTLE_MS = 700;
// Less than the gap between two rows of buttons, so a smaller shift leaves the pointer on the same one or on none.
const SHIFT_PX = 6;

/** @typedef {{ x: number, y: number, id: string, since: number }} Stand */
/** @type {WeakMap<HTMLElement, Stand>} */
const stands = new WeakMap();
let awaitsFrame = false;
let timer = 0;
// What the user scrolls moves nothing in their eyes. What the browser scrolls, because the page's height changed, does.
const page = { height: 0, scrollY, scrolledByBrowser: 0 };

/** @param {HTMLElement} form */
export function isSteady(form) {
  look();
  return !isSettling(form);
}

/**
 * Starts the wait again, as when the keyboard has just arrived on a form.
 * @param {HTMLElement} form
 */
export function unsettle(form) {
  stands.delete(form);
  look();
}

/** @param {HTMLElement} form */
const isSettling = (form) => performance.now() - (stands.get(form)?.since ?? Infinity) < SETTLE_MS;

function look(now = performance.now()) {
  const forms = all('form.answer');
  if (forms.length === 0) return;
  followScroll();
  for (const form of forms) {
    const { left = 0, top = 0 } = one('.answer-row', form)?.getBoundingClientRect() ?? {};
    const stand = { x: left + scrollX, y: top + scrollY - page.scrolledByBrowser, id: form.id, since: now };
    const was = stands.get(form);
    // A hidden row has no place on the page, however far that is scrolled.
    if (left === 0 && top === 0) stand.x = stand.y = -1000;
    if (!was || was.id !== stand.id || Math.hypot(was.x - stand.x, was.y - stand.y) > SHIFT_PX) stands.set(form, stand);
  }
  show(forms);
  clearTimeout(timer);
  if (forms.some(isSettling)) timer = window.setTimeout(() => look(), SETTLE_MS / 7);
}

function followScroll() {
  const height = document.documentElement.scrollHeight;
  if (height !== page.height) page.scrolledByBrowser += scrollY - page.scrollY;
  Object.assign(page, { height, scrollY });
}

/** @param {HTMLElement[]} forms */
function show(forms) {
  for (const form of forms) {
    const disabled = isSettling(form) || 'uiSent' in form.dataset ? 'true' : null;
    for (const button of all('[data-decision]', form)) {
      if (button.ariaDisabled !== disabled) button.ariaDisabled = disabled;
    }
  }
}

function lookSoon() {
  show(all('form.answer'));
  if (awaitsFrame) return;
  // Measuring waits for the frame, whose layout it then shares.
  awaitsFrame = true;
  requestAnimationFrame(() => {
    awaitsFrame = false;
    look();
  });
}

look(-Infinity);
addEventListener('scroll', followScroll);
addEventListener('resize', lookSoon);
new MutationObserver(lookSoon).observe(document.documentElement, { subtree: true, childList: true, attributes: true });
