import { all, keepInUrl, offer, one } from './dom.js';
import { filterFeed } from './feed.js';

const form = /** @type {HTMLFormElement | null} */ (one('#feed-filters'));

/**
 * @param {HTMLFormElement} form
 * @param {'shown' | 'new'} rows
 */
function apply(form, rows) {
  const filters = keepInUrl(form);
  one('#export')?.setAttribute('href', `/logging/export?${filters}`);
  filterFeed(filters, rows);
}

/**
 * The menus learn of sessions and projects that began after the page was loaded.
 * @param {HTMLFormElement} form
 * @param {HTMLElement} page
 */
function offerChoices(form, page) {
  for (const { dataset } of all('li', page)) {
    for (const name of ['type', 'machine', 'project']) offer(form[name], dataset[name]);
    offer(form.session_id, dataset.session, `${dataset.project} #${dataset.session?.slice(0, 8)}`);
  }
}

if (form) {
  form.addEventListener('input', () => apply(form, 'new'));
  form.addEventListener('submit', (event) => event.preventDefault());
  one('#feed')?.addEventListener('rows', (event) => offerChoices(form, /** @type {CustomEvent} */ (event).detail));
  apply(form, 'shown');
}
