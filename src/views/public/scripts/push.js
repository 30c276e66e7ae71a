// The service worker, the switch for pushes, and the sign that someone is at this dashboard and needs none.
import { all, on, one, setText } from './dom.js';
import { ask, hasKey, mayAct, post } from './key.js';
import { toast } from './toast.js';

const SUBSCRIPTIONS = '/api/push/subscriptions';
// The server takes a tab for in use for this long after each sign.
const IN_USE_MS = 60_000;
const TELL_EVERY_MS = 15_000;

/** Browsers offer one on localhost and over HTTPS only. */
export const worker = navigator.serviceWorker
  ?.register('/service-worker.js')
  .then(() => navigator.serviceWorker.ready)
  .catch(() => undefined);

/** @type {(isOn: boolean, trouble?: string) => void} */
function show(isOn, trouble = '') {
  for (const box of all('[data-push]')) Object.assign(box, { checked: isOn });
  for (const button of all('[data-push-test]')) button.hidden = !isOn;
  for (const note of all('[data-push-trouble]')) setText(note, trouble);
}

/** Either side can end a subscription without the other knowing. */
async function isSubscribed() {
  const subscription = hasKey() && (await (await worker)?.pushManager?.getSubscription());
  if (!subscription) return false;
  /** @type {{ devices: { current: boolean, push: boolean }[] }} */
  const { devices } = await ask('GET', '/api/devices');
  return devices.some(({ current, push }) => current && push);
}

async function subscribe() {
  if (!isSecureContext) throw new Error('Browsers allow pushes only over HTTPS.');
  if (!globalThis.PushManager)
    throw new Error(
      'This browser has no pushes here. On an iPhone, add this page to the Home Screen, and open it there.',
    );
  // Safari asks only in direct answer to a tap.
  if ((await Notification.requestPermission()) !== 'granted')
    throw new Error("Notifications are blocked for this page. Allow them in the browser's settings.");
  const [registration, { key }] = await Promise.all([worker, ask('GET', '/api/push/key')]);
  if (!registration) throw new Error('This browser runs no service worker here. It must trust the certificate.');
  // A former one may have been ended by its service, or be bound to another key.
  await (await registration.pushManager.getSubscription())?.unsubscribe();
  await ask(
    'POST',
    SUBSCRIPTIONS,
    await registration.pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: key }),
  );
}

async function unsubscribe() {
  await ask('DELETE', SUBSCRIPTIONS);
  await (await (await worker)?.pushManager.getSubscription())?.unsubscribe();
}

/** @param {Promise<unknown>} [change] */
async function showAfter(change) {
  const trouble = await change?.then(
    () => '',
    (error) => error.message,
  );
  await isSubscribed().then(
    (isOn) => show(isOn, trouble),
    (error) => show(false, trouble || error.message),
  );
  document.dispatchEvent(new Event('headspace:push'));
}

on('change', '[data-push]', (box) =>
  mayAct() ? showAfter(box.matches(':checked') ? subscribe() : unsubscribe()) : show(false),
);
on('click', '[data-push-test]', () =>
  showAfter(ask('POST', '/api/push/test').then(() => toast('The push service has taken it.'))),
);
one('#alerts')?.addEventListener('toggle', () => one('#alerts:popover-open') && showAfter());
if (one('main [data-push]')) showAfter();

// A page's last word can get lost, so the next one in its tab speaks for it.
sessionStorage['headspace.tab'] ??= Math.random().toString(36).slice(2);
const tab = sessionStorage['headspace.tab'];
let toldAt = 0;

/** @param {boolean} isInUse */
function tellPresence(isInUse) {
  if (isInUse ? Date.now() - toldAt < TELL_EVERY_MS : toldAt === 0) return;
  toldAt = isInUse ? Date.now() : 0;
  post('/presence', { tab, in_use: isInUse, order: performance.timeOrigin + performance.now() }).catch(() => undefined);
}

// A page also scrolls by itself, so scrolling is no sign.
for (const type of ['pointerdown', 'pointermove', 'keydown', 'wheel', 'focus'])
  addEventListener(type, () => tellPresence(!document.hidden && (document.hasFocus() || type === 'pointerdown')), {
    passive: true,
  });
// A server that has restarted knows of no sign.
document.addEventListener('headspace:connection', () => {
  if (document.documentElement.dataset.connection !== 'open' || Date.now() - toldAt > IN_USE_MS) return;
  toldAt = 0;
  tellPresence(true);
});
for (const type of ['blur', 'pagehide']) addEventListener(type, () => tellPresence(false));
document.addEventListener('visibilitychange', () => tellPresence(!document.hidden && document.hasFocus()));
tellPresence(!document.hidden && document.hasFocus());
