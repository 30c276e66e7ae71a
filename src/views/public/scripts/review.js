// The Changes page: keeping it current, the viewed ticks, and moving through it by keyboard.
import './comments.js';
import { all, on, one } from './dom.js';
import { kept } from './kept.js';
import { hasKey } from './key.js';
import { shortcut } from './keyboard.js';
import './toast.js';

const LAYOUT = 'headspace.split';
const REFRESH_MS = 3000;
// The user's own editor changes files with no word to any card.
const REFRESH_ANYWAY_MS = 20_000;

const view = /** @type {HTMLElement} */ (one('#review-view'));
const split = /** @type {HTMLInputElement} */ (one('[name=layout]', view));
/** @type {import('./kept.js').Kept<Record<string, string>>} The version at which each file was viewed. */
const viewed = kept('viewed', {});

let [askedAt, isStale] = [0, false];
function refresh() {
  // A comment that is being typed would lose the keyboard if its file were drawn again.
  if (!hasKey() || document.hidden || view.matches('.htmx-request') || one('.comment textarea:focus')) return;
  if (!isStale && performance.now() - askedAt < REFRESH_ANYWAY_MS) return;
  [askedAt, isStale] = [performance.now(), false];
  view.dispatchEvent(new Event('reload'));
}

split.checked = localStorage.getItem(LAYOUT) === 'on' && split.checkVisibility();
split.addEventListener('change', () => localStorage.setItem(LAYOUT, split.checked ? 'on' : 'off'));
on('change', '[name=scope]', (box) =>
  history.replaceState(null, '', box.matches(':checked') ? '?scope=uncommitted' : location.pathname),
);
view.addEventListener('refresh', () => {
  isStale = true;
});
addEventListener('DOMContentLoaded', () => {
  isStale = true;

  refresh();
});
setInterval(refresh, REFRESH_MS);

/** @type {(file: HTMLElement, isViewed: boolean) => void} */
function showViewed(file, isViewed) {
  Object.assign(one('.viewed input', file) ?? {}, { checked: isViewed });
  one(`#to-${file.id}`)?.toggleAttribute('data-ui-viewed', isViewed);
}

const known = new WeakSet();
document.addEventListener('htmx:after:swap', () => {
  const versions = viewed.get();
  for (const file of all('.file')) {
    const [lines, isViewed] = [one('details', file), versions[file.dataset.path ?? ''] === file.dataset.version];
    showViewed(file, isViewed);
    if (isViewed && lines && !known.has(lines)) lines.removeAttribute('open');
    known.add(lines ?? file);
  }
});

on('change', '.file', (file, { target }) => {
  if (!(target instanceof HTMLInputElement)) return;
  const { path = '', version = '' } = file.dataset;
  viewed.set({ ...viewed.get(), [path]: target.checked ? version : '' });
  showViewed(file, target.checked);
  one('details', file)?.toggleAttribute('open', !target.checked);
  one('summary', file)?.focus();
});

on('click', '#file-list a', (link) => one(`${link.getAttribute('href')} details`)?.setAttribute('open', ''));

/** @param {HTMLElement | null | undefined} cell */
function moveTo(cell) {
  if (!cell) return;
  cell.tabIndex = -1;
  cell.focus({ preventScroll: true });
  cell.scrollIntoView({ block: 'center' });
}

/** @type {(selector: string, step: 1 | -1) => HTMLElement | undefined} The nearest that is shown, after or before the focus. */
function nearest(selector, step) {
  const here = document.activeElement ?? document.body;
  const side = step > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const isNext = (/** @type {Element} */ cell) =>
    (here.compareDocumentPosition(cell) & side) !== 0 &&
    cell.parentElement !== here.parentElement &&
    cell.checkVisibility();
  return step > 0 ? all(selector).find(isNext) : all(selector).findLast(isNext);
}

// A change begins where a changed row follows one that is not. A file that is yet to load is a stop too, and then loads.
const CHANGE = 'tr:not(:has(.added, .removed), .comment-row) + tr > :is(.added, .removed), details[open] > .pending';
shortcut('n', () => moveTo(nearest(CHANGE, 1)));
shortcut('p', () => moveTo(nearest(CHANGE, -1)));
shortcut('x', () => one('.viewed input', document.activeElement?.closest('.file') ?? document.head)?.click());
/** @type {{ line: string, was: Element } | undefined} Where the keyboard was before the layout changed. */
let place;
shortcut('s', () => {
  const was = one('td.line:focus');
  place = was
    ? { line: `#${was.closest('.file')?.id} td.${was.classList[1]}[data-n="${was.dataset.n}"]`, was }
    : undefined;
  if (split.checkVisibility()) split.click();
});
document.addEventListener('htmx:after:swap', () => {
  const cell = place && !place.was.isConnected && one(place.line);
  if (!cell) return;
  place = undefined;
  moveTo(cell);
});
on('keydown', 'td.line', (cell, event) => {
  const across = {
    ArrowLeft: cell.previousElementSibling?.previousElementSibling,
    ArrowRight: cell.nextElementSibling?.nextElementSibling,
  }[event.key];
  const step = /** @type {1 | -1 | undefined} */ ({ ArrowDown: 1, ArrowUp: -1 }[event.key]);
  if (step) event.preventDefault();
  if (step)
    moveTo(nearest(cell.matches('.split :not(:last-child)') ? '.line:not(:last-child)' : '.line:last-child', step));
  else if (across instanceof HTMLElement && across.matches('.line')) moveTo(across);
});
