import { readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, onTestFinished, test } from 'vitest';
import { UserError } from '../../src/lib/errors.ts';
import { testApp } from '../support/app.ts';
import { product } from '../support/product.ts';

/** A user whose server has stored a session and stopped. */
async function userWithHistory() {
  const app = await testApp();
  await app.hook('UserPromptSubmit', { session_id: 's', prompt: 'Go' });
  await app.stop();
  return app.user;
}

function otherProgram(file: string) {
  const database = new DatabaseSync(file);
  onTestFinished(() => database.isOpen && database.close());
  return database;
}

async function expectRefusal(user, message: RegExp) {
  const before = readFileSync(user.paths.database);
  const error = await testApp({ user }).then(
    () => 'The server started',
    (error) => error,
  );

  expect(error).toBeInstanceOf(UserError);
  expect(error.message).toMatch(message);
  expect(error.message).toContain(user.paths.database);
  expect(readFileSync(user.paths.database).equals(before)).toBe(true);
}

test('all that got a 200 survives kill -9: cards, waits, history and counts', async () => {
  const headspace = product();
  await headspace.start();
  const call = { tool_name: 'Bash', tool_input: { command: 'make' } };
  await headspace.hook('UserPromptSubmit', { session_id: 'a', cwd: '/work/shop', prompt: 'Build' });
  await headspace.hook('PermissionRequest', { session_id: 'a', ...call });
  for (const name of ['SessionStart', 'SessionEnd']) await headspace.hook(name, { session_id: 'b', cwd: '/work/blog' });
  const everything = async () => [
    await headspace.agents(),
    await headspace.events(),
    (await headspace.get('/hook/status')).events_received,
  ];
  const before = await everything();

  await headspace.stop('SIGKILL');
  await headspace.start();

  expect(await everything()).toEqual(before);
  expect(before[0].map(({ state }) => state)).toEqual(['waiting', 'ended']);
  expect(await headspace.hook('PostToolUse', { session_id: 'a', ...call })).toMatchObject({
    agent_id: 1,
    state: 'processing',
  });
  expect(await headspace.hook('SessionStart', { session_id: 'c', cwd: '/work/blog' })).toMatchObject({ agent_id: 2 });
  expect(await headspace.hook('SessionStart', { session_id: 'd', cwd: '/work/blog' })).toMatchObject({ agent_id: 3 });
});

test('a database from a newer version is refused untouched', async () => {
  const user = await userWithHistory();
  const newer = otherProgram(user.paths.database);
  newer.exec('PRAGMA user_version = 999');
  newer.close();

  await expectRefusal(user, /from a newer Headspace \(format 999.*Upgrade Headspace/);
});

test.each([
  ['is something else', (file) => writeFileSync(file, 'Not a database. '.repeat(500))],
  ['has lost its second half', (file) => truncateSync(file, statSync(file).size / 2)],
  ['has lost its schema', (file) => writeFileSync(file, readFileSync(file).fill(7, 100, 4096))],
  ['has lost its tables', (file) => writeFileSync(file, readFileSync(file).fill(7, 8192))],
])('a database that %s is refused untouched, with a way out', async (_damage, damage) => {
  const user = await userWithHistory();
  damage(user.paths.database);

  await expectRefusal(user, /it is corrupt.*Move it away/);
});

test('damage that only shows once the sessions are read gets the same message', async () => {
  const user = await userWithHistory();
  const file = user.paths.database;
  const database = otherProgram(file);
  const { rootpage } = database.prepare("SELECT rootpage FROM sqlite_schema WHERE name = 'sessions'").get();
  database.close();
  writeFileSync(file, readFileSync(file).fill(7, (rootpage - 1) * 4096, rootpage * 4096));

  await expect(testApp({ user })).rejects.toThrow(/it is corrupt.*Move it away/);
});

test('a database that another program has locked is refused untouched, and opens once it is free', async () => {
  const user = await userWithHistory();
  const other = otherProgram(user.paths.database);
  other.exec('BEGIN EXCLUSIVE');

  await expectRefusal(user, /another program has locked it/);

  other.close();
  expect(await (await testApp({ user })).session('s')).toMatchObject({ prompt: 'Go' });
});

test('a lock taken while the server runs gives hooks a 503 that changes nothing, and reading goes on', async () => {
  const app = await testApp({ user: await userWithHistory() });
  const other = otherProgram(app.user.paths.database);
  other.exec('BEGIN EXCLUSIVE');

  const reply = await app.post('/hook/stop', { session_id: 's' });

  expect(reply.status).toBe(503);
  expect((await reply.json()).message).toContain('another program has locked it');
  expect(await app.session('s')).toMatchObject({ state: 'processing' });
  expect((await app.get('/hook/status')).problems).toEqual([expect.stringContaining('locked')]);

  other.close();
  expect(await app.hook('Stop', { session_id: 's' })).toMatchObject({ state: 'idle' });
  expect((await app.get('/hook/status')).problems).toEqual([]);
});
