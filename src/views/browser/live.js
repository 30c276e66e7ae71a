import { connect } from './connection.js';
import { all, one } from './dom.js';
import { setServerTime, tick } from './times.js';

/** @typedef {import('./update.js').Update} Update */
/** @typedef {(update: Update, morph: () => void) => void} Stage */

/** @type {((update: Update) => void)[]} */
const listeners = [];
/** @type {Stage} */
let stage = (_, morph) => morph();

/**
 * Hears every update, in a hidden tab too.
 * @param {(update: Update) => void} listener
 */
export const onUpdate = (listener) => listeners.push(listener);

/**
 * Lets a page do its own work before and after the fragments are put in.
 * @param {Stage} wrapper
 */
export function stageUpdates(wrapper) {
  stage = wrapper;
}

/** @param {Update} update */
function morph({ fragments }) {
  for (const [id, text] of Object.entries(fragments)) {
    const target = document.getElementById(id);
    if (target) htmx.swap({ text, target, sourceElement: target, swap: 'outerMorph' });
    for (const follower of all(`[data-follows="${id}"]`)) follower.dispatchEvent(new Event('refresh'));
  }
}

/** @param {Update | null} update */
function receive(update) {
  document.documentElement.dataset.connection = update ? 'open' : 'lost';
  one('#disconnected')?.toggleAttribute('hidden', update !== null);
  if (!update) return;
  if (update.version !== document.documentElement.dataset.version) return location.reload();
  setServerTime(update.now);
  // A hidden tab draws nothing, and is sent everything again when it is shown.
  if (!document.hidden) stage(update, () => morph(update));
  // The server draws a card once, so its ages may be old by the time a stream begins.
  if (update.first) tick();
  for (const listener of listeners) listener(update);
}

// Once every module has run, so that none misses the first update.
if (one('[data-live]')) addEventListener('DOMContentLoaded', () => connect(receive));
