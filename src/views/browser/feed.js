// The event feed. The stream says that there are new events, and the feed asks for those that match its filters.
import { all, around, elementFrom, one, setText } from './dom.js';
import { isConnected, onUpdate } from './live.js';
import { localiseTimes } from './times.js';
import { toast } from './toast.js';

const MOST_ROWS = 300;
// What one fetch can add.
const PAGE_ROWS = 100;
const REFRESH_GAP_MS = 250;
const SCROLLED_PX = 24;

const feed = one('#feed');
const list = /** @type {HTMLElement} */ (one('#feed .rows'));
const older = /** @type {HTMLElement} */ (one('#feed-older'));
const newer = /** @type {HTMLElement} */ (one('#feed-newer'));
const scroller = feed?.closest('aside') ?? document.documentElement;

let filters = new URLSearchParams();
/** The newest event that the server has, and the newest that the feed has considered, in the order of commit. */
let latest = 0;
let considered = Number(list?.dataset.seq ?? Number.NaN);
/** Events that came during a pause, and whether the count is only a lower bound. */
let missed = { count: 0, more: false };
/** Paging back has dropped the newest rows. */
let headless = false;
/** How far the feed has scrolled by itself, to keep the row that is being read in place. */
let pushed = 0;
let working = Promise.resolve();
let refreshing = false;

/** @param {Element | null} row */
const idOf = (row) => Number(row?.getAttribute('data-event'));

/**
 * Requests take turns, so that each sees what the one before has done.
 * @param {() => Promise<void>} work
 */
function inTurn(work) {
  working = working.then(work).then(showState, ({ message }) => {
    if (isConnected()) toast(message);
  });
  return working;
}

/** @param {string} path */
async function fetchFragment(path) {
  const response = await fetch(path);
  if (!response.ok) throw new Error((await response.json()).message);
  return response.text();
}

/** @param {Record<string, number>} position */
async function fetchRows(position = {}) {
  const query = new URLSearchParams([...filters, ...Object.entries(position).map(([name, at]) => [name, String(at)])]);
  const page = elementFrom(await fetchFragment(`/logging/rows?${query}`));
  localiseTimes(page);
  feed?.dispatchEvent(new CustomEvent('rows', { detail: page }));
  return { rows: all('li', page), seq: Number(page.dataset.seq), more: page.dataset.more === 'true' };
}

/** The lowest row that is open, selected or focused by keyboard. */
function rowInUse() {
  const selection = document.getSelection();
  const selected = selection?.type === 'Range' ? selection.anchorNode : null;
  return all('li', list).findLast((row) => one('details[open], :focus-visible', row) || row.contains(selected));
}

function isPaused() {
  const row = rowInUse();
  pushed = row ? Math.min(pushed, scroller.scrollTop) : 0;
  if (scroller.scrollTop > pushed + SCROLLED_PX) return true;
  // Catching up would then take the row away.
  return row !== undefined && (headless || missed.count > 0 || all('li', list).indexOf(row) >= MOST_ROWS - PAGE_ROWS);
}

async function showNewest() {
  const { rows, seq, more } = await fetchRows();
  // A row that is there already stays, open or not.
  const present = new Map(all('li', list).map((row) => [idOf(row), row]));
  list.replaceChildren(...rows.map((row) => present.get(idOf(row)) ?? row));
  [considered, missed, headless, older.hidden] = [seq, { count: 0, more: false }, false, !more];
}

async function showNewer() {
  if (Number.isNaN(considered) || (!isPaused() && (headless || missed.count > 0))) return showNewest();
  if (latest <= considered) return;
  const { rows, seq, more } = await fetchRows({ after: considered });
  considered = seq;
  if (isPaused() || (more && rowInUse())) missed = { count: missed.count + rows.length, more: missed.more || more };
  else if (more) await showNewest();
  else insert(rows);
}

/** @param {HTMLElement[]} rows Newest first. One that waited in the outbox belongs further down. */
function insert(rows) {
  const inUse = rowInUse();
  const [top = 0, scrolled] = [inUse?.getBoundingClientRect().top, scroller.scrollTop];
  let next = list.firstElementChild;
  for (const row of rows) {
    while (next && idOf(next) > idOf(row)) next = next.nextElementSibling;
    if (next ? idOf(next) !== idOf(row) : older.hidden) list.insertBefore(row, next);
  }
  for (const row of [...list.children].slice(MOST_ROWS)) {
    row.remove();
    older.hidden = false;
  }
  if (inUse) scroller.scrollBy(0, inUse.getBoundingClientRect().top - top);
  pushed += scroller.scrollTop - scrolled;
}

async function showOlder() {
  const last = list.lastElementChild;
  if (older.hidden || !last) return;
  const { rows, more } = await fetchRows({ before: idOf(last) });
  const { top } = last.getBoundingClientRect();
  list.append(...rows);
  older.hidden = !more;
  for (const row of [...list.children].slice(0, -MOST_ROWS)) {
    row.remove();
    headless = true;
  }
  scroller.scrollBy(0, last.getBoundingClientRect().top - top);
}

function showState() {
  newer.hidden = missed.count === 0 && !headless;
  setText(one('span', newer), missed.count > 0 ? `${missed.count}${missed.more ? '+' : ''} new` : 'Newest');
  one('#feed-empty')?.toggleAttribute('hidden', list.childElementCount > 0);
  one('[data-when-filtered]')?.toggleAttribute('hidden', filters.size === 0);
}

/** Catches up, at once after a quiet time and a few times a second under traffic. */
export async function refreshFeed() {
  const isBehind = !(latest <= considered) || (!newer?.hidden && !isPaused());
  if (refreshing || document.hidden || !feed?.checkVisibility() || !isBehind) return;
  refreshing = true;
  await inTurn(showNewer);
  setTimeout(() => {
    refreshing = false;
    if (isConnected()) refreshFeed();
  }, REFRESH_GAP_MS);
}

/**
 * @param {URLSearchParams} chosen
 * @param {'shown' | 'new'} rows Whether the page came with the rows for these filters.
 */
export function filterFeed(chosen, rows) {
  filters = chosen;
  // While the user types, only the latest text is searched for.
  if (rows === 'new') inTurn(async () => (filters === chosen ? showNewest() : undefined));
  else showState();
}

/** @param {Event} event */
async function fillOpenedRow(event) {
  const detail = one('details[open] .row-detail:empty', around(event, 'li') ?? list);
  if (!detail) return refreshFeed();
  try {
    detail.innerHTML = await fetchFragment(`/logging/rows/${idOf(detail.closest('li'))}`);
  } catch (error) {
    toast(/** @type {Error} */ (error).message);
  }
}

if (feed) {
  onUpdate(({ seq, first }) => {
    // The server has come back with another database.
    if (first && seq < considered) considered = Number.NaN;
    latest = seq;
    refreshFeed();
  });
  list.addEventListener('toggle', fillOpenedRow, { capture: true });
  document.addEventListener('scroll', refreshFeed, { capture: true, passive: true });
  older.addEventListener('click', () => inTurn(showOlder));
  new IntersectionObserver(([end]) => end?.isIntersecting && inTurn(showOlder)).observe(older);
  newer.addEventListener('click', () => {
    for (const details of all('details[open]', list)) details.removeAttribute('open');
    scroller.scrollTo(0, 0);
    inTurn(showNewest);
  });
}
