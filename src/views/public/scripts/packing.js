// In rows, one tall request would push the next row off the screen. So when those who need the user outnumber the
// columns, each goes under the shortest one, in the first layout that shows every request.
import { all, one } from './dom.js';

// See request.css. The last is for when no layout shows them all.
const LAYOUTS = ['roomy', 'narrow', 'half', 'short'];

export class Packing {
  #list;
  #isHeld;
  /** @type {WeakMap<HTMLElement, number>} */
  #columnOf = new WeakMap();
  #columns = 1;
  #chosenFor = { screen: '', requests: '' };
  #sizes = new ResizeObserver(() => requestAnimationFrame(() => this.pack()));

  /**
   * @param {HTMLElement} list
   * @param {() => boolean} isHeld While it is, no card changes its column or its width.
   */
  constructor(list, isHeld) {
    this.#list = list;
    this.#isHeld = isHeld;
    addEventListener('resize', () => this.pack());
    this.pack();
  }

  pack() {
    const cards = all('.card:not([data-ui-hidden])', this.#list);
    if (cards.length === 0 || one('.as-list')) return;
    // A request's form comes a moment after it, once its hook is held.
    const parts = cards.flatMap((card) => all('.request, .answer', card));
    // Unlike innerHeight, it stays the same when a phone hides its address bar.
    const height = document.documentElement.clientHeight;
    const now = { screen: `${this.#list.clientWidth}x${height}`, requests: parts.map(({ id }) => id).join() };
    // Trying the layouts loses a reader's place in a long request, so it is not done at every update.
    const stays =
      now.screen === this.#chosenFor.screen && (now.requests === this.#chosenFor.requests || this.#isHeld());
    if (stays) return this.#stack(cards);
    this.#chosenFor = now;
    this.#sizes.disconnect();
    for (const card of all('.card', this.#list)) this.#sizes.observe(card);
    for (const layout of LAYOUTS) {
      this.#use(layout);
      this.#stack(cards);
      if (parts.every((part) => part.getBoundingClientRect().bottom + scrollY <= height)) return;
    }
  }

  /** @param {string} layout */
  #use(layout) {
    this.#list.dataset.layout = layout;
    this.#list.classList.remove('packed');
    this.#columns = getComputedStyle(this.#list).gridTemplateColumns.split(' ').length;
    this.#columnOf = new WeakMap();
  }

  /** @param {HTMLElement[]} cards */
  #stack(cards) {
    if (!this.#list.classList.toggle('packed', this.#columns > 1 && cards.length > this.#columns)) return;
    const gap = Number.parseFloat(getComputedStyle(this.#list).rowGap);
    const heights = cards.map(({ offsetHeight }) => offsetHeight + gap);
    const bottoms = Array(this.#columns).fill(0);
    for (const [index, card] of cards.entries()) {
      const column = this.#columnOf.get(card) ?? bottoms.indexOf(Math.min(...bottoms));
      this.#columnOf.set(card, column);
      card.style.setProperty('--column', String(column + 1));
      card.style.setProperty('--top', `${bottoms[column]}px`);
      bottoms[column] += heights[index];
    }
  }
}
