// A phone-sized Chromium, with the real Caddy and TLS between it and Headspace.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import AxeBuilder from '@axe-core/playwright';
import jsQR from 'jsqr';
import { afterAll, expect, test } from 'vitest';
import { freePort } from '../features/relay/support.ts';
import { testApp } from '../support/app.ts';
import { launchChromium } from '../support/chromium.ts';
import { cardOf, setHidden, textIn, untilState, useDashboard, visit } from '../support/dashboard.ts';
import { desk, touch } from '../support/desk.ts';
import { agent, demandingFleet } from '../support/fleet.ts';
import { caddy, certificateIn } from '../support/proxy.ts';
import { pushService } from '../support/push-service.ts';
import { bash } from '../support/requests.ts';
import { until } from '../support/wait.ts';

const folder = mkdtempSync(join(tmpdir(), 'hs-'));
afterAll(() => rmSync(folder, { recursive: true }));
const certificate = certificateIn(folder);
const open = useDashboard(() => launchChromium([`--ignore-certificate-errors-spki-list=${certificate.pin}`]));
const PHONE = { viewport: { width: 360, height: 640 }, isMobile: true, hasTouch: true, permissions: ['notifications'] };

/** What a camera would read off an element. */
async function scan(element) {
  const png = (await element.screenshot()).toString('base64');
  const { pixels, width, height } = await element.page().evaluate(async (png) => {
    const image = await createImageBitmap(new Blob([Uint8Array.from(atob(png), (byte) => byte.charCodeAt(0))]));
    const { width, height } = image;
    const canvas = new OffscreenCanvas(width, height).getContext('2d');
    canvas.drawImage(image, 0, 0);
    return { pixels: canvas.getImageData(0, 0, width, height).data, width, height };
  }, png);
  return jsQR(pixels, width, height).data;
}

/** The same off a terminal, where a character is two squares and what is drawn is light. */
function scanText(text: string) {
  const lines = text.split('\n').filter((line) => /^[█▀▄ ]+$/.test(line));
  const rows = lines.flatMap((line) =>
    ['█▀', '█▄'].map((light) => [...line].map((square) => (light.includes(square) ? 255 : 0))),
  );
  const pixels = rows.flatMap((row) =>
    Array(4)
      .fill(row.flatMap((shade) => Array(16).fill(shade)))
      .flat(),
  );
  return jsQR(Uint8ClampedArray.from(pixels), 4 * rows[0].length, 4 * rows.length, { inversionAttempts: 'dontInvert' })
    .data;
}

/** Chromium would subscribe at Google, so its subscription is the stand-in's. */
const subscribeAt = (page, { subscription }) =>
  page.context().addInitScript((json) => {
    const made = { toJSON: () => json, unsubscribe: async () => localStorage.removeItem('subscribed') };
    PushManager.prototype.getSubscription = async () => (localStorage.subscribed ? made : null);
    PushManager.prototype.subscribe = async ({ applicationServerKey }) => {
      localStorage.subscribed = applicationServerKey;
      return made;
    };
  }, subscription);

/** Only for when none is being shown, since Chromium would forget that one. */
const notificationsOf = (worker) =>
  worker.evaluate(async () =>
    (await registration.getNotifications()).map(({ title, body, actions }) => ({ title, body, actions })),
  );

test('a phone pairs by the QR code, gets a push, answers the real CLI, and is cut off when it is revoked', async () => {
  const port = await freePort();
  const url = `https://localhost:${port}`;
  const serverEnv = {
    HEADSPACE_SERVER_PUBLIC_URL: url,
    HEADSPACE_PUSH_AFTER: '0',
    NODE_EXTRA_CA_CERTS: certificate.file,
  };
  const { user, headspace, terminal, exists, finished } = await desk({ 'Make one': [touch('one')] }, { serverEnv });
  await caddy(user, port, headspace.url(), { certificate });
  const service = await pushService(certificate);
  const [doctor, paired] = await Promise.all([headspace.run(['doctor']), headspace.run(['pair'])]);
  expect(doctor.all).toContain(`✓ server.public_url, ${url}, reaches Headspace, and asks for a key`);
  expect(scanText(paired.stdout)).toBe(paired.stdout.split('\n').at(-1));

  const laptop = await open((await (await headspace.act('/api/sign-in-links')).json()).local_url);
  await laptop.getByRole('link', { name: 'Devices', exact: true }).click();
  await laptop.getByRole('button', { name: 'Show a QR code' }).click();
  const link = await scan(laptop.getByRole('img', { name: 'QR code' }));
  const phone = await open(link, PHONE, async (page) => {
    await subscribeAt(page, service);
    for (const path of ['/', '/agents/1', '/history', '/devices', '/api/agents', '/stream'])
      expect([path, (await page.goto(url + path)).status()]).toEqual([path, 401]);
  });
  await phone.getByRole('button', { name: 'Notifications' }).tap();
  await phone.getByLabel('Push to this device').tap();
  await phone.getByRole('button', { name: 'Send a test' }).tap();
  const { vapid } = await until(() => service.pushes.shift(), 'the test push');
  expect(await phone.evaluate(() => localStorage.subscribed)).toBe(vapid.key);

  // Both are put away.
  for (const page of [laptop, phone]) await setHidden(page, true);
  await terminal.type('Make one');
  const { text } = await until(() => service.pushes[0], 'the push');
  const [worker] = phone.context().serviceWorkers();
  await worker.evaluate(
    (data) => new Promise((waitUntil) => dispatchEvent(Object.assign(new PushEvent('push', { data }), { waitUntil }))),
    text,
  );
  await expect
    .poll(() => notificationsOf(worker))
    .toEqual([{ title: expect.stringContaining('needs permission'), body: 'Bash: touch one', actions: [] }]);
  // Only a real tap lets a worker open a window, so the test opens the one that it asks for.
  const opened = await worker.evaluate(async () => {
    const [notification] = await registration.getNotifications();
    return new Promise((resolve) => {
      clients.openWindow = resolve;
      dispatchEvent(Object.assign(new NotificationEvent('notificationclick', { notification }), { waitUntil() {} }));
    });
  });
  await visit(phone, opened);
  await textIn(phone.locator('.request')).toContain('touch one');
  await phone.getByRole('button', { name: 'Allow', exact: true }).tap();
  await finished('Make one');
  expect([exists('one'), service.pushes.length]).toEqual([true, 1]);

  await setHidden(laptop, false);
  const row = laptop.locator('.device', { hasText: 'push' });
  await row.getByRole('textbox').fill('Lost phone');
  await laptop.keyboard.press('Enter');
  await laptop.getByText('Renamed').waitFor();
  expect((await new AxeBuilder({ page: laptop }).analyze()).violations).toEqual([]);
  laptop.on('dialog', (dialog) => dialog.accept());
  await row.getByRole('button', { name: 'Revoke' }).click();
  await phone.getByRole('heading', { name: 'Sign in to Headspace' }).waitFor();
  await laptop.getByRole('button', { name: 'Sign out' }).click();
  await laptop.waitForURL(/sign-in/);
  expect(await laptop.evaluate(() => localStorage.getItem('headspace.key'))).toBeNull();
});

test('behind a proxy that rewrites Host, the page names the setting that it needs, and with that it works', async () => {
  const port = await freePort();
  const url = `https://desk.localhost:${port}`;
  const first = await testApp();
  const proxy = await caddy(first.user, port, first.url, {
    certificate,
    lines: ['header_up Host {upstream_hostport}'],
  });
  const link = (await first.signInLink()).replace(first.url, url);
  let app;
  const phone = await open(link, PHONE, async (page) => {
    await page.goto(link);
    await textIn(page.getByRole('alert')).toContain('set server.public_url');
    await first.stop();
    app = await testApp({
      user: first.user,
      env: { HEADSPACE_SERVER_PUBLIC_URL: url, HEADSPACE_SERVER_PORT: new URL(first.url).port },
    });
  });
  await agent(app, 'shop').prompt('A private prompt');
  await untilState(phone, 'shop', 'processing');

  const devtools = await phone.context().newCDPSession(phone);
  const { installabilityErrors } = await devtools.send('Page.getInstallabilityErrors');
  expect(installabilityErrors.filter(({ errorId }) => errorId !== 'in-incognito')).toEqual([]);

  await phone.evaluate(() => navigator.serviceWorker.ready);
  for (const part of [app, proxy]) {
    await part.stop();
    await phone.reload();
    await textIn(phone.locator('body')).toMatch(/^Cannot reach Headspace So it is not known/);
  }
  expect(await phone.evaluate(() => caches.keys())).toEqual([]);
});

test("where only a service worker may notify, it does; the count is the app's badge; and an answer takes both away", async () => {
  const app = await testApp();
  const phone = await open(app.url, PHONE, (page) =>
    page.addInitScript(() => {
      localStorage['headspace.notify'] = 'on';
      navigator.setAppBadge = async (badge) => Object.assign(window, { badge });
      const { showNotification, getNotifications } = ServiceWorkerRegistration.prototype;
      Object.assign(ServiceWorkerRegistration.prototype, {
        async showNotification(...args) {
          window.showing = 'begun';
          await showNotification.apply(this, args);
          window.showing = 'done';
        },
        getNotifications() {
          window.listedMeanwhile ||= window.showing === 'begun';
          return getNotifications.call(this);
        },
      });
      window.Notification = new Proxy(Notification, {
        construct() {
          throw new TypeError('Illegal constructor');
        },
      });
    }),
  );
  const worker = await until(() => phone.context().serviceWorkers()[0], 'the service worker');
  const shown = () =>
    expect.poll(async () => [await phone.evaluate(() => window.badge), await notificationsOf(worker)]);
  await setHidden(phone, true);
  await agent(app, 'shop').fire('PermissionRequest', bash('make'));
  await expect.poll(() => phone.evaluate(() => window.showing)).toBe('done');
  await shown().toMatchObject([1, [{ title: '01 shop needs you' }]]);
  await agent(app, 'shop').stop();
  await shown().toEqual([0, []]);
  expect(await phone.evaluate(() => window.listedMeanwhile)).toBe(false);
});

test('the first screen has the oldest request with its buttons, and the whole header', async () => {
  const app = await testApp();
  const fleet = demandingFleet(app);
  await fleet.pop()();
  for (const arrive of fleet) await arrive();
  for (const name of 'abc') await agent(app, name).fire('StopFailure', { error: 'overloaded' });
  app.parts.problems.report('test', 'Something is wrong. '.repeat(10));
  const isWhole = (element) =>
    element.evaluate((it) => {
      const { left, top, right, bottom } = it.getBoundingClientRect();
      const corners = [
        [left + 4, top + 4],
        [right - 4, bottom - 4],
      ];
      return (
        corners.every(([x, y]) => it.contains(document.elementFromPoint(x, y))) && it.scrollWidth <= it.clientWidth
      );
    });
  const phone = await open(app.url, PHONE);
  for (const link of [undefined, await app.signInLink()]) {
    if (link) await visit(phone, link);
    for (const control of await phone.locator('.top-bar :is(a, button):visible').all())
      expect(await isWhole(control), await control.innerHTML()).toBe(true);
  }
  for (const name of ['plan', 'command', 'question', 'write']) {
    await expect.poll(() => phone.locator('.card').first().getAttribute('data-session-id')).toBe(name);
    for (const button of await cardOf(phone, name).locator('[data-decision]').all())
      await expect.poll(() => isWhole(button), { message: name, timeout: 1000 }).toBe(true);
    const [card, notices] = [await cardOf(phone, name).boundingBox(), await phone.locator('#notices').boundingBox()];
    expect(notices.y).toBeGreaterThan(card.y);
    await agent(app, name).stop();
  }
});
