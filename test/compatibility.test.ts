// What a release has stored or promised must go on working in every later one.
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { shippedFile } from '../src/config/paths.ts';
import { testApp } from './support/app.ts';
import { FakeClock } from './support/clock.ts';
import { eventfulSession } from './support/eventful.ts';
import { bash, report } from './support/requests.ts';
import { newUser } from './support/user.ts';

const FIXTURES = shippedFile('test/fixtures');
const NOW = Date.parse('2026-06-01T12:00:00Z');
const ROUTES = [
  '/api/agents',
  '/api/sessions/earlier',
  '/api/sessions/s/brief',
  '/api/sessions/s/results',
  '/api/sessions/s/snapshots',
  '/api/events?limit=1000',
  '/api/events?q=fix',
  '/api/usage?by=model',
  '/api/tools',
];

const appAtNow = (user = newUser()) =>
  testApp({ user, clock: new FakeClock(NOW), env: { HEADSPACE_SERVER_MACHINE: 'laptop' } });

/** Keeps a database with one of everything in it, and what the API says of it. */
async function record(folder: string) {
  const writer = await appAtNow();
  await eventfulSession(writer, 'cart');
  await report(writer, 'PermissionRequest', { session_id: 'asking', ...bash('make') });
  await writer.stop();
  mkdirSync(folder, { recursive: true });
  copyFileSync(writer.user.paths.database, join(folder, 'headspace.db'));
  const { get } = await appAtNow(writer.user);
  const replies = await Promise.all(ROUTES.map(async (route) => [route, await get(route)]));
  writeFileSync(join(folder, 'replies.json'), `${JSON.stringify(Object.fromEntries(replies), null, 1)}\n`);
}

test('the present database format has a fixture', async () => {
  const format = Number.parseInt(readdirSync(shippedFile('src/store/migrations')).sort().at(-1), 10);
  const folder = join(FIXTURES, `format-${format}`);
  if (process.env.REMAKE_FIXTURE) await record(folder);
  expect(existsSync(folder), `"npm run fixtures" makes ${folder}`).toBe(true);
});

test.each(readdirSync(FIXTURES).filter((name) => name.startsWith('format-')))(
  'a database of %s opens whole, and takes new events',
  async (name) => {
    const user = newUser();
    mkdirSync(user.paths.home);
    copyFileSync(join(FIXTURES, name, 'headspace.db'), user.paths.database);
    const app = await appAtNow(user);
    const replies = JSON.parse(readFileSync(join(FIXTURES, name, 'replies.json'), 'utf8'));
    for (const [route, reply] of Object.entries(replies)) expect(await app.get(route), route).toMatchObject(reply);
    for (const page of ['/', '/logging', '/insights', '/agents/1'])
      expect((await fetch(app.url + page)).status, page).toBe(200);
    expect(await app.hook('Stop', { session_id: 'asking', prompt_id: 'turn' })).toMatchObject({ state: 'idle' });
  },
);

test('/openapi.json is as pinned', async () => {
  const { info: _, ...api } = await (await testApp()).get('/openapi.json');
  await expect(`${JSON.stringify(api, null, 1)}\n`).toMatchFileSnapshot(join(FIXTURES, 'openapi.json'));
});
