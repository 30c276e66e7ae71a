import { expect, onTestFinished, test, vi } from 'vitest';
import { insightsOf } from '../../../src/views/insights/page.ts';
import { testApp } from '../../support/app.ts';
import { FakeClock } from '../../support/clock.ts';
import { standIn } from '../../support/stand-in.ts';

const MINUTE = 60_000;

async function sessionFrom(start: string, env = {}) {
  vi.stubEnv('TZ', 'Europe/Berlin');
  onTestFinished(() => vi.unstubAllEnvs());
  const clock = new FakeClock(new Date(start).getTime());
  const app = await testApp({ clock, env });
  const hook = (name: string, fields = {}) => app.hook(name, { session_id: 's', cwd: '/home/dev/shop', ...fields });
  const call = { tool_name: 'Bash', tool_input: { command: 'make' } };
  return {
    app,
    lanes: (day: string) => insightsOf(app.parts, new Date(`${day}T00:00`).getTime(), 1).day.lanes,
    waited: async (day: string) => (await app.get(`/api/insights?day=${day}`)).waiting_seconds,
    hook,
    ask: () => hook('PermissionRequest', call),
    pass: (minutes: number) => clock.advance(minutes * MINUTE),
  };
}

test('a lane adds up the time in each state, and marks its minutes', async () => {
  const { lanes, hook, ask, pass } = await sessionFrom('2026-05-04T00:02:00');
  await hook('SessionStart');
  await pass(1);
  await hook('UserPromptSubmit', { prompt: 'Build the shop' });
  await pass(2);
  await ask();
  await pass(3);
  await hook('Stop');
  await pass(1);
  await hook('SessionEnd');
  expect(lanes('2026-05-04')).toMatchObject([
    {
      project: 'shop',
      title: 'Build the shop',
      minutes: '001223331',
      workingMs: 2 * MINUTE,
      waitingMs: 3 * MINUTE,
      waits: 1,
      longestWaitMs: 3 * MINUTE,
    },
  ]);
});

test('a wait of seconds shows in its minute, and is counted to the millisecond', async () => {
  const { lanes, hook, ask, pass } = await sessionFrom('2026-05-04T00:00:00');
  await hook('UserPromptSubmit');
  await pass(0.25);
  await ask();
  await pass(0.25);
  await hook('Stop');
  await pass(1);
  await hook('SessionEnd');
  expect(lanes('2026-05-04')).toMatchObject([{ minutes: '31', waitingMs: 15_000 }]);
});

test('a wait over midnight is shared between the days, on a day of 23 hours too', async () => {
  const { app, lanes, waited, hook, ask, pass } = await sessionFrom('2026-03-29T23:58:00');
  await ask();
  await pass(5);
  await hook('Stop');
  expect([await waited('2026-03-29'), await waited('2026-03-30')]).toEqual([120, 180]);
  expect(lanes('2026-03-29')[0].minutes).toBe('33'.padStart(23 * 60, '0'));

  vi.stubEnv('TZ', 'Europe/London');
  expect([await waited('2026-03-29'), await waited('2026-03-28')]).toEqual([300, 0]);

  expect(app.parts.store.stretches.prune(new Date('2026-03-30T12:00:00').getTime(), 10)).toBe(1);
  expect(await waited('2026-03-29')).toBe(0);
});

test('the silence that times a session out is not counted as work', async () => {
  const { lanes, hook, pass } = await sessionFrom('2026-05-04T00:00:00', { HEADSPACE_HOOKS_SESSION_TIMEOUT: '300' });
  await hook('UserPromptSubmit');
  await pass(1);
  await hook('PreToolUse', { tool_name: 'Read' });
  await pass(6);
  expect(lanes('2026-05-04')).toMatchObject([{ minutes: '2', workingMs: MINUTE }]);
});

test('a stretch of several days shows on each of them', async () => {
  const { app, waited, hook, ask } = await sessionFrom('2026-05-04T23:00:00', {
    HEADSPACE_HOOKS_SESSION_TIMEOUT: '999999',
  });
  await ask();
  app.parts.clock.jump(74 * 60 * MINUTE);
  await hook('Stop');
  const days = ['04', '05', '06', '07', '08'].map((day) => waited(`2026-05-${day}`));
  expect((await Promise.all(days)).map((seconds) => seconds / 3600)).toEqual([1, 24, 24, 24, 1]);
});

test.each([
  ['a command that then fails', {}, 'PostToolUseFailure'],
  ["a subagent's request", { agent_id: 'helper' }, 'PostToolUse'],
])("the wait for %s counts, and the call's timer leaves it out", async (_what, asker, end) => {
  const { app, hook, pass } = await sessionFrom('2026-05-04T10:00:00');
  const cli = await standIn(app.user);
  const status = async (fields: object) => {
    cli.register({
      sessionId: 's',
      pid: cli.process.pid,
      procStart: cli.process.start,
      statusUpdatedAt: app.parts.clock.now(),
      ...fields,
    });
    await app.parts.poller.reconcile();
    await pass(1 / 60);
  };
  const call = { tool_name: 'Bash', tool_input: { command: 'make' }, ...asker };
  await hook('UserPromptSubmit');
  await status({ status: 'busy' });
  await hook('PreToolUse', { ...call, tool_use_id: 'make' });
  await hook('PermissionRequest', call);
  await status({ status: 'waiting', waitingFor: 'permission prompt' });
  await pass(19 / 60);
  const approvedAt = new Date(app.parts.clock.now()).toISOString();
  await status({ status: 'busy' });
  await expect
    .poll(() => app.session('s'))
    .toMatchObject({ state: 'processing', state_since: approvedAt, running_tools: [{ since: approvedAt }] });

  await pass(2 / 60);
  await hook(end, { ...call, tool_use_id: 'make' });
  await hook('Stop');
  expect(await app.get('/api/insights')).toEqual({
    waits: 1,
    waiting_seconds: 20,
    working_seconds: expect.closeTo(4, 1),
  });
  expect((await app.get('/api/tools')).tools).toMatchObject([{ name: 'Bash', p50_ms: 3000 }]);
});
