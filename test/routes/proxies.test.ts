import { request } from 'node:http';
import { expect, test } from 'vitest';
import { checkPublicUrl } from '../../src/cli/doctor/public-url.ts';
import { freePort } from '../features/relay/support.ts';
import { testApp } from '../support/app.ts';
import { caddy, certificateIn } from '../support/proxy.ts';

const HIDES_ITSELF = ['Host {upstream_hostport}', '-X-Forwarded-*', '-Via'].map((line) => `header_up ${line}`);

const statusOf = (app, headers: object, path = '/api/agents') =>
  new Promise((resolve) => request(app.url + path, { headers }, (reply) => resolve(reply.resume().statusCode)).end());

test.each(['x-forwarded-for', 'x-forwarded-host', 'forwarded', 'via', 'x-real-ip', 'tailscale-user-login'])(
  'a request with %s is not from loopback',
  async (name) => {
    const app = await testApp();
    const headers = { [name]: '127.0.0.1' };
    expect([await statusOf(app, {}), await statusOf(app, headers)]).toEqual([200, 401]);
    expect((await app.post('/hooks', { hook_event_name: 'Stop', session_id: 's' }, headers)).status).toBe(401);
    expect(await statusOf(app, { ...headers, authorization: `Bearer ${app.token()}` })).toBe(200);
  },
);

test.each(['https://Desk.example', 'http://localhost:8443/'])(
  '%s is allowed as host and origin, and always needs a key',
  async (url) => {
    const app = await testApp({ env: { HEADSPACE_SERVER_PUBLIC_URL: url } });
    const { host, origin } = new URL(url);
    const authorization = `Bearer ${app.token()}`;
    for (const headers of [{ host }, { host, origin }, { origin }])
      expect([await statusOf(app, headers), await statusOf(app, { ...headers, authorization })]).toEqual([401, 200]);
    expect(await statusOf(app, { host, authorization, origin: 'https://other.example' })).toBe(403);
    expect(await statusOf(app, {})).toBe(200);
    expect(app.parts.problems.all()).toMatchObject([{ message: expect.stringContaining('can read without a key') }]);
  },
);

test.each(['desk.example', 'https://desk.example/headspace', 'https://me@desk.example', 'https://desk.example:99999'])(
  '%s is refused as the public address',
  (url) =>
    expect(testApp({ env: { HEADSPACE_SERVER_PUBLIC_URL: url } })).rejects.toThrow(
      /^Bad setting server\.public_url: expected/,
    ),
);

test('doctor tells a proxy that works from one that lets strangers in, leads nowhere or is not trusted', async () => {
  const app = await testApp();
  async function through(options, target = app.url) {
    const port = await freePort();
    await caddy(app.user, port, target, options);
    return await checkPublicUrl(`${options.certificate ? 'https' : 'http'}://127.0.0.1:${port}`);
  }
  const nowhere = `http://127.0.0.1:${await freePort()}`;
  expect([
    await through({}),
    await through({ lines: HIDES_ITSELF }),
    await through({}, nowhere),
    await through({ certificate: certificateIn(app.user.root) }),
    await checkPublicUrl(nowhere),
  ]).toMatchObject([
    { level: 'warning', text: expect.stringContaining('reaches Headspace, but without TLS') },
    { level: 'failure', text: expect.stringContaining('can be read without a key') },
    { level: 'failure', text: expect.stringContaining('answers 502') },
    { level: 'warning', text: expect.stringContaining('not trusted') },
    { level: 'failure', text: expect.stringContaining('ECONNREFUSED') },
  ]);
});
