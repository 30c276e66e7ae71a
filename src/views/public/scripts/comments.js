// Draft comments on a diff. Each keeps the lines that it quotes, and finds them again when the diff has changed.
import { all, on, one, setText } from './dom.js';
import { kept } from './kept.js';
import { shortcut } from './keyboard.js';

/** @typedef {{ id: string, path: string, side: 'old' | 'new', from: number, to: number, quote: string[], around: (string | null)[], isOutdated?: boolean, text: string }} Draft */

/** @type {import('./kept.js').Kept<Draft[]>} */
const drafts = kept('comments', []);
const form = /** @type {HTMLFormElement} */ (one('#send-comments'));
const elsewhere = /** @type {HTMLElement} */ (one('#other-comments'));
const template = /** @type {HTMLTemplateElement} */ (one('#comment-box'));
/** @type {Map<string, HTMLElement>} */
const boxes = new Map();
/** @type {string | undefined} The draft that a range extends. */
let latest;

/** @type {(cell: Element) => Draft['side']} */
const sideOf = (cell) => (cell.matches('.removed') ? 'old' : 'new');
/** @param {HTMLElement} cell */
const numberOf = (cell) => Number(cell.dataset.n);
/** @param {HTMLElement} cell */
const quoteOf = (cell) => `${cell.matches('.added') ? '+' : cell.matches('.removed') ? '-' : ' '}${cell.textContent}`;
/** @type {(file: Element, side: Draft['side']) => HTMLElement[]} Side by side, a line that stays is there twice. */
const linesOf = (file, side) => all(side === 'old' ? 'td.removed' : 'td.line:not(.removed):last-child', file);
/** @param {string} path */
const fileNamed = (path) => all('.file').find(({ dataset }) => dataset.path === path);
/** @param {Draft[]} list */
const written = (list) => list.filter(({ text }) => text.trim());

/** @type {(cells: HTMLElement[], from: number, to: number) => (string | null)[]} The lines before and after, where they are shown. */
const linesAround = (cells, from, to) =>
  [from - 1, to + 1].map((number) => cells.find((cell) => numberOf(cell) === number)?.textContent ?? null);

/** @type {(draft: Draft, file: Element) => HTMLElement[]} Many lines read alike, so it moves only with its neighbours. */
function locate({ side, from, quote, around }, file) {
  const cells = linesOf(file, side);
  const texts = cells.map(({ textContent }) => textContent);
  const starts = cells.flatMap((cell, at) => {
    if (!quote.every((line, index) => texts[at + index] === line.slice(1))) return [];
    const number = numberOf(cell);
    const hasMovedHere =
      quoteOf(cell) === quote[0] &&
      linesAround(cells, number, number + quote.length - 1).every((text, index) => text === around[index]);
    return number === from || hasMovedHere ? { at, away: Math.abs(number - from) } : [];
  });
  const [best] = starts.sort((a, b) => a.away - b.away);
  return best ? cells.slice(best.at, best.at + quote.length) : [];
}

/** @param {Draft} draft */
function boxOf(draft) {
  const box = boxes.get(draft.id) ?? /** @type {HTMLElement} */ (template.content.firstElementChild?.cloneNode(true));
  boxes.set(draft.id, box);
  box.dataset.id = draft.id;
  const field = /** @type {HTMLTextAreaElement} */ (one('textarea', box));
  if (field.value !== draft.text) field.value = draft.text;
  const lines = draft.to > draft.from ? `${draft.from}–${draft.to}` : draft.from;
  setText(
    one('[data-place]', box),
    `${draft.path}:${lines}${draft.isOutdated ? ', which has changed since' : draft.side === 'old' ? ', removed' : ''}`,
  );
  setText(one('[data-quote]', box), draft.quote.join('\n'));
  return box;
}

/** @type {(box: HTMLElement, cell: HTMLElement) => void} */
function putUnder(box, cell) {
  const row = /** @type {HTMLTableRowElement} */ (cell.parentElement);
  let above = box.closest('tr')?.previousElementSibling;
  while (above?.matches('.comment-row')) above = above.previousElementSibling;
  if (above === row) return;
  const holder = Object.assign(document.createElement('tr'), { className: 'comment-row' });
  Object.assign(holder.insertCell(), { colSpan: row.cells.length }).append(box);
  row.after(holder);
}

function show() {
  const list = drafts.get();
  for (const cell of all('[data-commented]')) delete cell.dataset.commented;
  for (const draft of list) {
    const file = fileNamed(draft.path);
    const cells = file ? locate(draft, file) : [];
    const [first, last] = [cells[0], cells.at(-1)];
    if (first && last) Object.assign(draft, { from: numberOf(first), to: numberOf(last) });
    // They may still be in a file that is yet to load, or among what is committed.
    const isAllShown = !one('[name=scope]:checked') && (file ? one('.file-lines', file) : one('#files'));
    if (first || isAllShown) draft.isOutdated = !first;
    for (const cell of cells) cell.dataset.commented = '';
    const box = boxOf(draft);
    if (last) putUnder(box, last);
    else if (box.parentElement !== elsewhere) elsewhere.append(box);
  }
  for (const [id, box] of boxes) if (!list.some((draft) => draft.id === id) && boxes.delete(id)) box.remove();
  for (const row of all('.comment-row:not(:has(.comment))')) row.remove();
  elsewhere.hidden = !one('.comment', elsewhere);
  save(list);
}

/** @param {Draft[]} list */
function save(list) {
  drafts.set(list);
  const comments = written(list).sort((a, b) => a.path.localeCompare(b.path) || a.from - b.from);
  Object.assign(one('[name=comments]', form) ?? {}, { value: JSON.stringify({ comments }) });
  one('button', form)?.toggleAttribute('disabled', comments.length === 0);
  setText(one('[data-count]', form), comments.length === 1 ? '1 comment' : `${comments.length} comments`);
}

/** @type {(cell: HTMLElement, extending: boolean) => void} A second line while a comment is still empty makes a range, as a phone has no Shift. */
function commentOn(cell, extending) {
  const file = /** @type {HTMLElement} */ (cell.closest('.file'));
  const [list, path, side, number] = [drafts.get(), file.dataset.path ?? '', sideOf(cell), numberOf(cell)];
  const cells = linesOf(file, side);
  /** @type {(draft?: Draft) => HTMLElement[]} */
  const span = ({ from, to } = /** @type {Draft} */ ({ from: number, to: number })) =>
    cells.filter((line) => numberOf(line) >= Math.min(from, number) && numberOf(line) <= Math.max(to, number));
  /** @param {Draft} draft */
  const hasNoGap = (draft) => span(draft).length === Math.max(draft.to, number) - Math.min(draft.from, number) + 1;
  const open = list.find(
    (draft) =>
      draft.id === latest &&
      draft.path === path &&
      draft.side === side &&
      (extending || !draft.text) &&
      hasNoGap(draft),
  );
  const [from, to] = [Math.min(open?.from ?? number, number), Math.max(open?.to ?? number, number)];
  const [quote, around] = [span(open).map(quoteOf), linesAround(cells, from, to)];
  latest = open?.id ?? `${Date.now()}-${Math.random()}`;
  drafts.set([
    ...written(list).filter((draft) => draft !== open),
    { id: latest, path, side, from, to, quote, around, text: open?.text ?? '' },
  ]);
  show();
  one('textarea', boxes.get(latest))?.focus();
}

on('click', 'td.no', (number, { shiftKey }) => {
  const next = number.nextElementSibling;
  commentOn(/** @type {HTMLElement} */ (next?.matches('.line') ? next : next?.nextElementSibling), shiftKey);
});
for (const key of ['c', 'C'])
  shortcut(key, () => {
    const cell = one('td.line:focus');
    if (cell) commentOn(cell, key === 'C');
  });

on('input', '.comment', (box) => {
  const text = /** @type {HTMLTextAreaElement} */ (one('textarea', box)).value;
  save(drafts.get().map((draft) => (draft.id === box.dataset.id ? { ...draft, text } : draft)));
});
on('click', '.comment:has([data-delete])', (box, { target }) => {
  if (!(target instanceof Element && target.matches('[data-delete]'))) return;
  drafts.set(drafts.get().filter(({ id }) => id !== box.dataset.id));
  show();
});
// Escape goes back to the line, so that the keyboard can go on from there.
on('keyup', 'body', (_, { key }) => {
  const line =
    key === 'Escape' &&
    one('.line:last-child, .line', boxes.get(latest ?? '')?.closest('tr')?.previousElementSibling ?? document.head);
  if (line && document.activeElement === document.body) Object.assign(line, { tabIndex: -1 }).focus();
});

/** @type {Draft[]} */
let sent = [];
on('htmx:config:request', '#send-comments', () => {
  sent = written(drafts.get());
});
on('htmx:finally:request', '#send-comments', (_, { detail }) => {
  if ((detail.ctx.response?.status ?? 500) >= 400) return;
  drafts.set(drafts.get().filter(({ id, text }) => !sent.some((one) => one.id === id && one.text === text)));
  show();
});

document.addEventListener('htmx:after:swap', ({ detail }) => detail.ctx?.sourceElement === document.body || show());
addEventListener('focus', show);
show();
