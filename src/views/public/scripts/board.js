// Puts each card where the server says, except that nothing moves under the pointer.
import { applyFilters, noteCrowd } from './board-filters.js';
import { all, around, one } from './dom.js';
import { stageUpdates } from './live.js';
import { Packing } from './packing.js';

// A pointer that was left lying on a card must not keep a waiting agent from the top.
const RESTING_MS = 15_000;
const AFTER_TOUCH_MS = 2000;

const board = /** @type {HTMLElement} */ (one('#board'));
/** @type {Record<string, string[]>} */
let places = {};
/** @type {HTMLElement | null} */
let pointedAt = null;
let resting = 0;
let hasSelection = false;

/** @param {string} place */
const listOf = (place) => /** @type {HTMLElement} */ (one(`[data-place=${place}] .cards`));

const packing = new Packing(listOf('needs_you'), () => pointedAt !== null);

/** Gives each new card an empty element, for its fragment to be swapped into. */
function makeRoom() {
  for (const [place, ids] of Object.entries(places)) {
    // A group that appeared now could push the card under the pointer into another column.
    const list =
      (place !== 'rest' && one(`[data-place=${place}][hidden]`) && pointedAt?.parentElement) || listOf(place);
    for (const id of ids) if (!one(`#${id}`)) list.append(Object.assign(document.createElement('article'), { id }));
  }
}

const isInOrder = () =>
  Object.entries(places).every(([place, ids]) => [...listOf(place).children].map(({ id }) => id).join() === ids.join());

function arrange() {
  const wanted = new Set(Object.values(places).flat());
  for (const card of all('#board .cards > *')) if (!wanted.has(card.id)) card.remove();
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
  // Asking a selection for its place costs a layout.
  const selection = hasSelection ? getSelection() : null;
  const { anchorNode, anchorOffset = 0, focusNode, focusOffset = 0, isCollapsed } = selection ?? {};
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
  packing.pack();
  restore?.();
}

/**
 * Cards above the pointer can still grow and shrink. Scrolling makes up for that, with margins where the page ends.
 * @param {number} shift How far the card under the pointer has moved down.
 */
function makeUpFor(shift) {
  const wanted = scrollY + shift;
  if (wanted < 0) board.style.marginTop = `${(Number.parseFloat(board.style.marginTop) || 0) - wanted}px`;
  document.body.style.minHeight = `${wanted + innerHeight}px`;
  scrollTo({ top: wanted });
}

function release() {
  if (!pointedAt) return;
  pointedAt = null;
  board.style.marginTop = document.body.style.minHeight = '';
  settle();
}

/** @param {PointerEvent} event */
function followPointer(event) {
  // The gaps between cards count too, or the board would shift on the way from one to the next.
  const card = around(event, '.card') ?? (around(event, '.cards:not(#folds)') && pointedAt);
  clearTimeout(resting);
  if (!card) return release();
  pointedAt = card;
  resting = setTimeout(release, event.pointerType === 'touch' ? AFTER_TOUCH_MS : RESTING_MS);
}

stageUpdates((update, morph) => {
  const top = pointedAt?.getBoundingClientRect().top ?? 0;
  places = update.board ?? places;
  noteCrowd(update);
  makeRoom();
  morph();
  settle();
  // A card that no longer matches the filter has no place to keep.
  if (pointedAt && !pointedAt.checkVisibility()) release();
  const shift = pointedAt ? pointedAt.getBoundingClientRect().top - top : 0;
  if (Math.abs(shift) >= 1) makeUpFor(shift);
});

document.addEventListener('selectionchange', () => {
  hasSelection = true;
});
document.addEventListener('pointermove', followPointer);
document.addEventListener('pointerdown', followPointer);
document.documentElement.addEventListener('mouseleave', release);
document.addEventListener('visibilitychange', release);
