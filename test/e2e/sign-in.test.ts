import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { testApp } from '../support/app.ts';
import { cardOf, setHidden, textIn, untilState, useDashboard } from '../support/dashboard.ts';
import { agent } from '../support/fleet.ts';
import { bash } from '../support/requests.ts';

const open = useDashboard();

const keyIn = (page) => page.evaluate(() => localStorage.getItem('headspace.key'));

test('without a key the page reads and says how to unlock it, and a link signs in once', async () => {
  const app = await testApp();
  await agent(app, 'shop').ask(bash('make deploy'));
  const page = await open(app.url);
  await textIn(cardOf(page, 'shop')).toContain('make deploy');
  await page.getByRole('button', { name: 'Read-only' }).click();
  await textIn(page.getByRole('dialog')).toContain('headspace open');

  const link = await app.signInLink();
  const tab = await page.context().newPage();
  await tab.goto(link);
  await tab.waitForURL(`${app.url}/`);
  await page.getByRole('button', { name: 'Read-only' }).waitFor({ state: 'hidden' });
  const reply = await app.post('/api/away', { away: true }, { authorization: `Bearer ${await keyIn(page)}` });
  expect(reply.status).toBe(200);

  await tab.goto(link);
  await tab.waitForURL(`${app.url}/`);
  await tab.evaluate(() => localStorage.clear());
  await tab.goto(link);
  await textIn(tab.getByRole('alert')).toContain('has been used or has expired');
  expect(tab.url()).toBe(`${app.url}/sign-in`);
  await tab.getByRole('link', { name: 'without signing in' }).waitFor();
});

test('a phone on an allowed host sees nothing until it signs in, and then follows live without Web Locks', async () => {
  const app = await testApp({ env: { HEADSPACE_SERVER_ALLOWED_HOSTS: '[phone.localhost]' } });
  const shop = agent(app, 'shop');
  await shop.prompt('A private prompt');
  // Chromium resolves this name to loopback by itself.
  const url = app.url.replace('127.0.0.1', 'phone.localhost');
  const page = await open(url, { viewport: { width: 390, height: 844 } }, async (page) => {
    await page.addInitScript(() => delete Navigator.prototype.locks);
    const refusal = await page.goto(`${url}/logging?q=private`);
    expect(refusal.status()).toBe(401);
    expect(await refusal.text()).not.toContain('private');
    await page.getByLabel('paste that link').fill(await app.signInLink());
    await page.getByRole('button', { name: 'Sign in' }).click();
    await page.getByText('A private prompt').waitFor();
  });

  await shop.stop();
  await untilState(page, 'shop', 'idle');
  await setHidden(page, true);
  await shop.prompt('While the phone was locked');
  await setHidden(page, false);
  await untilState(page, 'shop', 'processing');
});

test('with require_token the link opens the dashboard, and a new token signs the browser out', async () => {
  const env = { HEADSPACE_SERVER_REQUIRE_TOKEN: 'true' };
  const app = await testApp({ env });
  const page = await open(await app.signInLink());
  await agent(app, 'shop').prompt('Build the shop');
  await untilState(page, 'shop', 'processing');

  await app.stop();
  rmSync(app.user.paths.token);
  await testApp({ user: app.user, env: { ...env, HEADSPACE_SERVER_PORT: new URL(app.url).port } });
  await page.getByRole('heading', { name: 'Sign in to Headspace' }).waitFor();
});
