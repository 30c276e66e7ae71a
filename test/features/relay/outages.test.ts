import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createServer } from 'node:tls';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { testApp } from '../../support/app.ts';
import { product } from '../../support/product.ts';
import { bearer, refusalOf } from '../../support/socket.ts';
import { until } from '../../support/wait.ts';
import { freePort, hubShows, problemsOf, relayingTo, reportInOrder, tunnelTo } from './support.ts';

const EVENTS_PER_RELAY = 1500;
const SESSIONS_PER_RELAY = 10;
const QUIET = { HEADSPACE_SERVER_LOG_LEVEL: 'error' };

test('3,000 events reach the hub once and in order while each side is killed and restarted', {
  timeout: 300_000,
}, async () => {
  const hub = product();
  const door = `127.0.0.1:${await freePort()}`;
  const hubEnv = { ...QUIET, HEADSPACE_SERVER_INGEST_LISTEN: door };
  await hub.start(hubEnv);
  const relays = ['east', 'west'].map((name) => ({
    name,
    sent: 0,
    server: product(),
    env: { ...QUIET, ...relayingTo(hub, name, `http://${door}`) },
  }));
  await Promise.all(relays.map(({ server, env }) => server.start(env)));

  // Senders run only a little ahead of the kills, so that each kill falls in mid-stream.
  let allowed = 0;
  const sending = relays.flatMap((relay) =>
    Array.from({ length: SESSIONS_PER_RELAY }, (_, n) =>
      reportInOrder(relay.server, `s${n}`, EVENTS_PER_RELAY / SESSIONS_PER_RELAY, async () => {
        relay.sent++;
        if (relay.sent >= allowed) await until(() => relay.sent < allowed, 'the next kill', 120_000);
      }),
    ),
  );
  const newestOnHub = async (machine) => (await hub.get(`/api/events?limit=1&machine=${machine}`)).events[0]?.id;
  const [east, west] = relays;
  for (const [server, env] of [
    [hub, hubEnv],
    [east.server, east.env],
    [west.server, west.env],
    [hub, hubEnv],
  ]) {
    await until(
      async () => (await hub.get('/api/machines')).machines.filter(({ online }) => online).length === 3,
      'both relays',
      60_000,
    );
    const before = await newestOnHub('east');
    allowed += EVENTS_PER_RELAY / 5;
    await until(async () => (await newestOnHub('east')) !== before, 'events to flow', 60_000);
    await server.stop('SIGKILL');
    await server.start(env);
  }
  allowed = Infinity;
  await Promise.all(sending);

  const inOrder = Array.from({ length: EVENTS_PER_RELAY / SESSIONS_PER_RELAY }, (_, n) => `${n}`);
  const gist = ({ session_id, type, summary }) => `${session_id} ${type} ${summary}`;
  for (const { name, server } of relays) {
    await server.hook('Stop', { session_id: 's0' });
    await until(async () => (await hub.events({ machine: name, type: 'Stop' })).length > 0, 'the last event', 60_000);
    const events = await hub.events({ machine: name });
    expect(events.map(gist)).toEqual((await server.events()).map(gist));
    for (let n = 0; n < SESSIONS_PER_RELAY; n++) {
      const prompts = events.filter(({ session_id, type }) => session_id === `s${n}` && type === 'UserPromptSubmit');
      expect(prompts.map(({ summary }) => summary)).toEqual(inOrder);
    }
  }
  const cards = await hub.agents();
  expect(cards.map(({ prompt, stale }) => [prompt, stale])).toEqual(
    Array(2 * SESSIONS_PER_RELAY).fill([inOrder.at(-1), false]),
  );
});

test('a relay gets through a TLS proxy to server.ingest_listen, which lets nothing be read or done', async () => {
  const door = `http://127.0.0.1:${await freePort()}`;
  const hub = await testApp({ env: { HEADSPACE_SERVER_INGEST_LISTEN: new URL(door).host } });
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(hub.user.root, name));
  const subject = ['-subj', '/CN=hub', '-addext', 'subjectAltName=IP:127.0.0.1'];
  await execa('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', cert, ...subject]);
  const proxy = await tunnelTo(door, (serve) =>
    createServer({ key: readFileSync(key), cert: readFileSync(cert) }, serve),
  );
  const env = relayingTo(hub, 'box', proxy.url.replace('http:', 'https:'));

  const wary = await testApp({ env });
  await expect.poll(() => problemsOf(wary)).toEqual([expect.stringMatching(/self.signed certificate/)]);
  await wary.stop();

  const relay = product();
  await relay.start({ ...env, NODE_EXTRA_CA_CERTS: cert });
  await relay.hook('UserPromptSubmit', { session_id: 'a' });
  await hubShows(hub, 'a', { machine: 'box', state: 'processing' });

  expect(await refusalOf(`${door}/relay`)).toMatchObject({ status: 401 });
  for (const path of ['/ws/sessions', '/ws/events', '/api/machines', '/api/agents'])
    expect(await refusalOf(door + path, bearer(hub.token()))).toMatchObject({ status: 403 });
  expect(
    (await fetch(`${door}/api/sessions/a/interrupt`, { method: 'POST', headers: bearer(hub.token()) })).status,
  ).toBe(403);
  expect(await relay.stop()).toMatchObject({ exitCode: 0 });
});
