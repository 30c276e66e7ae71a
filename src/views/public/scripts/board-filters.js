import { setScope } from './connection.js';
import { all, keepInUrl, offer, on, one, setText } from './dom.js';

const form = /** @type {HTMLFormElement} */ (one('#agent-filters'));
const menus = /** @type {HTMLSelectElement[]} */ (all('#agent-filters select'));
const search = /** @type {HTMLInputElement} */ (one('#agent-filters input'));

/** @type {Record<string, number> | null} On a crowded board, how many matching cards of each place the server has left out. */
let unsent = JSON.parse(one('#board')?.dataset.unsent ?? 'null');
/** How many cards to show of a crowd, and the one that has the focus. */
let more = { show: '', card: '' };

/** @param {import('./update.js').Update} update */
export function noteCrowd({ crowd, choices }) {
  unsent = crowd?.unsent ?? null;
  for (const menu of menus) for (const [value, label] of choices?.[menu.name] ?? []) offer(menu, value, label);
}

/**
 * Hides the cards that do not match, and the groups that are left empty.
 * @param {{ keepWidths?: boolean }} options A group's width follows its size, unless nothing may move.
 */
export function applyFilters({ keepWidths = false } = {}) {
  const cards = all('#board .card');
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const menu of menus) {
    const labels = new Map(cards.map(({ dataset }) => [dataset[menu.name], dataset[`${menu.name}Label`]]));
    for (const [value, label] of unsent ? [] : [...labels].sort()) offer(menu, value, label);
    if (menu.name !== 'project') menu.toggleAttribute('hidden', menu.length <= 2 && !menu.value);
  }
  for (const card of cards) {
    const matches =
      menus.every(({ name, value }) => !value || namesOf(card, name).includes(value)) &&
      ((unsent !== null && isFoldable(card)) || words.every((word) => textOf(card).includes(word)));
    card.toggleAttribute('data-ui-hidden', !matches);
  }
  for (const group of all('[data-place]')) {
    const count = all('.cards > :not([data-ui-hidden])', group).length;
    const { place = '' } = group.dataset;
    const total =
      place === 'rest' ? Object.values(unsent ?? {}).reduce((a, b) => a + b, 0) : count + (unsent?.[place] ?? 0);
    group.toggleAttribute('hidden', total === 0);
    if (!keepWidths && place !== 'rest' && group.dataset.size !== String(count)) group.dataset.size = String(count);
    setText(one('[data-count]', group), String(total));
  }
  const isEmpty = cards.length === 0 && !unsent;
  one('#no-agents')?.toggleAttribute('hidden', !isEmpty);
  one('#no-match')?.toggleAttribute('hidden', isEmpty || one('[data-place]:not([hidden])') !== null);
}

/** @param {HTMLElement} card Of a crowd, the server has searched these. */
const isFoldable = (card) =>
  ['finished', 'working', 'idle', 'ended'].some((place) => card.closest(`[data-place=${place}]`));

function tellScope() {
  const fields = [...new FormData(form), ...Object.entries(more)];
  setScope(String(new URLSearchParams(fields.flatMap(([name, value]) => (value ? [[name, String(value)]] : [])))));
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
search.value ||= query.get('q') ?? '';
for (const menu of menus) {
  offer(menu, query.get(menu.name));
  menu.value = query.get(menu.name) ?? '';
}
const change = () => {
  more = { show: '', card: '' };
  keepInUrl(form);
  tellScope();
  applyFilters();
};
on('click', '[data-narrows]', (button) => {
  const value = button.getAttribute('value') ?? '';
  const menu = menus.find(({ name }) => name === button.dataset.narrows);
  if (!menu) {
    more.show = value;
    return tellScope();
  }
  offer(menu, value);
  menu.value = value;
  change();
  menu.focus();
});
on('focusin', '.card', (card) => {
  more.card = card.dataset.agentId ?? '';
  tellScope();
});
form.addEventListener('input', change);
// The fields are cleared only after this event.
form.addEventListener('reset', () => setTimeout(change));
form.addEventListener('submit', (event) => {
  event.preventDefault();
  one('#board .card:not([data-ui-hidden])')?.focus();
});
tellScope();
applyFilters();
