import { all, around, one } from './dom.js';

/** @type {Map<string, (event: KeyboardEvent) => void>} */
const shortcuts = new Map();

/** @type {(key: string, run: (event: KeyboardEvent) => void) => void} A key that works anywhere but in a field. */
export const shortcut = (key, run) => shortcuts.set(key, run);

/** @param {1 | -1} step */
function walk(step) {
  const stops = all('[data-stop]').filter((stop) => stop.checkVisibility());
  // A row's stop is its summary, which is beside the focus when that is in the opened part.
  const at = stops.findIndex((stop) =>
    (stop.matches('summary') ? stop.parentElement : stop)?.contains(document.activeElement),
  );
  const next = stops[at < 0 ? 0 : at + step];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: 'nearest' });
}

shortcut('j', () => walk(1));
shortcut('k', () => walk(-1));
shortcut('/', () => one('input[type=search]')?.focus());
shortcut('?', () => one('#shortcuts')?.togglePopover());

document.addEventListener('keydown', (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || event.defaultPrevented) return;
  if (one('dialog[open]')) return;
  const field = around(event, 'textarea, select, input:not([type=checkbox], [type=radio])');
  if (field) {
    if (event.key !== 'Escape') return;
    event.preventDefault();
    field.blur();
    /** @type {HTMLElement | null} */ (field.closest('[data-stop]'))?.focus();
  } else if (event.key === 'Enter') {
    if (event.target instanceof Element && event.target.matches('[data-stop]'))
      one('[data-opens]', event.target)?.click();
  } else if (shortcuts.has(event.key)) {
    event.preventDefault();
    shortcuts.get(event.key)?.(event);
  }
});
