// The agent's page opens at its latest reply, and stays with it unless the reader has scrolled away.
import { one } from './dom.js';

const NEAR_PX = 80;
const MARGIN_PX = 16;

const end = one('.agent-now:has(.card)');
const overhang = () => (end?.getBoundingClientRect().bottom ?? 0) + MARGIN_PX - innerHeight;
let follows = !location.hash;

let lastHeight = 0;

function keepUp() {
  // After /clear the conversation is suddenly short, and on a phone the details below it would fill the screen.
  const height = end?.parentElement?.offsetHeight ?? 0;
  const hasShrunk = height < lastHeight - NEAR_PX;
  lastHeight = height;
  if (follows && (overhang() > 0 || hasShrunk)) scrollBy(0, overhang());
}

if (end) {
  let lastY = scrollY;
  addEventListener('scroll', () => {
    // Only the reader scrolls up. What grows below is no reason to stop following.
    follows = overhang() < NEAR_PX || (follows && scrollY >= lastY);
    lastY = scrollY;
  });
  // Opening an old call makes the page longer too, and must not take the reader away from it.
  one('#story')?.parentElement?.addEventListener('click', ({ target }) => {
    if (target instanceof Element && target.closest('#story')) follows = false;
  });
  new ResizeObserver(keepUp).observe(/** @type {HTMLElement} */ (end.parentElement));
}
