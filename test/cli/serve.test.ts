import { existsSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { testApp } from '../support/app.ts';
import { takenPort } from '../support/port.ts';
import { product } from '../support/product.ts';
import { newUser } from '../support/user.ts';

test('a bad setting stops the start with one plain line, before anything is written', async () => {
  const { run, user } = product();

  expect(await run(['serve', '--port', 'http'])).toMatchObject({
    exitCode: 1,
    all: 'Bad setting server.port: expected a port number from 0 to 65535, got "http" (from --port)',
  });
  expect(existsSync(user.paths.home)).toBe(false);
});

test('a misspelt command is named as such', async () => {
  expect(await product().run(['instal-hooks'])).toMatchObject({
    exitCode: 1,
    all: expect.stringMatching(/^No such command: "instal-hooks"\. Expected one of serve, install-hooks/),
  });
});

test('a taken port gets a plain message', async () => {
  const { port } = await takenPort();

  expect(await product().run(['--port', String(port)])).toMatchObject({
    exitCode: 1,
    all: `Cannot listen on 127.0.0.1:${port}: the port is already in use. Choose another with server.port or --port.`,
  });
});

test('a taken ingest port is named as such, and the failed start leaves the home free', async () => {
  const [{ port }, user] = [await takenPort(), newUser()];

  const start = testApp({ user, env: { HEADSPACE_SERVER_INGEST_LISTEN: `127.0.0.1:${port}` } });

  await expect(start).rejects.toThrow(/already in use.*server\.ingest_listen/);
  expect(await (await testApp({ user })).get('/health')).toMatchObject({ status: 'ok' });
});

test('a second server on one home says where the first is, and leaves it as it was', async () => {
  const first = await testApp();
  const { run } = product(first.user);

  const { exitCode, all } = await run(['serve']);

  expect(exitCode).toBe(1);
  expect(all).toMatch(/^Headspace is already running on [^\n]+$/);
  expect(all).toContain(`${first.url} (pid ${process.pid})`);
  expect((await run(['status', '--json'])).exitCode).toBe(0);
});

test('a home that is a file gets a plain message', async () => {
  const user = newUser();
  writeFileSync(user.paths.home, '');
  await expect(testApp({ user })).rejects.toThrow(/^Cannot read .*\.headspace.*not a directory/);
});

test('each hook is one line of the log, without its payload, and SIGTERM ends the server cleanly', async () => {
  const headspace = product();
  await headspace.start();
  await headspace.hook('UserPromptSubmit', { session_id: 's', prompt: 'My private plan' });

  const { exitCode, all } = await headspace.stop();

  const lines = all.split('\n').filter((line) => line.includes('UserPromptSubmit'));
  expect(lines.map((line) => JSON.parse(line))).toMatchObject([{ session_id: 's', state: 'processing' }]);
  for (const secret of ['private plan', headspace.token(), headspace.ingestToken()]) expect(all).not.toContain(secret);
  expect(exitCode).toBe(0);
  expect([headspace.user.paths.socket, headspace.user.paths.serverInfo].filter(existsSync)).toEqual([]);
});
