// Puts each card where the server says, except that nothing moves under the pointer.
import { applyFilters } from './board-filters.js';
import { all, around, elementFrom, one } from './dom.js';
import { stageUpdates } from './live.js';

// A pointer that was left lying on a card must not keep a waiting agent from the top.
const RESTING_MS = 15_000;

const board = one('#board');
/** @type {Record<string, string[]>} */
let places = {};
/** @type {HTMLElement | null} */
let pointedAt = null;
let resting = 0;

/** @param {string} place */
const listOf = (place) => /** @type {HTMLElement} */ (one(`[data-place=${place}] .cards`));

/** @param {Record<string, string>} fragments */
function addNewCards(fragments) {
  for (const [place, ids] of Object.entries(places)) {
    for (const id of ids) {
      const html = fragments[id];
      if (html && !document.getElementById(id)) listOf(place).append(elementFrom(html));
    }
  }
}

const isInOrder = () =>
  Object.entries(places).every(([place, ids]) => [...listOf(place).children].map(({ id }) => id).join() === ids.join());

function arrange() {
  const focused = /** @type {HTMLElement | null} */ (document.activeElement);
  const wanted = new Set(Object.values(places).flat());
  for (const card of all('#board .card')) if (!wanted.has(card.id)) card.remove();
  const keep = document.getSelection()?.anchorNode ?? focused;
  for (const [place, ids] of Object.entries(places)) {
    const list = listOf(place);
    const cards = ids.flatMap((id) => document.getElementById(id) ?? []);
    for (const [index, card] of cards.entries()) {
      // A move would end the user's selection, so the others make way for the card that has it.
      if (card.parentElement !== list || !card.contains(keep)) move(list, card, list.children[index]);
      else while (list.children[index] !== card) move(list, list.children[index]);
    }
  }
  if (document.activeElement !== focused) focused?.focus({ preventScroll: true });
}

/**
 * @param {HTMLElement} list
 * @param {Element | undefined} card
 * @param {Element | null} before
 */
function move(list, card, before = null) {
  // Where it exists, moveBefore keeps what is scrolled or open inside the card.
  if (card && card !== before) (list.moveBefore ?? list.insertBefore).call(list, card, before);
}

function settle() {
  const held = !isInOrder() && pointedAt !== null;
  if (!isInOrder() && !held) arrange();
  one('#order-held')?.toggleAttribute('hidden', !held);
  applyFilters();
}

/**
 * Cards above the pointer can still grow and shrink. Scrolling makes up for that, with margins where the page ends.
 * @param {HTMLElement} board
 * @param {number} shift How far the card under the pointer has moved down.
 */
function makeUpFor(board, shift) {
  const wanted = scrollY + shift;
  if (wanted < 0) board.style.marginTop = `${(Number.parseFloat(board.style.marginTop) || 0) - wanted}px`;
  document.body.style.minHeight = `${wanted + innerHeight}px`;
  scrollTo({ top: wanted });
}

/** @param {HTMLElement} board */
function release(board) {
  if (!pointedAt) return;
  pointedAt = null;
  board.style.marginTop = document.body.style.minHeight = '';
  settle();
}

if (board) {
  stageUpdates((update, morph) => {
    const top = pointedAt?.getBoundingClientRect().top ?? 0;
    places = update.board ?? places;
    morph();
    addNewCards(update.fragments);
    settle();
    const shift = (pointedAt?.getBoundingClientRect().top ?? 0) - top;
    if (Math.abs(shift) >= 1) makeUpFor(board, shift);
  });

  document.addEventListener('pointermove', (event) => {
    // The gaps between cards count too, or the board would shift on the way from one to the next.
    const card =
      event.pointerType === 'touch' ? null : (around(event, '.card') ?? (around(event, '.cards') && pointedAt));
    clearTimeout(resting);
    if (!card) return release(board);
    pointedAt = card;
    resting = setTimeout(release, RESTING_MS, board);
  });
  document.documentElement.addEventListener('pointerleave', () => release(board));
  document.addEventListener('visibilitychange', () => release(board));
}
