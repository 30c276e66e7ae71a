import { expect, test } from 'vitest';
import { contextApp } from './support.ts';

const WINDOW = { context_window: { context_window_size: 100_000 } };

async function guarded(options = {}) {
  const app = await contextApp(options);
  const claude = app.claude();
  await claude.succeed('Read', {}, WINDOW);
  const warning = async (name = 'Stop') => (await claude.hook(name))?.systemMessage;
  const logged = async (type: string) => (await app.events({ type })).map(({ data }) => data);
  return { app, claude, warning, logged };
}

test('each zone is logged, and orange and red are each told once', async () => {
  const { claude, warning, logged } = await guarded();
  const told = [];
  for (const tokens of [49_999, 50_000, 70_000, 75_000, 80_000, 90_000]) {
    await claude.use(tokens);
    told.push(await warning());
  }
  expect(told).toEqual([
    undefined,
    undefined,
    'Headspace: the context window is 70% full (70,000 of 100,000 tokens). Consider /compact at the next good break.',
    undefined,
    expect.stringMatching(/80% full.*Run \/compact now/),
    undefined,
  ]);
  expect((await logged('ContextZone')).map(({ to }) => to)).toEqual(['yellow', 'orange', 'red']);
});

test('a zone is told again after a compaction has left it, but not on the way down', async () => {
  const { claude, warning } = await guarded();
  await claude.use(85_000);
  expect(await warning()).toMatch(/85%/);
  await claude.use(72_000);
  expect(await warning()).toBeUndefined();
  await claude.use(10_000);
  await claude.use(71_000);
  expect(await warning('UserPromptSubmit')).toMatch(/71%/);
});

test('a warning is not used up by an event that nobody waits on, a silent hook, a subagent or a tokenless post', async () => {
  const { app, claude, warning } = await guarded();
  await claude.use(71_000);
  await claude.report('Stop');
  expect(await warning('Notification')).toBeUndefined();
  expect(await claude.hook('Stop', { agent_id: 'helper' })).toBeUndefined();
  expect(await app.claude('a', { trusted: false }).hook('Stop')).toBeUndefined();
  expect((await Promise.all([warning(), warning()])).filter(Boolean)).toEqual([expect.stringMatching(/71%/)]);
});

test('a warning that a session ended without is given when it is resumed, and never around a compaction', async () => {
  const { claude, warning } = await guarded();
  await claude.use(71_000);
  expect(await warning('PreCompact')).toBeUndefined();
  await claude.report('SessionEnd');
  expect(await claude.hook('SessionStart', { source: 'resume' })).toEqual({
    systemMessage: expect.stringMatching(/71%/),
  });
});

test('a restart neither loses a warning nor repeats one', async () => {
  const { app, claude } = await guarded();
  await claude.use(71_000);
  await app.stop();
  const told = [];
  for (const _ of [1, 2]) {
    const again = await contextApp({ user: app.user, clock: app.clock });
    told.push((await again.claude().hook('Stop'))?.systemMessage);
    await again.stop();
  }
  expect(told).toEqual([expect.stringMatching(/71%/), undefined]);
});

test('a window that is only assumed gives no zone and no warning', async () => {
  const app = await contextApp();
  const claude = app.claude();
  await claude.prompt('Go');
  await claude.use(190_000);
  expect(await claude.hook('Stop')).toBeUndefined();
  expect(await claude.hook('Stop', { context_window: { context_window_size: 1_000_000 } })).toBeUndefined();
  expect(await app.events({ type: 'ContextZone' })).toEqual([]);
  expect(await app.events({ type: 'Snapshot' })).toEqual([]);
});

test('the red zone takes a snapshot in mid-turn, and another only after the interval', async () => {
  const { app, claude, logged } = await guarded();
  const files = async () => (await logged('Snapshot')).map(({ trigger, files_changed }) => [trigger, files_changed]);
  await claude.use(81_000);
  await expect.poll(files).toEqual([['red_zone', []]]);
  await app.clock.advance(119_000);
  await claude.succeed('Write', { file_path: '/a' });
  await app.clock.advance(1000);
  await claude.succeed('Write', { file_path: '/b' });
  await expect.poll(files).toEqual([
    ['red_zone', []],
    ['red_zone', ['/a', '/b']],
  ]);
});

test('the thresholds are settings, and the guardian can be turned off', async () => {
  const early = await guarded({ env: { HEADSPACE_CONTEXT_YELLOW: '10', HEADSPACE_CONTEXT_ORANGE: '20' } });
  await early.claude.use(20_000);
  expect(await early.warning()).toMatch(/20% full/);

  const off = await guarded({ env: { HEADSPACE_CONTEXT_GUARDIAN: 'false' } });
  await off.claude.use(95_000);
  expect(await off.warning()).toBeUndefined();
  expect(await off.logged('Snapshot')).toEqual([]);
});
