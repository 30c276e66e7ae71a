import { all, keepInUrl, offer, on, one } from './dom.js';
import './feed.js';

const form = /** @type {HTMLFormElement} */ (one('#feed-filters'));

function followFilters() {
  keepInUrl(form);
  one('#export')?.setAttribute('href', `/logging/export${location.search}`);
}

followFilters();
form.addEventListener('input', followFilters);
form.addEventListener('submit', (event) => event.preventDefault());

// The menus learn of sessions and projects that began after the page was loaded.
on('htmx:before:swap', '#feed', (_feed, { detail }) => {
  for (const row of detail.tasks.flatMap(({ fragment }) => all('li', fragment))) {
    const { dataset } = row;
    for (const name of ['type', 'machine', 'project']) offer(form[name], dataset[name]);
    offer(form.session_id, dataset.session, row.querySelector('.row-session')?.textContent?.replace(/ · .*/, ''));
  }
});
