// The list view and the side panel, each remembered by this browser.
import { one } from './dom.js';
import { refreshFeed } from './feed.js';
import { shortcut } from './keyboard.js';

/**
 * @param {'list' | 'feed'} name
 * @param {string} key
 * @param {(on: boolean) => void} show
 */
function addSwitch(name, key, show) {
  const button = one(`#toggle-${name}`);
  if (!button) return;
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
  refreshFeed();
});
