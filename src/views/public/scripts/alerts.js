import { isLeading } from './connection.js';
import { all, one, setText } from './dom.js';
import './key.js';
import { onUpdate } from './live.js';
import { worker } from './push.js';
import { toast } from './toast.js';

/** @typedef {import('./update.js').Alert} Alert */

// It is shared, so that a tab which takes over the stream does not repeat what another has told.
const ANNOUNCED = 'headspace.told';
// A question can go and come back, while a Stop hook of the user's own runs. It is then shown again, but in silence.
const GONE = 'headspace.gone';
const GONE_KEPT = 50;
const CHIME_HERTZ = [660, 880];

const title = document.title.replace(/^\(\d+\) /, '');
const switches = /** @type {HTMLInputElement[]} */ (all('#alerts input[name]'));
/** @type {AudioContext | undefined} */
let audio;
/** @type {Promise<unknown>} */
let lastCall = Promise.resolve();
let count = Number(one('#needs-you span')?.textContent ?? 0);

/** @param {string} name */
const isOn = (name) => localStorage.getItem(`headspace.${name}`) === 'on';

/** @param {() => Promise<unknown>} call Chromium forgets a notification if they are listed while it is being shown. */
function afterLastCall(call) {
  lastCall = lastCall.then(call, call);
}

function showCount() {
  // A tab in the background must not go on claiming that nobody waits.
  const lost = document.documentElement.dataset.connection === 'lost';
  document.title = lost ? `Disconnected · ${title}` : count > 0 ? `(${count}) ${title}` : title;
  one('#needs-you')?.toggleAttribute('hidden', count === 0);
  setText(one('#needs-you span'), String(count));
  navigator.setAppBadge?.(count).catch(() => undefined);
  const mark =
    count > 0
      ? `<rect width="32" height="32" rx="8" fill="#f5b942"/><text x="16" y="24" text-anchor="middle" font-family="sans-serif" font-size="22" font-weight="700">${count > 9 ? '9+' : count}</text>`
      : '<circle cx="16" cy="16" r="12" fill="none" stroke="#7079e8" stroke-width="4"/><circle cx="16" cy="16" r="4" fill="#7079e8"/>';
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32">${mark}</svg>`;
  one('link[rel=icon]')?.setAttribute('href', `data:image/svg+xml,${encodeURIComponent(svg)}`);
}

/** @param {Alert[]} alerts */
function announce(alerts) {
  const announced = localStorage.getItem(ANNOUNCED)?.split(' ') ?? [];
  const gone = localStorage.getItem(GONE)?.split(' ') ?? [];
  const open = alerts.map(({ id }) => id);
  const leaving = announced.filter((id) => id.endsWith('/question') && !open.includes(id));
  localStorage.setItem(ANNOUNCED, open.join(' '));
  localStorage.setItem(GONE, [...leaving, ...gone].slice(0, GONE_KEPT).join(' '));
  const fresh = alerts.filter(({ id }) => !announced.includes(id));
  if (fresh.some(({ id }) => !gone.includes(id)) && isOn('sound')) chime();
  const isWatching = !document.hidden && document.hasFocus();
  if (isOn('notify') && !isWatching && globalThis.Notification?.permission === 'granted')
    for (const alert of fresh) notify(alert, gone.includes(alert.id));
}

/**
 * @param {Alert} alert
 * @param {boolean} isRepeat
 */
function notify({ cardId, title, body }, isRepeat) {
  const [tag, url] = [`card-${cardId}`, `/agents/${cardId}`];
  const options = { body, tag, renotify: !isRepeat, silent: isRepeat || null, data: { url }, icon: '/icon-192.png' };
  try {
    const notification = new Notification(title, options);
    notification.onclick = () => {
      notification.close();
      window.focus();
      const card = one(`#${tag}`);
      if (card?.checkVisibility()) card.focus();
      else location.assign(url);
    };
  } catch {
    // On Android only a service worker may show one.
    afterLastCall(async () => (await worker)?.showNotification(title, options));
  }
}

/** @param {Alert[]} alerts */
async function closeAnswered(alerts) {
  const open = ['test', ...alerts.map(({ cardId }) => `card-${cardId}`)];
  for (const shown of (await (await worker)?.getNotifications?.()) ?? []) if (!open.includes(shown.tag)) shown.close();
}

function chime() {
  audio ??= new AudioContext();
  audio.resume();
  for (const [index, frequency] of CHIME_HERTZ.entries()) {
    const start = audio.currentTime + index * 0.13;
    const note = new OscillatorNode(audio, { frequency });
    const volume = new GainNode(audio);
    volume.gain.setValueAtTime(0.12, start).exponentialRampToValueAtTime(0.001, start + 0.45);
    note.connect(volume).connect(audio.destination);
    note.start(start);
    note.stop(start + 0.45);
  }
}

/** @param {HTMLInputElement} box */
async function choose(box) {
  if (box.name === 'notify' && box.checked && (await globalThis.Notification?.requestPermission()) !== 'granted') {
    box.checked = false;
    toast('This browser does not allow notifications here. They need localhost or HTTPS, and its permission.');
  }
  localStorage.setItem(`headspace.${box.name}`, box.checked ? 'on' : 'off');
  if (box.name === 'sound' && box.checked) chime();
}

function showChoices() {
  for (const box of switches) box.checked = isOn(box.name);
}

for (const box of switches) box.addEventListener('change', () => choose(box));
addEventListener('storage', showChoices);
showChoices();
showCount();
document.addEventListener('headspace:connection', showCount);
onUpdate(({ alerts }) => {
  if (!alerts) return;
  count = alerts.length;
  showCount();
  if (!isLeading()) return;
  announce(alerts);
  afterLastCall(() => closeAnswered(alerts));
});
