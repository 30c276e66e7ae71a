// What a release has stored or promised must go on working in every later one.
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { headers } from '@nats-io/transport-node';
import { expect, test } from 'vitest';
import { shippedFile } from '../src/config/paths.ts';
import { broker, clientOf, publishingTo, readingFrom } from './features/relay/broker/support.ts';
import { testApp } from './support/app.ts';
import { FakeClock } from './support/clock.ts';
import { callWith, signIn } from './support/devices.ts';
import { eventfulSession } from './support/eventful.ts';
import { agent } from './support/fleet.ts';
import { OPEN_BROKER } from './support/nats-server.ts';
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
  '/api/history',
  '/api/push/key',
];

const PROCESS = { pid: 4_000_000, start: '1' };
/** What is kept of a session and shown by no route. */
const NOTES = {
  title: 'Taxes',
  launch: {
    process: PROCESS,
    program: 'claude',
    flags: [['--disallowedTools', 'Bash(rm *)']],
    folders: ['/work'],
    env: {},
  },
  worktree: { path: '/work-tax', branch: 'tax', from: '/work' },
  review: { checkout: '/work-tax', startCommit: 'c0ffee' },
  prompts: [
    {
      id: 'p',
      text: 'Go on',
      message: { text: 'Go on', when: 'next', isCommand: false },
      status: 'failed',
      detail: 'It has ended.',
      at: NOW,
    },
  ],
};

const save = (file: string, value: unknown) => writeFileSync(file, `${JSON.stringify(value, null, 1)}\n`);
const load = (...path: string[]) => JSON.parse(readFileSync(join(FIXTURES, ...path), 'utf8'));

const appAtNow = (user = newUser()) =>
  testApp({ user, clock: new FakeClock(NOW), env: { HEADSPACE_SERVER_MACHINE: 'laptop' } });

/** Keeps a database with one of everything in it, and what the API says of it. */
async function record(folder: string) {
  const writer = await appAtNow();
  await eventfulSession(writer, 'cart');
  await report(writer, 'PermissionRequest', { session_id: 'asking', ...bash('make') });
  const { tracker, machines } = writer.parts;
  const cutOff = { cli: 'claude', machineId: machines.localId, sessionId: 'cut-off', at: NOW };
  const trusted = {
    delivery: 'live',
    trusted: true,
    source: 'hook',
    attributes: { process: PROCESS, cwd: '/work-tax' },
  };
  for (const fact of [
    { kind: 'turn-started', author: 'user', text: 'Add the tax' },
    { kind: 'ended', reason: 'other', abrupt: true },
    { kind: 'noted', notes: NOTES },
  ])
    await tracker.submit({ ...cutOff, ...trusted, facts: [fact] });
  const { key } = await signIn(writer);
  await writer.get('/api/push/key');
  await writer.stop();
  mkdirSync(folder, { recursive: true });
  copyFileSync(writer.user.paths.database, join(folder, 'headspace.db'));
  const { get } = await appAtNow(writer.user);
  const replies = await Promise.all(ROUTES.map(async (route) => [route, await get(route)]));
  save(join(folder, 'replies.json'), Object.fromEntries(replies));
  save(join(folder, 'private.json'), { token: writer.token(), key, notes: NOTES });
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
    const replies = load(name, 'replies.json');
    for (const [route, reply] of Object.entries(replies)) expect(await app.get(route), route).toMatchObject(reply);
    for (const page of ['/', '/logging', '/insights', '/agents/1'])
      expect((await fetch(app.url + page)).status, page).toBe(200);
    expect(await app.hook('Stop', { session_id: 'asking', prompt_id: 'turn' })).toMatchObject({ state: 'idle' });
  },
);

test.each(readdirSync(FIXTURES).filter((name) => existsSync(join(FIXTURES, name, 'private.json'))))(
  'a database of %s keeps its browser signed in, and what restores a session',
  async (name) => {
    const [user, { token, key, notes }] = [newUser(), load(name, 'private.json')];
    mkdirSync(user.paths.home);
    copyFileSync(join(FIXTURES, name, 'headspace.db'), user.paths.database);
    writeFileSync(user.paths.token, token, { mode: 0o600 });
    const { url, parts, session } = await appAtNow(user);

    expect((await (await callWith(key, 'GET', `${url}/api/devices`)).json()).devices).toHaveLength(1);
    expect(await session('cut-off')).toMatchObject({ cut_off: true });
    expect(parts.tracker.session(parts.machines.localId, 'cut-off').notes).toMatchObject(notes);
  },
);

/** Keeps what a machine leaves in a broker's stream, with one batch in parts. */
async function recordStream(file: string) {
  const server = await broker(`${OPEN_BROKER}max_payload: 16KB`);
  const box = await testApp({ env: publishingTo(server.url) });
  const shop = agent(box, 'shop');
  await shop.prompt(`Large ${'é日'.repeat(3000)}`);
  await shop.stop('Finished.');
  const events = (await box.events()).map(({ type, summary }) => ({ type, summary }));
  await box.stop();
  const { streams } = await clientOf(server);
  const messages = [];
  for (let seq = 1; seq <= (await streams.info('HEADSPACE')).state.last_seq; seq++) {
    const { subject, header, data } = await streams.getMessage('HEADSPACE', { seq });
    messages.push({ subject, part: header.get('Headspace-Part'), data: Buffer.from(data).toString('base64') });
  }
  save(file, { events, messages });
}

test("a hub reads what a machine of relay protocol 2 has left in a broker's stream", async () => {
  if (process.env.REMAKE_FIXTURE) await recordStream(join(FIXTURES, 'stream-2.json'));
  const [server, { events, messages }] = [await broker(), load('stream-2.json')];
  const { nats, streams } = await clientOf(server);
  await streams.add({ name: 'HEADSPACE', subjects: ['headspace.events.*'] });
  for (const { subject, part, data } of messages) {
    const fields = headers();
    fields.set('Headspace-Part', part);
    await nats.request(subject, Buffer.from(data, 'base64'), { headers: fields, timeout: 20_000 });
  }

  const hub = await testApp({ env: readingFrom(server.url, { HEADSPACE_HISTORY_MAX_AGE_DAYS: '3650' }) });
  await expect.poll(() => hub.events({ machine: 'box' })).toMatchObject(events);
  expect(await hub.session('shop')).toMatchObject({ machine: 'box', last_turn: { message: 'Finished.' } });
});

test('/openapi.json is as pinned', async () => {
  const { info: _, ...api } = await (await testApp()).get('/openapi.json');
  await expect(`${JSON.stringify(api, null, 1)}\n`).toMatchFileSnapshot(join(FIXTURES, 'openapi.json'));
});
