// Puts each card where the server says, except that nothing moves under the pointer.
import { applyFilters } from './board-filters.js';
import { all, around, elementFrom, one } from './dom.js';
import { stageUpdates } from './live.js';
import { Packing } from './packing.js';

// A pointer that was left lying on a card must not keep a waiting agent from the top.
const RESTING_MS = 15_000;
const AFTER_TOUCH_MS = 2000;

const board = one('#board');
/** @type {Record<string, string[]>} */
let places = {};
/** @type {HTMLElement | null} */
let pointedAt = null;
let resting = 0;

/** @param {string} place */
const listOf = (place) => /** @type {HTMLElement} */ (one(`[data-place=${place}] .cards`));

const packing = board && new Packing(listOf('needs_you'), () => pointedAt !== null);

/** @param {Record<string, string>} fragments */
function addNewCards(fragments) {
  for (const [place, ids] of Object.entries(places)) {
    // A group that appeared now could push the card under the pointer into another column.
    const list = (one(`[data-place=${place}][hidden]`) && pointedAt?.parentElement) || listOf(place);
    for (const id of ids) {
      const html = fragments[id];
      if (html && !document.getElementById(id)) list.append(elementFrom(html));
    }
  }
}

const isInOrder = () =>
  Object.entries(places).every(([place, ids]) => [...listOf(place).children].map(({ id }) => id).join() === ids.join());

function arrange() {
  const wanted = new Set(Object.values(places).flat());
  for (const card of all('#board .card')) if (!wanted.has(card.id)) card.remove();
  for (const [place, ids] of Object.entries(places)) {
    const list = listOf(place);
    for (const [index, card] of ids.flatMap((id) => document.getElementById(id) ?? []).entries()) {
      const occupant = list.children[index] ?? null;
      // Where it exists, moveBefore keeps what is scrolled or open inside the card.
      if (card !== occupant) (list.moveBefore ?? list.insertBefore).call(list, card, occupant);
    }
  }
}

/** Moving a card ends the focus and the selection in it. This notes them, and gives a function that puts them back. */
function bookmark() {
  const focused = /** @type {HTMLElement | null} */ (document.activeElement);
  const { anchorNode, anchorOffset = 0, focusNode, focusOffset = 0, isCollapsed } = getSelection() ?? {};
  return () => {
    if (document.activeElement !== focused) focused?.focus({ preventScroll: true });
    if (!isCollapsed && anchorNode?.isConnected && focusNode?.isConnected)
      getSelection()?.setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset);
  };
}

function settle() {
  const misplaced = !isInOrder();
  one('#order-held')?.toggleAttribute('hidden', !(misplaced && pointedAt));
  const restore = misplaced && !pointedAt ? bookmark() : undefined;
  if (restore) arrange();
  applyFilters({ keepWidths: pointedAt !== null });
  packing?.pack();
  restore?.();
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

/**
 * @param {HTMLElement} board
 * @param {PointerEvent} event
 */
function followPointer(board, event) {
  // The gaps between cards count too, or the board would shift on the way from one to the next.
  const card = around(event, '.card') ?? (around(event, '.cards') && pointedAt);
  clearTimeout(resting);
  if (!card) return release(board);
  pointedAt = card;
  resting = setTimeout(release, event.pointerType === 'touch' ? AFTER_TOUCH_MS : RESTING_MS, board);
}

if (board) {
  stageUpdates((update, morph) => {
    const top = pointedAt?.getBoundingClientRect().top ?? 0;
    places = update.board ?? places;
    morph();
    addNewCards(update.fragments);
    settle();
    // A card that no longer matches the filter has no place to keep.
    if (pointedAt && !pointedAt.checkVisibility()) release(board);
    const shift = pointedAt ? pointedAt.getBoundingClientRect().top - top : 0;
    if (Math.abs(shift) >= 1) makeUpFor(board, shift);
  });

  for (const type of /** @type {const} */ (['pointermove', 'pointerdown']))
    document.addEventListener(type, (event) => followPointer(board, event));
  document.documentElement.addEventListener('mouseleave', () => release(board));
  document.addEventListener('visibilitychange', () => release(board));
}
