import * as fs from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { execa } from 'execa';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { testApp } from '../support/app.ts';
import { FakeClock } from '../support/clock.ts';
import { fireHook, hooksIn, installed, SILENT, waiting } from '../support/hooks.ts';
import { newUser, type User } from '../support/user.ts';
import { until } from '../support/wait.ts';

// Spelled out, since scripts that are installed today will write this for years.
const HEADER =
  'headspace-outbox 1\nevent=notification\npid=\nstart=\ntmux=\npane=\nterminal=\nentrypoint=cli\nattended=\n\n';
const TRAILER = '\nheadspace-end\n';
const fileOf = (message: string) => HEADER + JSON.stringify({ session_id: 'a', message }) + TRAILER;
// No process has this pid: Linux stops one short of it, macOS long before.
const GONE = 4_194_304;

/** The file appears whole and with its time, as if it had been written then. */
function put(user: User, name: string, content: string | Uint8Array, at = Date.now() - 5000) {
  const draft = join(user.root, 'draft');
  fs.mkdirSync(user.paths.outbox, { recursive: true });
  fs.writeFileSync(draft, content);
  fs.utimesSync(draft, at / 1000, at / 1000);
  fs.renameSync(draft, join(user.paths.outbox, name));
}
const messagesIn = async (app) => (await hooksIn(app)).map(({ data }) => data.message);
const problemsOf = async (app) => (await app.get('/hook/status')).problems.join('\n');
const drained = (user: User) => until(() => waiting(user).length === 0, 'an empty outbox');

test('files count in the order of their times, then of their pids, which wrap', async () => {
  const user = newUser();
  const at = Date.now() - 60_000;
  const order = [
    [900, 0],
    [99, 1],
    [100, 1],
    [32_760, 2],
    [301, 2],
    [5, 3],
  ];
  for (const [pid, tick] of order.toReversed()) put(user, `${pid}.0`, fileOf(`${pid}`), at + tick * 4);
  expect(await messagesIn(await testApp({ user }))).toEqual(order.map(([pid]) => `${pid}`));
});

test('a file that was committed but not deleted counts once, and the same bytes at another time count again', async () => {
  const user = newUser();
  const at = Date.now() - 5000;
  put(user, '7.0', fileOf('same'), at);
  await (await testApp({ user })).stop();
  put(user, '7.0', fileOf('same'), at);
  const app = await testApp({ user });
  expect([await messagesIn(app), waiting(user)]).toEqual([['same'], []]);

  put(user, '7.0', fileOf('same'), at + 1);
  await expect.poll(() => messagesIn(app)).toEqual(['same', 'same']);
});

test('a backlog leaves the server in fallback, and a fresh file ends it with no POST', async () => {
  const user = await installed();
  await fireHook(user, 'PreToolUse');
  const app = await testApp({ user });
  expect(await app.get('/hook/status')).toMatchObject({ mode: 'polling_fallback', events_received: 1 });
  await fireHook(user, 'PostToolUse');
  await expect.poll(() => app.get('/hook/status')).toMatchObject({ mode: 'hooks_active', events_received: 2 });
});

test('with hooks disabled, files are discarded and counted', async () => {
  const app = await testApp({ user: await installed(), env: { HEADSPACE_HOOKS_ENABLED: 'false' } });
  for (const name of ['PreToolUse', 'Stop']) expect(await fireHook(app.user, name)).toMatchObject(SILENT);
  expect(await app.get('/hook/status')).toMatchObject({ mode: 'polling_fallback', events_discarded: 2 });
  expect([await app.agents(), waiting(app.user)]).toEqual([[], []]);
});

test('a file with no trailer blocks nothing, and is set aside only once its writer is gone', async () => {
  const clock = new FakeClock();
  const user = newUser();
  const slow = `${process.pid}.0`;
  put(user, slow, fileOf('slow').slice(0, -20), clock.now());
  put(user, `${GONE}.0`, fileOf('killed').slice(0, -3), clock.now());
  put(user, '9.0', fileOf('later'), clock.now() + 1);
  const app = await testApp({ user, clock });
  expect([await messagesIn(app), waiting(user).length]).toEqual([['later'], 2]);

  await clock.advance(6000);
  await expect.poll(() => problemsOf(app)).toMatch(/^1 hook event could not be read \(the last: it is cut short/);
  expect(waiting(user)).toEqual([slow]);
  fs.appendFileSync(join(user.paths.outbox, slow), fileOf('slow').slice(-20));
  await expect.poll(async () => (await messagesIn(app)).sort()).toEqual(['later', 'slow']);
});

describe('a broken file is set aside with its cause, and the next one counts', () => {
  test.each([
    ['bad JSON', `${HEADER}{"session_id":${TRAILER}`, 'body: expected valid JSON'],
    ['no payload', HEADER + TRAILER, 'got nothing'],
    ['a bad session id', `${HEADER}{"session_id":"../x"}${TRAILER}`, 'session_id: expected a string'],
    ['deep JSON', `${HEADER}${'['.repeat(300)}${TRAILER}`, 'at most 200 levels deep'],
    ['a newer format', fileOf('x').replace('outbox 1', 'outbox 2'), 'header: expected "headspace-outbox 1"'],
    ['33 MB', fileOf('x'.repeat(33 * 1024 * 1024)), 'at most 32 MB'],
  ])('%s', async (_, content, cause) => {
    const user = newUser();
    put(user, '1.0', content);
    put(user, '2.0', fileOf('next'));
    const app = await testApp({ user });
    expect([await messagesIn(app), waiting(user)]).toEqual([['next'], []]);
    expect(await problemsOf(app)).toContain(cause);
    const [kept] = fs.readdirSync(user.paths.setAside);
    expect(fs.statSync(join(user.paths.setAside, kept)).size).toBe(content.length);
  });

  test('a folder, a pipe or a link; and the message outlives a restart, until the files are cleared away', async () => {
    const user = newUser();
    put(user, '4.0', fileOf('next'));
    fs.mkdirSync(join(user.paths.outbox, '1.0'));
    await execa('mkfifo', [join(user.paths.outbox, '2.0')]);
    fs.symlinkSync('4.0', join(user.paths.outbox, '3.0'));
    await (await testApp({ user })).stop();
    const clock = new FakeClock();
    const app = await testApp({ user, clock });
    expect([await messagesIn(app), await problemsOf(app)]).toEqual([['next'], expect.stringMatching(/^3 hook events/)]);
    fs.rmSync(user.paths.setAside, { recursive: true });
    await clock.advance(2000);
    expect(await problemsOf(app)).toBe('');
  });
});

test('a broken file that cannot be moved away blocks nothing either', async () => {
  const user = await installed();
  fs.writeFileSync(user.paths.setAside, 'not a folder');
  put(user, '1.0', HEADER + TRAILER);
  const app = await testApp({ user, clock: new FakeClock() });
  await fireHook(user, 'Notification', { message: 'next' });
  expect([await messagesIn(app), waiting(user)]).toEqual([['next'], ['1.0']]);
  expect(await problemsOf(app)).toContain('could not be read, nor moved');
});

test('arbitrary bytes are each taken or set aside, never kept, and never stop the reader', async () => {
  const app = await testApp();
  const bytes = fc.uint8Array({ maxLength: 300 });
  const whole = Buffer.from(fileOf('damaged'));
  const field = fc.tuple(
    fc.constantFrom('event', 'pid', 'start', 'tmux', 'pane', 'terminal', 'entrypoint'),
    fc.string({ unit: 'binary' }),
  );
  const contents = fc.oneof(
    bytes,
    bytes.map((body) => Buffer.concat([Buffer.from(HEADER), body, Buffer.from(TRAILER)])),
    fc.json().map((body) => HEADER + body + TRAILER),
    fc
      .tuple(fc.nat(whole.length), fc.nat(20), bytes)
      .map(([at, cut, junk]) => Buffer.concat([whole.subarray(0, at), junk, whole.subarray(at + cut)])),
    field.map(([key, value]) => fileOf('odd header').replace('\n\n', () => `\n${key}=${value}\n\n`)),
  );
  let sound = 0;
  await fc.assert(
    fc.asyncProperty(fc.array(contents, { minLength: 10, maxLength: 30 }), async (files) => {
      for (const [index, content] of files.entries()) put(app.user, `${GONE}.${index}`, content);
      put(app.user, '1.0', fileOf('sound'));
      sound++;
      await drained(app.user);
      expect((await messagesIn(app)).filter((message) => message === 'sound')).toHaveLength(sound);
    }),
    { seed: 8, numRuns: 30 },
  );
  expect(await problemsOf(app)).toMatch(/^50 or more hook events could not be read[^\n]*$/);
  expect(fs.readdirSync(app.user.paths.setAside)).toHaveLength(50);
});

test('a deleted outbox is reported, made again and watched again', async () => {
  // With time standing still no sweep runs, so only a watcher can find the last file.
  const app = await testApp({ user: await installed(), clock: new FakeClock(Date.now() + 1000) });
  fs.rmSync(app.user.paths.outbox, { recursive: true });
  expect(await fireHook(app.user, 'Notification', { message: 'posted' })).toMatchObject(SILENT);
  await expect.poll(() => problemsOf(app)).toMatch(/outbox was deleted at .* It has been made again/);
  await fireHook(app.user, 'PreToolUse', { message: 'watched' });
  await expect.poll(() => messagesIn(app)).toEqual(['posted', 'watched']);
});

test('an outbox whose mode or time is set has not been deleted', async () => {
  const app = await testApp({ user: await installed() });
  fs.chmodSync(app.user.paths.outbox, 0o700);
  fs.utimesSync(app.user.paths.outbox, 1, 1);
  await fireHook(app.user, 'Notification', { message: 'next' });
  expect([await messagesIn(app), await problemsOf(app)]).toEqual([['next'], '']);
});

test.each([
  [
    'another program has locked it',
    ({ user }) => {
      const other = new DatabaseSync(user.paths.database);
      onTestFinished(() => other.close());
      other.exec('BEGIN IMMEDIATE');
      return () => other.exec('ROLLBACK');
    },
  ],
  [
    'the disk is full',
    ({ parts }) => {
      parts.store.sql.exec('PRAGMA max_page_count = 1');
      return () => parts.store.sql.exec('PRAGMA max_page_count = 1000000');
    },
  ],
])('while the database fails because %s, events wait, and then count in order', async (cause, breakDatabase) => {
  const app = await testApp({ user: await installed() });
  const mend = breakDatabase(app);
  const names = ['UserPromptSubmit', 'PreToolUse', 'PermissionRequest', 'Stop'];
  const padding = 'x'.repeat(60_000);
  for (const name of names) expect(await fireHook(app.user, name, { padding })).toMatchObject(SILENT);
  expect(await problemsOf(app)).toContain(`Cannot write to the database: ${cause}. Hook events wait in the outbox.`);
  expect(waiting(app.user)).toHaveLength(4);

  mend();
  await drained(app.user);
  expect((await hooksIn(app)).map(({ type }) => type)).toEqual(names);
  expect(await problemsOf(app)).toBe('');
});

describe('while no server runs, SessionStart drops the oldest events', () => {
  /** The installed script with lower limits, since the real ones take 20,000 files or 256 MB to reach. */
  async function userWithLimit(limit: string, value: number) {
    const user = await installed();
    const script = fs.readFileSync(user.paths.installedScript, 'utf8');
    fs.writeFileSync(
      user.paths.installedScript,
      script.replace(new RegExp(`^${limit}=\\d+$`, 'm'), `${limit}=${value}`),
    );
    return user;
  }

  test.each([
    ['MOST_FILES', 4],
    ['MOST_KB', 350],
  ])('beyond %s, and the server then says how many', async (limit, value) => {
    const user = await userWithLimit(limit, value);
    const padding = ' '.repeat(100_000);
    for (let index = 0; index < 10; index++)
      put(user, `${index + 1}.0`, fileOf(`${index}`).replace('{', `{${padding}`), Date.now() - 60_000 + index * 1000);
    expect(await fireHook(user, 'SessionStart', { message: 'start' })).toMatchObject(SILENT);
    await until(() => fs.statSync(user.paths.dropped, { throwIfNoEntry: false })?.size, 'the count');

    const clock = new FakeClock();
    const app = await testApp({ user, clock });
    expect(await messagesIn(app)).toEqual(['7', '8', '9', 'start']);
    expect(await problemsOf(app)).toMatch(/^Hook events were dropped .*: 7 by /);
    expect(await (await fetch(`${app.url}/logging`)).text()).toContain('written to: 7 by');

    fs.utimesSync(user.paths.dropped, 1, 1);
    await clock.advance(2000);
    expect(await problemsOf(app)).toBe('');
  });
});
