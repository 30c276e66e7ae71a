// The list view and the side panel, each remembered by this browser.
import { one } from './dom.js';
import { catchUp } from './feed.js';
import { shortcut } from './keyboard.js';

/** @type {(name: 'list' | 'feed', key: string, show: (on: boolean) => void) => void} */
function addSwitch(name, key, show) {
  const button = /** @type {HTMLElement} */ (one(`#toggle-${name}`));
  /** @param {boolean} on */
  const set = (on) => {
    button.ariaPressed = String(on);
    localStorage.setItem(`headspace.${name}`, on ? 'on' : 'off');
    show(on);
  };
  button.addEventListener('click', () => set(button.ariaPressed !== 'true'));
  shortcut(key, () => button.click());
  set(localStorage.getItem(`headspace.${name}`) === 'on');
}

addSwitch('list', 'v', (on) => one('#board')?.classList.toggle('as-list', on));
addSwitch('feed', 'f', (on) => {
  one('#side-feed')?.toggleAttribute('hidden', !on);
  catchUp();
});
