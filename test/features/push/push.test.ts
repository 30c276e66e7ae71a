import { expect, test } from 'vitest';
import { generateVAPIDKeys } from 'web-push';
import { sendMessage } from '../../../src/features/push/message.ts';
import { devicesOf, signIn } from '../../support/devices.ts';
import { agent } from '../../support/fleet.ts';
import { certificateIn } from '../../support/proxy.ts';
import { pushService, trustAnyCertificate } from '../../support/push-service.ts';
import { bash } from '../../support/requests.ts';
import { rulesApp } from '../rules/support.ts';

const env = { HEADSPACE_SERVER_PUBLIC_URL: 'https://desk.example' };

async function subscribed(replies = []) {
  trustAnyCertificate();
  const app = await rulesApp([], { env });
  const service = await pushService(certificateIn(app.user.root), replies);
  const phone = await signIn(app);
  expect((await phone.call('POST', '/api/push/subscriptions', service.subscription)).status).toBe(200);
  const asks = (name: string, command = 'make deploy') => agent(app, name).fire('PermissionRequest', bash(command));
  const titles = () => service.pushes.map(({ message }) => message.title);
  return { app, service, phone, asks, titles };
}

test('a need that has lasted 30 s is pushed once, as the standards want it, and one that was answered is not', async () => {
  const { app, service, asks, titles } = await subscribed();
  await asks('answered');
  await asks('shop');
  await app.settle(29_000);
  await agent(app, 'answered').stop();
  expect(titles()).toEqual([]);
  await app.settle(1000);
  await app.settle(60_000);

  const [{ requests, machine_id }] = await app.agents();
  expect(service.pushes).toHaveLength(1);
  const [{ message, headers, body, vapid }] = service.pushes;
  expect(message).toEqual({
    title: 'shop needs permission',
    body: 'Bash: make deploy',
    url: `https://desk.example/sessions/shop/requests/${requests[0].id}?machine=${machine_id}`,
    tag: 'card-2',
    count: 1,
  });
  expect(headers).toMatchObject({
    'content-encoding': 'aes128gcm',
    'content-length': String(body.length),
    ttl: '3600',
    urgency: 'high',
    topic: expect.stringMatching(/^[\w-]{1,32}$/),
  });
  // RFC 8291 wants one record, and the sender's 65-byte key in the header.
  expect([body.readUInt32BE(16) >= body.length - 86, body[20]]).toEqual([true, 65]);
  expect(vapid).toMatchObject({
    ...(await app.get('/api/push/key')),
    alg: 'ES256',
    aud: service.origin,
    sub: 'https://desk.example',
  });
  expect(vapid.exp * 1000 - Date.now()).toSatisfy((left) => left > 0 && left <= 86_400_000);
});

test('a closing question and a failure are pushed too, and lead to their session', async () => {
  const { app, service } = await subscribed();
  await agent(app, 'shop').prompt('Go');
  await agent(app, 'shop').stop('Which do you want, 1 or 2?');
  await agent(app, 'blog').fire('StopFailure', { error: 'rate_limit' });
  await app.settle(30_000);
  expect(service.pushes.map(({ message }) => message)).toMatchObject([
    { title: 'shop asks you', body: 'Which do you want, 1 or 2?', url: expect.stringContaining('/sessions/shop?') },
    { title: 'blog hit an error', count: 2 },
  ]);
});

test('a push waits while a dashboard is in use, and goes once that is left or lies untouched for a minute', async () => {
  const { app, asks, titles } = await subscribed();
  const present = (in_use: boolean, order = 2) => app.post('/presence', { tab: 'desk', in_use, order });
  await asks('shop');
  await asks('answered');
  await present(true);
  await app.clock.advance(59_000);
  await present(true);
  await agent(app, 'answered').stop();
  await app.clock.advance(59_000);
  expect(app.parts.store.sql.all('SELECT attempts FROM rule_jobs')).toEqual([{ attempts: 0 }]);
  await app.settle(1000);
  expect(titles()).toEqual(['shop needs permission']);

  await asks('blog');
  await present(true);
  await app.clock.advance(40_000);
  await present(false);
  // A sign that was overtaken counts for nothing.
  await present(true, 1);
  await app.settle();
  expect(titles()).toEqual(['shop needs permission', 'blog needs permission']);
});

test.each([404, 410])('a %i ends the subscription, and the page says so', async (status) => {
  const { app, service, asks } = await subscribed([[status]]);
  await asks('shop');
  await asks('blog');
  await app.settle(30_000);
  expect(service.pushes).toHaveLength(1);
  expect(await devicesOf(app)).toMatchObject([{ push: false }]);
  await expect.poll(app.problems).toEqual([expect.stringMatching(/^"A browser" gets no more pushes/)]);
});

test('a 429 is waited out, across a restart with the same key, and a 413 is sent again without its text', async () => {
  const { app, service, asks } = await subscribed([[429, { 'retry-after': '120' }], [429], [413]]);
  await asks('shop');
  await app.settle(30_000);
  expect(app.problems()).toEqual([
    expect.stringMatching(/^A push to "A browser" failed: .* 429\. It tries again after 120s/),
  ]);
  await app.settle(119_000);
  expect(service.pushes).toHaveLength(1);
  await app.settle(1000);
  expect(service.pushes).toHaveLength(2);
  await app.stop();

  await (await rulesApp([], { env, user: app.user, clock: app.clock })).settle(3000);
  expect(service.pushes.map(({ message }) => message.body)).toEqual([...Array(3).fill('Bash: make deploy'), '']);
  expect(new Set(service.pushes.map(({ vapid }) => vapid.key)).size).toBe(1);
});

test('no message has a credential, and one that would be over 4096 bytes is shortened', async () => {
  const { app, service, asks } = await subscribed();
  await asks('shop', `curl -H "x-api-key: sk-ant-api03-${'a'.repeat(90)}"`);
  await app.settle(30_000);
  expect(service.pushes[0].message.body).toContain('[masked]');

  const vapid = { subject: 'https://desk.example', ...generateVAPIDKeys() };
  const long = { ...service.pushes[0].message, body: '長'.repeat(2000) };
  await sendMessage(service.subscription, vapid, long, Date.now, new AbortController().signal);
  expect(service.pushes[1].body.length).toBeLessThanOrEqual(4096);
  expect(service.pushes[1].message).toMatchObject({ title: long.title, body: '' });
});

test('a browser that is revoked, or has switched them off, gets no push that was waiting', async () => {
  const { app, service, phone, asks, titles } = await subscribed();
  await asks('shop');
  await phone.call('DELETE', '/api/push/subscriptions');
  await app.settle(30_000);
  expect((await phone.call('POST', '/api/push/test')).status).toBe(409);
  await agent(app, 'shop').stop();

  await phone.call('POST', '/api/push/subscriptions', service.subscription);
  await phone.call('POST', '/api/push/test');
  await asks('blog');
  await phone.call('DELETE', '/api/devices/1');
  await app.settle(30_000);
  expect([titles(), app.problems()]).toEqual([['Headspace'], []]);
});

test('a subscription needs a key, an https endpoint and real keys, and is kept once', async () => {
  const { app, service, phone } = await subscribed();
  const { subscription } = service;
  const { keys } = subscription;
  for (const [change, message] of [
    [{ endpoint: subscription.endpoint.replace('https', 'http') }, /^endpoint: expected an https/],
    [{ endpoint: subscription.endpoint.replace('//', '//me:secret@') }, /^endpoint: /],
    [{ endpoint: 'nowhere' }, /^endpoint: /],
    [{ keys: { ...keys, auth: 'AAAA' } }, /^keys\.auth: /],
    [{ keys: { ...keys, p256dh: `B${'A'.repeat(86)}` } }, /^keys\.p256dh: /],
    [{ keys: { ...keys, p256dh: '' } }, /^keys\.p256dh: /],
    [{ keys: undefined }, /^keys: /],
  ])
    expect(
      (await (await phone.call('POST', '/api/push/subscriptions', { ...subscription, ...change })).json()).message,
    ).toMatch(message);
  expect((await app.post('/api/push/subscriptions', subscription, { cookie: phone.cookie })).status).toBe(401);

  await (await signIn(app)).call('POST', '/api/push/subscriptions', subscription);
  await app.act('/api/push/subscriptions', subscription);
  expect((await devicesOf(app)).filter(({ push }) => push)).toMatchObject([{ id: 2 }]);
});
