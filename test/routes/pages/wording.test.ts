import { mkdirSync, rmSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { commandLine } from '../../../src/config/command-line.ts';
import { loadConfig } from '../../../src/config/load.ts';
import { shippedFile } from '../../../src/config/paths.ts';
import { hubShows, relayingTo } from '../../features/relay/support.ts';
import { testApp } from '../../support/app.ts';
import { installHooks } from '../../support/hooks.ts';
import { transcriptLines } from '../../support/lines.ts';
import { product } from '../../support/product.ts';
import { transcriptApp } from '../../support/transcripts.ts';
import { newUser } from '../../support/user.ts';

const BROWSER = { headers: { accept: 'text/html,*/*' } };
const codeIn = (link: string) => link.split('#code=')[1];

test('a card whose turn failed reads FAILED', async () => {
  const app = await transcriptApp();
  await app.hook('StopFailure', { session_id: 's', error: 'rate_limit' });
  expect(await app.page('/')).toContain('● FAILED');
});

test('a restart is advised only for a session that had a prompt after the hooks were installed', async () => {
  const app = await transcriptApp();
  await app.write('s', [transcriptLines(() => Date.now() - 30_000).prompt('Before')]);
  await installHooks(app.user);
  await app.write('s', [transcriptLines().reply('Done')]);
  expect(await app.page('/')).not.toMatch(/restart/i);

  const earlier = new Date(Date.now() - 20_000);
  for (const file of [app.user.paths.installedScript, app.user.paths.settingsFile]) utimesSync(file, earlier, earlier);
  await app.write('s', [transcriptLines().prompt('After')]);
  expect(await app.page('/')).toContain('Restart it.');
});

test('a hub with no hooks of its own is enabled by its relays', async () => {
  const hub = await transcriptApp();
  expect(await hub.page('/logging')).toContain('○ Disabled');
  const relay = await testApp({ env: relayingTo(hub) });
  await relay.hook('Stop', { session_id: 's' });
  await hubShows(hub, 's', { state: 'idle' });
  await expect.poll(() => hub.page('/logging')).toMatch(/● Enabled Last Event: \d+s ago/);
  expect(await hub.page('/')).not.toContain('Hooks are not installed');
});

test('a sign-in link outlives a restart, and still works once', async () => {
  const first = await testApp();
  const code = codeIn(await first.signInLink());
  await first.stop();
  const app = await testApp({ user: first.user });
  expect([(await app.post('/api/keys', { code })).status, (await app.post('/api/keys', { code })).status]).toEqual([
    200, 401,
  ]);
});

test('an unknown address is a page for a browser, and JSON for a program', async () => {
  const { url } = await testApp();
  const replies = [
    await fetch(`${url}/nowhere`, BROWSER),
    await fetch(`${url}/nowhere`),
    await fetch(`${url}/api/nowhere`, BROWSER),
  ];
  expect(replies.map(({ status, headers }) => `${status} ${headers.get('content-type').split(';')[0]}`)).toEqual([
    '404 text/html',
    '404 application/json',
    '404 application/json',
  ]);
  expect(await replies[0].text()).toContain('Back to the agents');
});

test("a page's errors name no field and no header", async () => {
  const app = await transcriptApp();
  expect(await app.page('/sessions/gone')).toContain('Not found There is no session gone.');
  expect(await app.page('/insights?day=soon')).toContain('Expected a day as YYYY-MM-DD');
  const messageOf = async (reply) => (await (await reply).json()).message;
  expect(await messageOf(app.act('/sessions/gone/interrupt'))).toBe('There is no session gone.');
  expect(await messageOf(app.post('/sessions/gone/interrupt'))).toBe(
    'This browser is not signed in. Run "headspace open".',
  );
  expect(await messageOf(app.act('/api/sessions/gone/interrupt'))).toBe('session_id: there is no session gone');
});

test('a banner goes with its cause, and one about a loss stays until it is dismissed', async () => {
  const app = await transcriptApp();
  const messages = () => app.parts.problems.all().map(({ message }) => message);
  await app.write('s', [transcriptLines().prompt('Go')]);
  writeFileSync(app.fileOf('wide.jsonl'), Buffer.from('\ufeff{}\n', 'utf16le'));
  await expect.poll(messages).toEqual([expect.stringContaining('UTF-16')]);
  rmSync(app.fileOf('wide.jsonl'));
  expect(messages()).toEqual([]);

  await app.write('s', 'not JSON\n');
  await app.write('s', [transcriptLines().reply('Done')]);
  expect(await app.page('/')).toMatch(/Skipped 1 line.* Dismiss/);
  await app.act('/problems/dismiss', { key: app.parts.problems.all()[0].key });
  expect(messages()).toEqual([]);
});

test('a message names a command as this user runs it', async () => {
  const bin = shippedFile('bin/headspace.js');
  const headspace = product();
  expect((await headspace.run(['status'])).all).toContain(`"node ${bin} serve"`);
  expect((await headspace.run(['doctor'])).all).toContain(`node ${bin} install-hooks`);

  const folder = join(headspace.user.root, 'bin');
  mkdirSync(folder);
  symlinkSync(bin, join(folder, 'headspace'));
  expect(commandLine('open', { PATH: folder }, bin)).toBe('headspace open');
  expect(commandLine('open', { PATH: folder, npm_command: 'exec' }, join(folder, 'headspace'))).toBe(
    'npx headspace open',
  );
  expect(commandLine('serve', { npm_lifecycle_event: 'install-hooks' }, bin)).toBe('npm start');
});

test.each([
  ['server:\n\u00a0\u00a0port: 5000\n', 'line 2, column 1'],
  ['server:\n  port:\u00a05000\n  host: localhost\n', 'line 2, column 8'],
  ['hooks:\n  enabled: true\nserver:\n  port: 5000\u00a0\n', 'line 4, column 13'],
  ['server\u00a0:\n  port: 5000\n', 'line 1, column 7'],
  ['# a\u00a0note\nserver:\n  machine: "a"\u00a0\n', 'line 3, column 15'],
  ['server:\n  allowed_hosts:\n    -\u00a0a\n    - b\n', 'line 3, column 6'],
])('a no-break space in the settings %j is named', (text, place) => {
  const { paths, env } = newUser({ env: { HEADSPACE_SERVER_PORT: '' } });
  mkdirSync(paths.home);
  writeFileSync(paths.config, text);
  expect(() => loadConfig(paths, env, [])).toThrow(`${place} has a no-break or other special space (U+00A0)`);
});
