import { messageOf } from './fields.js';

/** @import { DeliveryOptions } from '../index.js' */

/** @typedef {ReturnType<typeof createErrorLog>} ErrorLog */

const MESSAGES_KEPT = 100;

/**
 * Says what went wrong, each thing once, and counts the events that it cost.
 * @param {DeliveryOptions} options
 */
export function createErrorLog({ onError = (error) => console.error(`headspace: ${error.message}`) }) {
  const said = new Set();
  let [dropped, toldOf] = [0, 0];

  /** @param {string} message */
  function say(message) {
    if (said.has(message)) return false;
    if (said.size === MESSAGES_KEPT) said.clear();
    said.add(message);
    const tell = async () => onError(new Error(message));
    tell().catch((error) => console.error(`headspace: ${message} (onError failed: ${messageOf(error)})`));
    return true;
  }

  return {
    say,
    /** @type {(count: number, reason: string) => void} */
    drop(count, reason) {
      dropped += count;
      if (count > 0 && say(`Dropped ${count === 1 ? 'an event' : `${count} events`}: ${reason}.`)) toldOf += count;
    },
    sumUp() {
      if (dropped > toldOf) say(`Dropped ${dropped} events in all.`);
      toldOf = dropped;
      return dropped;
    },
  };
}
