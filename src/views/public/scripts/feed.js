// htmx fetches and swaps the feed's rows. This keeps them from moving what the user is reading.

import { all, on, one, setText } from './dom.js';
import { onUpdate, swap } from './live.js';

const MOST_ROWS = 300;
// What one swap can add.
const PAGE_ROWS = 100;
const SCROLLED_PX = 24;

const list = /** @type {HTMLElement} */ (one('#rows'));
const newer = /** @type {HTMLElement} */ (one('#feed-newer'));
/** The newest event that the feed has considered, in the order of commit. It is empty until the first rows come. */
const considered = /** @type {HTMLInputElement} */ (one('#feed-seq'));
const scroller = list.closest('aside') ?? document.documentElement;

let latest = 0;
/** Events that came during a pause, and whether the count is only a lower bound. */
let missed = { count: 0, more: false };
/** Paging back has dropped the newest rows. */
let headless = false;
/** How far the feed has scrolled by itself, to keep the row that is being read in place. */
let pushed = 0;

const rows = () => all('li', list);
// checkVisibility() would work out the whole page's styles at every update.
const isHidden = () => document.hidden || list.closest('[hidden]') !== null;
/** @param {Element | undefined} row */
const idOf = (row) => Number(row?.getAttribute('data-event'));

/** The lowest row that is open, selected or focused by keyboard. */
function rowInUse() {
  const selected = getSelection()?.type === 'Range' ? (getSelection()?.anchorNode ?? null) : null;
  return rows().findLast((row) => one('details[open], :focus-visible', row) || row.contains(selected));
}

function isPaused() {
  const row = rowInUse();
  pushed = row ? Math.min(pushed, scroller.scrollTop) : 0;
  if (scroller.scrollTop > pushed + SCROLLED_PX) return true;
  // Catching up would then take the row away.
  return row !== undefined && (!newer.hidden || rows().indexOf(row) >= MOST_ROWS - PAGE_ROWS);
}

/** Asks for what the stream has not brought: it has no filters, and a hidden feed takes nothing from it. */
export function catchUp() {
  if (isHidden() || one('#feed .htmx-request')) return;
  if (considered.value === '' || (!newer.hidden && !isPaused())) newer.dispatchEvent(new Event('reload'));
  else if (latest > Number(considered.value)) considered.dispatchEvent(new Event('behind'));
}

on('htmx:before:swap', '#feed', (_feed, event) => {
  const fragments = event.detail.tasks.map(({ fragment }) => fragment);
  const { rows: kind, seq, more } = fragments.flatMap((part) => all('[data-rows]', part))[0]?.dataset ?? {};
  if (!kind) return;
  const added = fragments.flatMap((part) => all('li', part));
  considered.value = seq ?? considered.value;
  if (kind === 'newest') [missed, headless] = [{ count: 0, more: false }, false];
  if (kind === 'newer' && (isPaused() || !newer.hidden || more !== undefined)) {
    missed = { count: missed.count + added.length, more: missed.more || more !== undefined };
    event.preventDefault();
  } else if (kind !== 'newest') {
    // An event that waited in the outbox may belong below the last row, where paging back will find it.
    const lowest = kind === 'newer' && one('#feed-older:not([hidden])') ? idOf(rows().at(-1)) : 0;
    for (const row of added) if (idOf(row) < lowest || one(`#${row.id}`)) row.remove();
    keepInPlace(kind === 'older' ? rows().at(-1) : rowInUse(), kind);
  }
  showMissed();
});

/** @type {(anchor: HTMLElement | undefined, kind: string) => void} Orders and trims the rows once they are swapped in. */
function keepInPlace(anchor, kind) {
  const [top = 0, scrolled] = [anchor?.getBoundingClientRect().top, scroller.scrollTop];
  queueMicrotask(() => {
    const ordered = rows().sort((a, b) => idOf(b) - idOf(a));
    // From the bottom up, only a row that came late has to move.
    ordered.reduceRight(
      (below, row) => (row.nextElementSibling === below ? row : list.insertBefore(row, below)),
      /** @type {Element | null} */ (null),
    );
    const surplus = kind === 'older' ? ordered.slice(0, -MOST_ROWS) : ordered.slice(MOST_ROWS);
    for (const row of surplus) row.remove();
    if (surplus.length > 0 && kind === 'older') headless = true;
    else if (surplus.length > 0) one('#feed-older')?.removeAttribute('hidden');
    if (anchor) scroller.scrollBy(0, anchor.getBoundingClientRect().top - top);
    if (kind === 'newer') pushed += scroller.scrollTop - scrolled;
    showMissed();
  });
}

function showMissed() {
  newer.hidden = missed.count === 0 && !headless;
  setText(one('span', newer), missed.count > 0 ? `${missed.count}${missed.more ? '+' : ''} new` : 'Newest');
}

onUpdate(({ first, after, seq, rows: html }) => {
  // The server has come back with another database.
  if (first && seq < Number(considered.value)) considered.value = '';
  latest = seq;
  const isFiltered = one('#feed-filters') && location.search !== '';
  const follows = considered.value === String(after) && !one('#feed .htmx-request');
  if (html && follows && !isFiltered && !isHidden()) swap(html, list);
  catchUp();
});
on('htmx:finally:request', '#feed', (_feed, { detail }) => detail.ctx.response?.status === 200 && setTimeout(catchUp));
document.addEventListener('scroll', catchUp, { capture: true, passive: true });
newer.addEventListener('click', () => {
  for (const details of all('details[open]', list)) details.removeAttribute('open');
  scroller.scrollTo(0, 0);
});
