import { existsSync, readdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { pathsFor } from '../../src/config/paths.ts';
import { clientFor } from '../support/client.ts';
import { takenPort } from '../support/port.ts';
import { product } from '../support/product.ts';
import { until } from '../support/wait.ts';

test('the demo serves a fleet with a past, takes answers, and leaves nothing behind', async () => {
  const { user, run } = product();
  const demo = run(['demo'], { env: { TMPDIR: user.root, HEADSPACE_HOME: user.paths.home } });
  onTestFinished(() => demo.kill('SIGKILL'));
  let output = '';
  demo.stdout.on('data', (chunk) => {
    output += chunk;
  });
  const [, url, home] = await until(() => /running at (\S+),.*home is (\S+)\. /s.exec(output), 'the demo', 90_000);
  const api = clientFor(pathsFor({ HEADSPACE_HOME: home }), () => url);

  const agents = await api.agents();
  const waiting = agents.filter(({ state }) => state === 'waiting');
  expect(agents).toHaveLength(10);
  expect(agents.filter(({ cli }) => cli !== 'claude')).toMatchObject([
    { cli: 'gemini', state: 'waiting', requests: [{ answerable: false }] },
    { cli: 'codex', state: 'idle', last_turn: { outcome: 'done' } },
  ]);
  expect(waiting.map(({ waiting_reason }) => waiting_reason)).toEqual(
    expect.arrayContaining(['permission_prompt', 'askUserQuestion']),
  );
  expect(agents.map(({ last_turn }) => last_turn?.error)).toContain('rate_limit');
  expect(agents.filter(({ branch, context, usage }) => branch && context && usage.cost_usd > 0)).toHaveLength(9);
  expect(agents.filter(({ cut_off }) => cut_off)).toHaveLength(1);
  expect((await api.get('/api/sessions')).sessions).toHaveLength(30);
  expect((await (await api.act('/api/sessions', { cwd: '/' })).json()).message).toBe('The demo starts no sessions.');
  expect((await api.get('/api/usage?by=day')).groups.length).toBeGreaterThanOrEqual(6);

  const reviewed = await until(async () => (await api.agents()).find(({ changes }) => changes), 'a diff');
  expect(reviewed.changes).toMatchObject({ files: 3, ahead: 1, uncommitted: true });

  const { session_id, requests } = waiting.find(({ waiting_reason }) => waiting_reason === 'permission_prompt');
  const answer = await api.act(`/api/sessions/${session_id}/requests/${requests[0].id}`, { decision: 'deny' });
  expect(answer.status).toBe(200);
  await expect.poll(async () => (await api.session(session_id)).last_turn?.message).toContain('I have stopped');

  const [, code] = await until(() => /#code=(\S+)/.exec(output), 'the link');
  for (const _ of ['one browser', 'another']) expect((await api.post('/api/keys', { code })).status).toBe(200);

  demo.kill('SIGINT');
  expect(await demo).toMatchObject({ exitCode: 0, stderr: '' });
  expect(output.trim().split('\n')).toHaveLength(3);
  expect(existsSync(dirname(home))).toBe(false);
  expect(readdirSync(user.home, { recursive: true })).toEqual(['.claude']);
});

test('a port that is taken is named in one line, and the home is removed', async () => {
  const [{ port }, { user, run }] = [await takenPort(), product()];
  const { exitCode, stderr } = await run(['demo', '--port', `${port}`], { env: { TMPDIR: user.root } });
  expect(exitCode).toBe(1);
  expect(stderr).toMatch(/^.*the port is already in use.*$/);
  expect(readdirSync(user.root).filter((name) => name.startsWith('headspace-demo'))).toEqual([]);
});

test.each(['many', '101'])('--agents %s is refused with the range', async (count) => {
  const { exitCode, stderr } = await product().run(['demo', '--agents', count]);
  expect(exitCode).toBe(1);
  expect(stderr).toBe(`--agents: expected a whole number from 0 to 100, got "${count}"`);
});
