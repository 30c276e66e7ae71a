// What this browser remembers of the review of one card.
import { one } from './dom.js';

/** @template Value @typedef {{ get(): Value, set(value: Value): void }} Kept */

const CARDS_KEPT = 100;
const card = one('#review')?.dataset.agent;

/** @type {<Value extends object>(name: string, empty: Value) => Kept<Value>} */
export function kept(name, empty) {
  const key = `headspace.${name}`;
  /** @type {() => [card: string, value: typeof empty][]} */
  const stored = () => JSON.parse(localStorage.getItem(key) ?? '[]');
  return {
    get: () => stored().find(([id]) => id === card)?.[1] ?? structuredClone(empty),
    set(value) {
      const own = Object.keys(value).length > 0 ? [[card, value]] : [];
      localStorage.setItem(key, JSON.stringify([...stored().filter(([id]) => id !== card), ...own].slice(-CARDS_KEPT)));
    },
  };
}
