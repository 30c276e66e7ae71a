// What this browser remembers of the review of one session.
import { one } from './dom.js';

/** @template Value @typedef {{ get(): Value, set(value: Value): void }} Kept */

const SESSIONS_KEPT = 100;
const session = one('#review')?.dataset.session;

/** @type {<Value extends object>(name: string, empty: Value) => Kept<Value>} */
export function kept(name, empty) {
  const key = `headspace.${name}`;
  /** @type {() => [session: string, value: typeof empty][]} */
  const stored = () => JSON.parse(localStorage.getItem(key) ?? '[]');
  return {
    get: () => stored().find(([id]) => id === session)?.[1] ?? structuredClone(empty),
    set(value) {
      const own = Object.keys(value).length > 0 ? [[session, value]] : [];
      localStorage.setItem(
        key,
        JSON.stringify([...stored().filter(([id]) => id !== session), ...own].slice(-SESSIONS_KEPT)),
      );
    },
  };
}
