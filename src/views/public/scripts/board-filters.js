import { all, keepInUrl, offer, one, setText } from './dom.js';

const form = /** @type {HTMLFormElement} */ (one('#agent-filters'));
const menus = /** @type {HTMLSelectElement[]} */ (all('#agent-filters select'));
const search = /** @type {HTMLInputElement} */ (one('#agent-filters input'));

/**
 * Hides the cards that do not match, and the groups that are left empty.
 * @param {{ keepWidths?: boolean }} options A group's width follows its size, unless nothing may move.
 */
export function applyFilters({ keepWidths = false } = {}) {
  const cards = all('#board .card');
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const menu of menus) {
    const labels = new Map(cards.map(({ dataset }) => [dataset[menu.name], dataset[`${menu.name}Label`]]));
    for (const [value, label] of [...labels].sort()) offer(menu, value, label);
    if (menu.name !== 'project') menu.toggleAttribute('hidden', menu.length <= 2 && !menu.value);
  }
  for (const card of cards) {
    const matches =
      menus.every(({ name, value }) => !value || namesOf(card, name).includes(value)) &&
      words.every((word) => textOf(card).includes(word));
    card.toggleAttribute('data-ui-hidden', !matches);
  }
  for (const group of all('[data-place]')) {
    const count = all('.card:not([data-ui-hidden])', group).length;
    group.toggleAttribute('hidden', count === 0);
    if (!keepWidths && group.dataset.size !== String(count)) group.dataset.size = String(count);
    setText(one('[data-count]', group), String(count));
  }
  one('#no-agents')?.toggleAttribute('hidden', cards.length > 0);
  one('#no-match')?.toggleAttribute('hidden', cards.length === 0 || one('[data-place]:not([hidden])') !== null);
}

/** @type {(card: HTMLElement, menu: string) => unknown[]} A link may name a project by its worktree or its path. */
const namesOf = ({ dataset }, menu) => [dataset[menu], ...JSON.parse(dataset[`${menu}Names`] ?? '[]')];

/** @param {HTMLElement} card All that it says is searched, but not the labels of its buttons. */
function textOf(card) {
  const texts = [card.dataset.sessionId];
  const walker = document.createTreeWalker(card, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const { parentElement, textContent } = walker.currentNode;
    if (!parentElement?.closest('button, .unseen')) texts.push(textContent ?? '');
  }
  return texts.join(' ').toLowerCase();
}
const query = new URLSearchParams(location.search);
search.value = query.get('q') ?? '';
for (const menu of menus) {
  offer(menu, query.get(menu.name));
  menu.value = query.get(menu.name) ?? '';
}
const change = () => {
  keepInUrl(form);
  applyFilters();
};
form.addEventListener('input', change);
// The fields are cleared only after this event.
form.addEventListener('reset', () => setTimeout(change));
form.addEventListener('submit', (event) => {
  event.preventDefault();
  one('#board .card:not([data-ui-hidden])')?.focus();
});
applyFilters();
