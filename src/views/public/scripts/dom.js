/** @type {(selector: string, within?: ParentNode) => HTMLElement[]} */
export const all = (selector, within = document) => [
  .../** @type {NodeListOf<HTMLElement>} */ (within.querySelectorAll(selector)),
];

/** @type {(selector: string, within?: ParentNode) => HTMLElement | null} */
export const one = (selector, within = document) => within.querySelector(selector);

/** @type {(event: Event, selector: string) => HTMLElement | null} The nearest match around an event's target. */
export const around = ({ target }, selector) => (target instanceof Element ? target.closest(selector) : null);

/**
 * Listens for an event on every match, those that come later too.
 * @type {<Type extends keyof DocumentEventMap>(type: Type, selector: string, listener: (element: HTMLElement, event: DocumentEventMap[Type]) => void) => void}
 */
export const on = (type, selector, listener) =>
  document.addEventListener(type, (event) => {
    const element = around(event, selector);
    if (element) listener(element, event);
  });

/** @type {(element: Element | null, text: string) => void} The same text again would cost a layout, and the selection. */
export const setText = (element, text) => {
  if (element && element.textContent !== text) element.textContent = text;
};

/** @type {(menu: HTMLSelectElement, value?: string | null, label?: string) => void} Adds an option that a menu lacks. */
export const offer = (menu, value, label) => {
  if (value && !menu.querySelector(`[value="${CSS.escape(value)}"]`)) menu.add(new Option(label ?? value, value));
};

/** @param {HTMLFormElement} form Its filled fields become the page's query. */
export function keepInUrl(form) {
  const query = new URLSearchParams();
  for (const [name, value] of new FormData(form)) if (value) query.set(name, String(value));
  history.replaceState(null, '', query.size > 0 ? `?${query}` : location.pathname);
}
