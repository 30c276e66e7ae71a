// Shows pushes, and says so when a page cannot be had. It caches nothing, since an old board would show wrong states.

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));

// With a VPN off, a request gets no error for minutes.
const PATIENCE_MS = 15_000;

const UNREACHABLE = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Cannot reach Headspace</title>
<main style="max-width: 24em; margin: 20vh auto; padding: 0 20px; font: 16px/1.5 system-ui, sans-serif">
  <h1 style="font-size: 20px">Cannot reach Headspace</h1>
  <p>So it is not known whether an agent needs you. Headspace may be stopped, its machine asleep, or this device off its network or VPN.</p>
  <button style="padding: 10px 16px; font: inherit" onclick="location.reload()">Try again</button>
</main>
<script>
  setInterval(async () => (await fetch('/health')).status < 500 && location.reload(), 5000);
</script>`;

/** @type {(event: FetchEvent) => Promise<Response>} */
async function pageFor({ request }) {
  /** @type {Promise<undefined>} */
  const tooLate = new Promise((resolve) => {
    // A page that is only slow is waited for.
    fetch('/health', { signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => resolve(undefined));
  });
  const response = await Promise.race([fetch(request).catch(() => undefined), tooLate]);
  // Headspace's own failures are JSON. Any other is that of a proxy which cannot reach it.
  if (response && (response.status < 502 || response.headers.get('content-type')?.includes('json'))) return response;
  return new Response(UNREACHABLE, { status: 503, headers: { 'content-type': 'text/html' } });
}

/** @param {import('../scripts/update.js').Push} push It has no buttons, since the user must see what they allow. */
async function show({ title, body, url, tag, count }) {
  const options = { body, tag, renotify: true, data: { url }, icon: '/icon-192.png', badge: '/badge.png' };
  await worker.registration.showNotification(title, options);
  await navigator.setAppBadge?.(count).catch(() => undefined);
}

/** @param {Notification} notification */
async function open(notification) {
  notification.close();
  // This browser's key belongs to the address at which it signed in, whatever the link says.
  const { pathname, search } = new URL(notification.data.url, location.origin);
  const url = location.origin + pathname + search;
  // A window at another page may hold a half-written answer, so it is left alone.
  const there = (await worker.clients.matchAll({ type: 'window' })).find((client) => client.url === url);
  await (there ? there.focus() : worker.clients.openWindow(url));
}

worker.addEventListener('install', () => worker.skipWaiting());
worker.addEventListener('activate', (event) => event.waitUntil(worker.clients.claim()));
worker.addEventListener('fetch', (event) => {
  if (event.request.mode === 'navigate') event.respondWith(pageFor(event));
});
worker.addEventListener('push', (event) => event.waitUntil(show(event.data?.json())));
worker.addEventListener('notificationclick', (event) => event.waitUntil(open(event.notification)));
