import { describe, expect, test } from 'vitest';
import { testApp } from '../../support/app.ts';
import { FakeClock } from '../../support/clock.ts';
import { bearer, connect, refusalOf } from '../../support/socket.ts';
import { until } from '../../support/wait.ts';

describe.each(['/ws/sessions', '/ws/events'])('%s', (path) => {
  test("refuses a foreign Host or Origin and the ingest token, and takes the dashboard's own Origin", async () => {
    const app = await testApp();
    const url = app.url + path;
    expect(await refusalOf(url, { host: 'other.example' })).toEqual({
      status: 403,
      message: expect.stringMatching(/^Host/),
    });
    for (const origin of ['https://other.example', 'http://127.0.0.1:3000', 'null'])
      expect(await refusalOf(url, { origin, ...bearer(app.token()) })).toEqual({
        status: 403,
        message: expect.stringMatching(/^Origin/),
      });
    expect(await refusalOf(url, bearer(app.ingestToken()))).toMatchObject({ status: 403 });
    expect(await (await connect(url, { origin: app.url })).next()).toHaveProperty('type');
  });

  test('needs the token under server.require_token', async () => {
    const app = await testApp({ env: { HEADSPACE_SERVER_REQUIRE_TOKEN: 'true' } });
    expect(await refusalOf(app.url + path)).toMatchObject({ status: 401 });
    expect(await (await connect(app.url + path, bearer(app.token()))).next()).toHaveProperty('type');
  });

  test('takes 64 clients, and another once one has gone', async () => {
    const app = await testApp();
    const [first] = await Promise.all(Array.from({ length: 64 }, () => connect(app.url + path)));
    expect(await refusalOf(app.url + path)).toEqual({ status: 503, message: expect.stringContaining('64') });
    first.socket.close();
    await until(() => connect(app.url + path).catch(() => undefined), 'room for a client');
  });

  test('closes a connection whose message passes 64 KB, before the message is complete', async () => {
    const app = await testApp();
    const feed = await connect(app.url + path);
    feed.socket.send('x'.repeat(66_000), { fin: false });
    expect(await feed.closed).toBe(1009);
  });
});

test('a client that does not read is dropped, and the others miss nothing', async () => {
  const app = await testApp();
  const [slow, quick] = [await connect(`${app.url}/ws/events`), await connect(`${app.url}/ws/events`)];
  slow.socket.pause();
  const megabyte = Array(20).fill('x '.repeat(25_000));
  const sent = 24;
  for (let n = 0; n < sent; n++) {
    await app.hook('Notification', { session_id: 'a', n, megabyte });
    await quick.next(({ data }) => data?.n === n);
  }

  slow.socket.resume();
  expect(await slow.closed).toBe(1006);
  expect(slow.messages.length).toBeLessThan(sent);
  expect(quick.messages).toHaveLength(1 + sent);

  const late = await connect(`${app.url}/ws/events`);
  const { recentEvents } = (await late.next()).machines[0];
  expect([recentEvents.length, recentEvents.at(-1).data.n]).toEqual([16, sent - 1]);
});

test('a client that answers no ping is dropped', async () => {
  const clock = new FakeClock();
  const app = await testApp({ clock });
  const feed = await connect(`${app.url}/ws/sessions`, {}, { autoPong: false });
  await clock.advance(120_000);
  expect(await feed.closed).toBe(1006);
});
