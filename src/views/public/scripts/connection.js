// A browser has six connections to a host, so all tabs share one stream. The tab that was shown last holds it and
// passes each message on. Taking it over starts a new stream, whose first message brings every tab up to date.
// Of a crowded board a stream has only the cards that its tab asks for, so another tab on show may need its own.

/** @typedef {import('./update.js').Update} Update */

const NAME = 'headspace.stream';
const RETRY_MS = 1000;
const TYPING_MS = 100;
// The server speaks every two seconds.
const SILENCE_MS = 7000;

const channel = new BroadcastChannel(NAME);
/** @type {(update: Update | null) => void} */
let deliver;
/** @type {EventSource | undefined} */
let stream;
/** @type {AbortController | undefined} */
let claim;
let retry = 0;
let heardAt = Date.now();
let latest = 0;
let leading = false;
let hasOwnStream = false;
/** What this tab asks for of a crowded board. A page about one card names it. */
let scope = document.querySelector('[data-follows]')?.getAttribute('data-follows')?.replace('#card-', 'card=') ?? '';
/** @type {string | undefined} What the updates are chosen for, while the board is crowded. */
let served;
let rescoping = 0;

/** @param {string} query */
export function setScope(query) {
  scope = query;
  clearTimeout(rescoping);
  rescoping = setTimeout(followScope, TYPING_MS);
}

function followScope() {
  rescoping = 0;
  if (served === undefined || served === scope || document.hidden) return;
  served = undefined;
  open(leading);
}

/** True in one tab at a time. */
export const isLeading = () => leading;

/** @param {typeof deliver} listener It gets null when the connection is lost. */
export function connect(listener) {
  deliver = listener;
  channel.onmessage = ({ data }) => leading || hasOwnStream || isOutdated(data) || receive(data);
  document.addEventListener('visibilitychange', followVisibility);
  setInterval(watch, 1000);
  if (document.hidden) queueForLead(false);
  else takeLead();
}

/** @param {Update | null} update */
function receive(update) {
  heardAt = Date.now();
  latest = update?.now ?? latest;
  served = update?.crowd?.scope;
  if (served === undefined || served === scope || leading || hasOwnStream || document.hidden) deliver(update);
  if (!rescoping) followScope();
}

/**
 * A tab that has lost the lead can still pass on what it had received before.
 * @param {Update | null} update
 */
const isOutdated = (update) => update !== null && !update.first && update.now < latest;

/** @param {Update | null} update */
function share(update) {
  // Without locks each shown tab has a stream of its own.
  if (navigator.locks && leading) channel.postMessage(update);
  receive(update);
}

/** After a sleep, or with a frozen server or leader, no error comes: only silence. */
function watch() {
  if (Date.now() - heardAt < SILENCE_MS || (document.hidden && !leading)) return;
  receive(null);
  takeLead();
}

function followVisibility() {
  if (!document.hidden) takeLead();
  else if (!navigator.locks || hasOwnStream) resign();
}

function takeLead() {
  heardAt = Date.now();
  if (leading || !navigator.locks) open();
  else queueForLead(true);
}

/**
 * Browsers offer locks on localhost and over HTTPS only.
 * @param {boolean} steal
 */
function queueForLead(steal) {
  claim?.abort();
  claim = new AbortController();
  const { signal } = claim;
  const holdForEver = () => new Promise(() => open());
  navigator.locks?.request(NAME, steal ? { steal } : { signal }, holdForEver).catch(() => {
    if (signal.aborted) return;
    resign();
    queueForLead(false);
  });
}

function open(leads = true) {
  resign();
  [leading, hasOwnStream] = [leads, !leads];
  stream = new EventSource(scope ? `/stream?${scope}` : '/stream');
  /** @type {Pick<Update, 'fragments' | 'rows'>} */
  let html = { fragments: {} };
  stream.onmessage = ({ data }) => {
    const [, target] = data.match(/^<hx-partial hx-target="(.*?)"/) ?? [];
    if (target) html.fragments[target] = data;
  };
  stream.addEventListener('rows', ({ data }) => Object.assign(html, { rows: data }));
  stream.addEventListener('state', ({ data }) => {
    share({ ...JSON.parse(data), ...html });
    html = { fragments: {} };
  });
  // EventSource would give up for good at a 503.
  stream.onerror = () => {
    stream?.close();
    share(null);
    retry = setTimeout(reopen, RETRY_MS);
  };
}

async function reopen() {
  open(leading);
  // An EventSource does not tell why it failed. If this browser has been signed out, the page itself will say so.
  const health = await fetch('/health', { signal: AbortSignal.timeout(RETRY_MS) }).catch(() => undefined);
  if (health?.status === 401) location.reload();
}

function resign() {
  leading = hasOwnStream = false;
  clearTimeout(retry);
  stream?.close();
}
