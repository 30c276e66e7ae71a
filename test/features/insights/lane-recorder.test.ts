import { expect, onTestFinished, test, vi } from 'vitest';
import { testApp } from '../../support/app.ts';
import { FakeClock } from '../../support/clock.ts';

const MINUTE = 60_000;

async function sessionFrom(start: string, env = {}) {
  vi.stubEnv('TZ', 'Europe/Berlin');
  onTestFinished(() => vi.unstubAllEnvs());
  const clock = new FakeClock(new Date(start).getTime());
  const app = await testApp({ clock, env });
  const hook = (name: string, fields = {}) => app.hook(name, { session_id: 's', cwd: '/home/dev/shop', ...fields });
  const call = { tool_name: 'Bash', tool_input: { command: 'make' } };
  return {
    insights: app.parts.store.insights,
    hook,
    ask: () => hook('PermissionRequest', call),
    pass: (minutes: number) => clock.advance(minutes * MINUTE),
  };
}

test('a lane adds up the time in each state, and marks its minutes', async () => {
  const { insights, hook, ask, pass } = await sessionFrom('2026-05-04T00:02:00');
  await hook('SessionStart');
  await pass(1);
  await hook('UserPromptSubmit', { prompt: 'Build the shop' });
  await pass(2);
  await ask();
  await pass(3);
  await hook('Stop');
  await pass(1);
  await hook('SessionEnd');
  expect(insights.lanes('2026-05-04')).toMatchObject([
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
  const { insights, hook, ask, pass } = await sessionFrom('2026-05-04T00:00:00');
  await hook('UserPromptSubmit');
  await pass(0.25);
  await ask();
  await pass(0.25);
  await hook('Stop');
  await pass(1);
  await hook('SessionEnd');
  expect(insights.lanes('2026-05-04')).toMatchObject([{ minutes: '31', waitingMs: 15_000 }]);
});

test('a wait over midnight is shared between the days, on a day of 23 hours too', async () => {
  const { insights, hook, ask, pass } = await sessionFrom('2026-03-29T23:58:00');
  await ask();
  await pass(5);
  await hook('Stop');
  expect(insights.waitingByDay('2026-03-29', '2026-03-30')).toEqual([
    { day: '2026-03-29', waitingMs: 2 * MINUTE },
    { day: '2026-03-30', waitingMs: 3 * MINUTE },
  ]);
  expect(insights.lanes('2026-03-29')[0].minutes).toBe('33'.padStart(23 * 60, '0'));

  expect(insights.prune(new Date('2026-03-30T12:00:00').getTime(), 10)).toBe(1);
  expect(insights.waitingByDay('2026-03-29', '2026-03-30')).toHaveLength(1);
});

test('the silence that times a session out is not counted as work', async () => {
  const { insights, hook, pass } = await sessionFrom('2026-05-04T00:00:00', { HEADSPACE_HOOKS_SESSION_TIMEOUT: '300' });
  await hook('UserPromptSubmit');
  await pass(1);
  await hook('PreToolUse', { tool_name: 'Read' });
  await pass(6);
  expect(insights.lanes('2026-05-04')).toMatchObject([{ minutes: '2', workingMs: MINUTE }]);
});
