import { chmodSync, mkdirSync, rmSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { type Caller, checkAccess } from '../../../src/routes/plugins/access.ts';
import { testApp } from '../../support/app.ts';
import { FakeClock } from '../../support/clock.ts';
import { takenPort } from '../../support/port.ts';
import { bearer, JSON_TYPE, send } from '../../support/request.ts';
import { newUser } from '../../support/user.ts';

const EVENT = JSON.stringify({ session_id: 's', cwd: '/work/shop' });
const UPGRADE = {
  connection: 'upgrade',
  upgrade: 'websocket',
  'sec-websocket-version': '13',
  'sec-websocket-key': Buffer.alloc(16).toString('base64'),
};

/** The statuses that these headers get for reading, reporting and acting. */
async function rights(url: string, headers = {}) {
  const post = (path, body) => send(url + path, { headers: { ...JSON_TYPE, ...headers }, body });
  const replies = [
    await send(`${url}/api/agents`, { headers }),
    await post('/hook/stop', EVENT),
    await post('/api/sign-in-links', '{}'),
  ];
  return replies.map(({ status }) => status);
}

/** Every route that the server describes, with its pages and sockets, so that a new one is tested from its first day. */
async function allRoutes(app) {
  const { paths } = (await send(`${app.url}/openapi.json`, { headers: bearer(app.token()) })).body;
  const described = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => ({ method: method.toUpperCase(), path: path.replace(/\{.*?\}/g, '1') })),
  );
  expect(described.length).toBeGreaterThan(30);
  const pages = ['/', '/logging', '/insights', '/agents/1', '/openapi.json', '/no-such-page'];
  const parts = ['/stream', '/logging/rows', '/logging/rows/1', '/logging/export'];
  return [
    ...described,
    { method: 'POST', path: '/seen' },
    ...[...pages, ...parts].map((path) => ({ method: 'GET', path })),
    ...['/ws/sessions', '/ws/events'].map((path) => ({ method: 'GET', path, headers: UPGRADE })),
  ];
}

/** The routes that answer these headers with anything but one of the statuses. */
async function exceptions(routes, url: string, headers: object, ...statuses: number[]) {
  const found = [];
  for (const { method, path, headers: own } of routes) {
    const body = method === 'POST' ? EVENT : undefined;
    const { status } = await send(url + path, { method, body, headers: { ...JSON_TYPE, ...own, ...headers } });
    if (!statuses.includes(status)) found.push(`${method} ${path}`);
  }
  return found;
}

async function signIn(app, link?: string) {
  const code = new URL(link ?? (await app.signInLink())).hash.replace('#code=', '');
  const { status, headers, body } = await send(`${app.url}/api/keys`, {
    headers: JSON_TYPE,
    body: JSON.stringify({ code }),
  });
  return {
    status,
    key: body.key,
    setCookie: headers['set-cookie']?.[0],
    cookie: headers['set-cookie']?.[0].split(';')[0],
  };
}

describe('Host and Origin', () => {
  test.each([{ host: 'other.example' }, { origin: 'https://other.example' }])(
    "%j is refused on every route, even with the owner's token",
    async (headers) => {
      const app = await testApp();
      expect(await exceptions(await allRoutes(app), app.url, { ...headers, ...bearer(app.token()) }, 403)).toEqual([]);
      expect(await app.events()).toEqual([]);
    },
  );

  test('a name that only looks like loopback is refused, and so is a page on another local port', async () => {
    const app = await testApp();
    const lookalikes = [
      ...['localhost.other.example', '127.0.0.1.other.example', 'other.example@localhost'].map((host) => ({ host })),
      ...['null', 'http://127.0.0.1:1', 'http://127.0.0.1', `${app.url}.other.example`].map((origin) => ({ origin })),
    ];
    for (const headers of lookalikes)
      expect(await rights(app.url, headers), JSON.stringify(headers)).toEqual([403, 403, 403]);
  });

  test('each name of loopback needs no token to read and report, from its own pages too', async () => {
    const app = await testApp();
    for (const host of ['localhost:5055', 'LOCALHOST', '127.0.0.1:5055', '[::1]:5055'])
      expect(await rights(app.url, { host, origin: `http://${host.toLowerCase()}` }), host).toEqual([200, 200, 401]);
  });

  test('an allowed name or an address that is not loopback needs a token for everything', async () => {
    const app = await testApp({ env: { HEADSPACE_SERVER_ALLOWED_HOSTS: 'desk.example' } });
    for (const host of ['desk.example:5055', '192.0.2.7:5055']) {
      expect(await rights(app.url, { host })).toEqual([401, 401, 401]);
      expect(await rights(app.url, { host, ...bearer(app.token()) })).toEqual([200, 200, 200]);
    }
  });

  test('replies allow no other origin, and carry a strict CSP', async () => {
    const app = await testApp();
    const preflight = { origin: 'https://other.example', 'access-control-request-method': 'POST' };
    for (const { headers } of [
      await send(`${app.url}/api/agents`, { headers: { origin: app.url } }),
      await send(`${app.url}/hook/stop`, { method: 'OPTIONS', headers: preflight }),
      await send(`${app.url}/`),
    ]) {
      expect(Object.keys(headers).filter((name) => name.startsWith('access-control'))).toEqual([]);
      expect(headers['content-security-policy']).toMatch(/default-src 'none'.*frame-ancestors 'none'/);
      expect(headers['content-security-policy']).not.toMatch(/unsafe|\*/);
    }
  });
});

describe('tokens', () => {
  test("the owner's may do all, the ingest token only report, and a wrong one nothing", async () => {
    const app = await testApp();
    expect(await rights(app.url, bearer(app.token()))).toEqual([200, 200, 200]);
    expect(await rights(app.url, bearer(app.ingestToken()))).toEqual([403, 200, 403]);
    for (const wrong of ['', 'undefined', app.token().slice(1), `${app.token()}x`])
      expect(await rights(app.url, bearer(wrong))).toEqual([401, 401, 401]);
  });

  test("every action on a session needs the owner's, or a browser's key", async () => {
    const app = await testApp();
    const actions = (await allRoutes(app)).filter(
      ({ method, path }) => method !== 'GET' && path.startsWith('/api/sessions/'),
    );
    const { cookie } = await signIn(app);

    expect(actions.length).toBeGreaterThanOrEqual(5);
    for (const headers of [{}, { cookie }, bearer(app.ingestToken())])
      expect(await exceptions(actions, app.url, headers, 401, 403)).toEqual([]);
  });

  test('server.require_token asks for one on loopback, on every route', async () => {
    const app = await testApp({ env: { HEADSPACE_SERVER_REQUIRE_TOKEN: 'true' } });
    expect(await exceptions(await allRoutes(app), app.url, {}, 401)).toEqual(['POST /api/keys']);
    expect(await rights(app.url, bearer(app.token()))).toEqual([200, 200, 200]);
    expect(await rights(app.url, bearer(app.ingestToken()))).toEqual([403, 200, 403]);
  });

  test.each(['read', 'report', 'act'] as const)('a peer beyond loopback needs one to %s', (access) => {
    const stranger: Caller = { entrance: 'main', credential: undefined, local: false };
    expect(() => checkAccess(stranger, access, { require_token: false })).toThrow('Authorization: expected "Bearer"');
  });

  test('an event is trusted only with a token that speaks for its machine', async () => {
    const app = await testApp();
    const trusted = [];
    app.parts.tracker.subscribe((change) => change.event?.line && trusted.push(change.trusted));
    const remote = { 'x-headspace-machine': 'box' };
    const [owner, ingest] = [bearer(app.token()), bearer(app.ingestToken())];

    for (const headers of [{}, remote, ingest, { ...ingest, ...remote }, owner])
      await app.post('/hook/stop', { session_id: 's' }, headers);

    expect(trusted).toEqual([false, false, false, true, true]);
  });

  test("a reporter that gives this machine's name and id cannot touch its sessions", async () => {
    const app = await testApp({ env: { HEADSPACE_SERVER_MACHINE: 'desk' } });
    await app.trustedHook('UserPromptSubmit', { session_id: 's' });
    const { machine_id } = await app.session('s');
    const claims = { 'x-headspace-machine': 'desk', 'x-headspace-machine-id': machine_id };

    await app.post('/hook/session-end', { session_id: 's' }, { ...claims, ...bearer(app.ingestToken()) });

    expect(await app.session('s?machine=desk')).toMatchObject({ machine_id, state: 'processing' });
  });
});

describe('a sign-in link', () => {
  test('gives a key that may act and a cookie that may only read, once', async () => {
    const app = await testApp({ env: { HEADSPACE_SERVER_REQUIRE_TOKEN: 'true' } });
    const link = await app.signInLink();
    const { key, cookie, setCookie } = await signIn(app, link);

    expect(await rights(app.url, bearer(key))).toEqual([200, 200, 200]);
    expect(await rights(app.url, { cookie: `other=1; ${cookie}` })).toEqual([200, 401, 401]);
    expect(await rights(app.url, bearer(cookie.split('=')[1]))).toEqual([401, 401, 401]);
    expect(setCookie).toMatch(/HttpOnly; SameSite=Strict/);
    expect(await signIn(app, link)).toEqual({ status: 401 });
  });

  test('expires after a day', async () => {
    const clock = new FakeClock();
    const app = await testApp({ clock, env: { HEADSPACE_HOOKS_POLLING_INTERVAL_FALLBACK: '86400' } });
    const link = await app.signInLink();
    const now = clock.now();
    clock.now = () => now + 25 * 3_600_000;
    expect(await signIn(app, link)).toEqual({ status: 401 });
  });

  test("gives a key that outlives a restart, but not the owner's token", async () => {
    const first = await testApp();
    const { user } = first;
    const { key } = await signIn(first);
    await first.stop();

    const second = await testApp({ user });
    expect(await rights(second.url, bearer(key))).toEqual([200, 200, 200]);
    await second.stop();

    rmSync(user.paths.token);
    expect(await rights((await testApp({ user })).url, bearer(key))).toEqual([401, 401, 401]);
  });
});

test('server.ingest_listen takes only reports, always with a token, under any name', async () => {
  const { port, release } = await takenPort();
  await release();
  const app = await testApp({ env: { HEADSPACE_SERVER_INGEST_LISTEN: `127.0.0.1:${port}` } });
  const door = `http://127.0.0.1:${port}`;
  const routes = await allRoutes(app);

  expect(await exceptions(routes, door, {}, 401, 403)).toEqual([]);
  const open = await exceptions(routes, door, bearer(app.token()), 403);
  expect(open.filter((route) => !route.startsWith('POST /hook'))).toEqual([]);
  expect(await rights(door, { host: 'proxy.example', ...bearer(app.ingestToken()) })).toEqual([403, 200, 403]);
  expect(await rights(door, { origin: 'https://other.example', ...bearer(app.ingestToken()) })).toEqual([
    403, 403, 403,
  ]);
  expect(await app.session('s')).not.toMatchObject({ machine_id: app.parts.machines.localId });
});

test('the server binds loopback, and its home and tokens are for the user alone', async () => {
  const user = newUser();
  mkdirSync(user.paths.home);
  chmodSync(user.paths.home, 0o755);

  const app = await testApp({ user });

  const { home, token, ingestToken } = user.paths;
  expect([home, token, ingestToken].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600, 0o600]);
  expect(new URL(app.url).hostname).toBe('127.0.0.1');
  expect(app.token()).not.toBe(app.ingestToken());
});
