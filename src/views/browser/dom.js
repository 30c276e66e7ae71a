/**
 * @param {string} selector
 * @param {ParentNode} within
 * @returns {HTMLElement[]}
 */
export const all = (selector, within = document) => [
  .../** @type {NodeListOf<HTMLElement>} */ (within.querySelectorAll(selector)),
];

/**
 * @param {string} selector
 * @param {ParentNode} within
 * @returns {HTMLElement | null}
 */
export const one = (selector, within = document) => within.querySelector(selector);

/**
 * The nearest match around an event's target.
 * @param {Event} event
 * @param {string} selector
 * @returns {HTMLElement | null}
 */
export const around = ({ target }, selector) => (target instanceof Element ? target.closest(selector) : null);

/**
 * Listens for an event on every match, those that come later too.
 * @template {keyof DocumentEventMap} Type
 * @param {Type} type
 * @param {string} selector
 * @param {(element: HTMLElement, event: DocumentEventMap[Type]) => void} listener
 */
export function on(type, selector, listener) {
  document.addEventListener(type, (event) => {
    const element = around(event, selector);
    if (element) listener(element, event);
  });
}

/**
 * Writing the same text again would cost a layout, and the user's selection.
 * @param {Element | null} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element && element.textContent !== text) element.textContent = text;
}

/**
 * The element that a fragment from the server describes.
 * @param {string} html
 */
export function elementFrom(html) {
  const template = Object.assign(document.createElement('template'), { innerHTML: html });
  return /** @type {HTMLElement} */ (document.adoptNode(template.content).firstElementChild);
}

/**
 * Adds an option to a menu that lacks it.
 * @param {HTMLSelectElement} menu
 * @param {string | null | undefined} value
 * @param {string} [label]
 */
export function offer(menu, value, label) {
  if (value && ![...menu.options].some((option) => option.value === value)) menu.add(new Option(label ?? value, value));
}

/**
 * Puts a form's filled fields into the page's URL, and gives them.
 * @param {HTMLFormElement} form
 */
export function keepInUrl(form) {
  const query = new URLSearchParams();
  for (const [name, value] of new FormData(form)) if (value) query.set(name, String(value));
  history.replaceState(null, '', query.size > 0 ? `?${query}` : location.pathname);
  return query;
}
