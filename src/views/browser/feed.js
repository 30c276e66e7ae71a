// The event feed. The stream says that there are new events, and the feed asks for those that match its filters.
import { all, around, elementFrom, one, setText } from './dom.js';
import { isConnected, onUpdate } from './live.js';
import { localiseTimes } from './times.js';
import { toast } from './toast.js';

const MOST_ROWS = 300;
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

const isPaused = () =>
  scroller.scrollTop > SCROLLED_PX ||
  one('details[open], :focus-visible', list) !== null ||
  (document.getSelection()?.type === 'Range' && list.contains(document.getSelection()?.anchorNode ?? null));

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
  if (isPaused()) missed = { count: missed.count + rows.length, more: missed.more || more };
  else if (more) await showNewest();
  else insert(rows);
}

/** @param {HTMLElement[]} rows Newest first. One that waited in the outbox belongs further down. */
function insert(rows) {
  let next = list.firstElementChild;
  for (const row of rows) {
    while (next && idOf(next) > idOf(row)) next = next.nextElementSibling;
    if (next ? idOf(next) !== idOf(row) : older.hidden) list.insertBefore(row, next);
  }
  for (const row of [...list.children].slice(MOST_ROWS)) {
    row.remove();
    older.hidden = false;
  }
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
