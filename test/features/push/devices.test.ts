import { hash } from 'node:crypto';
import { once } from 'node:events';
import { copyFileSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, test } from 'vitest';
import WebSocket from 'ws';
import { shippedFile } from '../../../src/config/paths.ts';
import { nameFrom } from '../../../src/features/push/device-name.ts';
import { testApp } from '../../support/app.ts';
import { FakeClock } from '../../support/clock.ts';
import { callWith, devicesOf, signIn } from '../../support/devices.ts';
import { product } from '../../support/product.ts';
import { newUser } from '../../support/user.ts';

const PUBLIC = { HEADSPACE_SERVER_PUBLIC_URL: 'https://desk.example/' };
const ANDROID =
  'Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/130.0.0.0 Mobile Safari/537.36';

test.each([
  [ANDROID, 'Chrome on Android'],
  [
    'Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Mobile/15E148',
    'Safari on iPhone',
  ],
  ['Mozilla/5.0 (Macintosh; Intel Mac OS X 10.15; rv:130.0) Gecko/20100101 Firefox/130.0', 'Firefox on Mac'],
  [undefined, 'A browser'],
])('%s is called %s', (userAgent, name) => expect(nameFrom(userAgent)).toBe(name));

test('a browser is listed with its last use, keeps its name, and is the same device when it signs in again', async () => {
  const clock = new FakeClock();
  const app = await testApp({ clock });
  const phone = await signIn(app, { userAgent: ANDROID });
  expect(await devicesOf(app)).toMatchObject([{ id: 1, name: 'Chrome on Android', push: false }]);

  await clock.advance(120_000);
  expect((await phone.call('PATCH', '/api/devices/1', { name: ' ' })).status).toBe(400);
  await phone.call('PATCH', '/api/devices/1', { name: '<b>Mine</b>' });
  const again = await signIn(app, { replaces: phone.key });
  expect(await devicesOf(app)).toMatchObject([
    { id: 1, name: '<b>Mine</b>', last_seen_at: new Date(clock.now()).toISOString() },
  ]);
  expect(await (await again.call('POST', '/devices')).text()).toMatch(/value="[^<>"]+Mine[^<>"]+"/);
  expect((await phone.call('GET', '/api/devices')).status).toBe(401);
  expect((await fetch(`${app.url}/api/devices`, { headers: { cookie: again.cookie } })).status).toBe(401);
});

test("revoking ends a browser's streams, keys and unused links at once, and no other's", async () => {
  const app = await testApp({ env: { ...PUBLIC, HEADSPACE_SERVER_REQUIRE_TOKEN: 'true' } });
  const [lost, kept] = [await signIn(app), await signIn(app)];
  const linkOf = async (browser, kind) => (await (await browser.call('POST', `/api/${kind}-links`)).json()).url;
  const links = [await linkOf(lost, 'pairing'), await linkOf(lost, 'sign-in'), await linkOf(kept, 'pairing')];
  const stream = await fetch(`${app.url}/stream`, { headers: { cookie: lost.cookie } });
  const streamEnd = stream.text().catch(() => 'cut');
  const sockets = [lost, kept].map(
    ({ key }) => new WebSocket(`${app.url}/ws/events`, { headers: { authorization: `Bearer ${key}` } }),
  );
  await Promise.all(sockets.map((socket) => once(socket, 'open')));
  const socketEnd = once(sockets[0], 'close');

  expect((await kept.call('DELETE', '/api/devices/1')).status).toBe(200);
  await Promise.all([streamEnd, socketEnd]);
  expect((await lost.call('POST', '/api/away', { away: true })).status).toBe(401);
  expect((await fetch(`${app.url}/api/agents`, { headers: { cookie: lost.cookie } })).status).toBe(401);
  const worked = [];
  for (const link of links) worked.push(Boolean((await signIn(app, { link })).key));
  expect(worked).toEqual([false, false, true]);
  expect(sockets[1].readyState).toBe(WebSocket.OPEN);
  expect((await callWith(app.token(), 'DELETE', `${app.url}/api/devices/1`)).status).toBe(404);
  expect((await kept.call('DELETE', '/api/devices/2')).status).toBe(200);
  expect((await devicesOf(app)).map(({ id }) => id)).toEqual([3]);
});

test('a pairing link has the public address, and works once and for five minutes', async () => {
  const clock = new FakeClock();
  const app = await testApp({ clock, env: PUBLIC });
  const newLink = async () => (await (await app.act('/api/pairing-links')).json()).url;
  const [link, late] = [await newLink(), await newLink()];
  expect([link, await app.signInLink()]).toEqual(
    Array(2).fill(expect.stringMatching(/^https:\/\/desk\.example\/sign-in#code=/)),
  );
  await clock.advance(299_000);
  expect((await signIn(app, { link })).key).toBeDefined();
  expect((await signIn(app, { link })).message).toMatch(/has been used or has expired/);
  await clock.advance(2000);
  expect((await signIn(app, { link: late })).message).toMatch(/has been used or has expired/);
  expect((await app.post('/api/pairing-links')).status).toBe(401);
});

test('with no address for a phone, pair says what to set', async () => {
  const { user } = await testApp();
  expect(await product(user).run(['pair'])).toMatchObject({
    exitCode: 1,
    all: expect.stringContaining('Set server.public_url'),
  });
});

test('a new token takes the browsers of the old one off the list, and a restart does not', async () => {
  const first = await testApp();
  await signIn(first);
  await first.stop();
  const second = await testApp({ user: first.user });
  expect(await devicesOf(second)).toHaveLength(1);
  await second.stop();
  rmSync(first.user.paths.token);
  expect(await devicesOf(await testApp({ user: first.user }))).toEqual([]);
});

test('browsers that signed in with the first release stay so, each as a device of its own', async () => {
  const user = newUser();
  mkdirSync(user.paths.home);
  writeFileSync(user.paths.token, 'owner');
  copyFileSync(shippedFile('test/fixtures/format-5/headspace.db'), user.paths.database);
  const database = new DatabaseSync(user.paths.database);
  for (const [at, secret] of ['browser one', 'cookie one', 'browser two', 'cookie two'].entries())
    database
      .prepare('INSERT INTO browser_keys VALUES (?, ?, ?)')
      .run(hash('sha256', `${hash('sha256', 'owner')}:${secret}`), secret.split(' ')[0], at);
  database.close();
  const app = await testApp({ user, env: { HEADSPACE_SERVER_REQUIRE_TOKEN: 'true' } });
  const statusesOf = async (name) => [
    (await callWith(`browser ${name}`, 'GET', `${app.url}/api/devices`)).status,
    (await fetch(`${app.url}/health`, { headers: { cookie: `headspace_${new URL(app.url).port}=cookie ${name}` } }))
      .status,
  ];
  expect([await statusesOf('one'), await statusesOf('two')].flat()).toEqual([200, 200, 200, 200]);
  await callWith('owner', 'DELETE', `${app.url}/api/devices/1`);
  expect([await statusesOf('one'), await statusesOf('two')].flat()).toEqual([401, 401, 200, 200]);
});

test('a request whose body was still on its way when its browser was revoked is refused', async () => {
  const app = await testApp();
  const lost = await signIn(app);
  const headers = { authorization: `Bearer ${lost.key}`, 'content-type': 'application/json', expect: '100-continue' };
  const slow = request(`${app.url}/api/sign-in-links`, { method: 'POST', headers });
  await once(slow, 'continue');
  await callWith(app.token(), 'DELETE', `${app.url}/api/devices/1`);
  const [reply] = await once(slow.end('{}'), 'response');
  expect(reply.resume().statusCode).toBe(401);
});
