import { connect } from './connection.js';
import { all, one } from './dom.js';
import { setServerTime, tick } from './times.js';

/** @typedef {import('./update.js').Update} Update */
/** @typedef {(update: Update, morph: () => void) => void} Stage */

const LONGEST_REST_MS = 100;

/** @type {((update: Update) => void)[]} */
const listeners = [];
/** @type {Stage} */
let stage = (_, morph) => morph();
/** @type {Update | undefined} */
let pending;
let restUntil = 0;

/**
 * Called at every update, in a hidden tab too.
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

/** @type {(text: string, target?: Element) => void} Hands <hx-partial> elements to htmx. */
export const swap = (text, target = document.body) =>
  void htmx.swap({ text, target, sourceElement: target, swap: 'none' });

/** @param {Update} update */
function morph({ fragments }) {
  const partials = Object.entries(fragments).flatMap(([target, partial]) => (one(target) ? partial : []));
  if (partials.length > 0) swap(partials.join(''));
  for (const follower of all('[data-follows]'))
    if (String(follower.dataset.follows) in fragments) follower.dispatchEvent(new Event('refresh'));
}

/** @param {Update | null} update */
function receive(update) {
  if (update && update.version !== document.documentElement.dataset.version) return location.reload();
  if (!update) {
    draw();
    return showConnection('lost');
  }
  // Updates that come faster than this machine draws are merged, so that it never falls behind.
  if (!pending) setTimeout(draw, restUntil - performance.now());
  pending = {
    ...pending,
    ...update,
    rows: update.rows,
    first: update.first || Boolean(pending?.first),
    fragments: { ...pending?.fragments, ...update.fragments },
  };
  // A hidden tab's timers may wait for a minute.
  if (document.hidden || performance.now() >= restUntil) draw();
}

function draw() {
  const update = pending;
  if (!update) return;
  pending = undefined;
  const began = performance.now();
  setServerTime(update.now);
  // A hidden tab draws nothing, and is sent everything again when it is shown.
  if (!document.hidden) stage(update, () => morph(update));
  // The server draws a card once, so its ages may be old by the time a stream begins.
  if (update.first) tick();
  showConnection('open');
  for (const listener of listeners) listener(update);
  restUntil = performance.now() + Math.min(performance.now() - began, LONGEST_REST_MS);
}

/** @param {'open' | 'lost'} state */
function showConnection(state) {
  if (document.documentElement.dataset.connection === state) return;
  document.documentElement.dataset.connection = state;
  one('#disconnected')?.toggleAttribute('hidden', state === 'open');
  document.dispatchEvent(new Event('headspace:connection'));
}

// Once every module has run, so that none misses the first update.
addEventListener('DOMContentLoaded', () => connect(receive));
