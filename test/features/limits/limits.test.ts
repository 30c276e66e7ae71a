import { expect, test } from 'vitest';
import { testApp } from '../../support/app.ts';
import { FakeClock } from '../../support/clock.ts';
import { transcriptLines } from '../../support/lines.ts';
import { standInMod } from '../../support/mod.ts';
import { report } from '../../support/requests.ts';
import { transcriptApp } from '../../support/transcripts.ts';

const HOUR = 3_600_000;

test('the latest reading of a limit counts, outlasts a restart, and goes when its window does', async () => {
  const clock = new FakeClock();
  const app = await testApp({ clock });
  const resetsAt = new Date(clock.now() + HOUR).toISOString();
  for (const [session_id, percentUsed, age] of [
    ['a', 40, 10],
    ['b', 12.5, 5000],
  ]) {
    await report(app, 'SessionStart', { session_id, cwd: `/${session_id}` });
    const usage = { limits: [{ kind: 'five_hour', percentUsed, resetsAt }], readAt: clock.now() - age };
    await standInMod(app.user, { instance: session_id, session_id }).report({ usage });
    await expect.poll(async () => (await app.session(session_id)).unavailable.prompt).toBeUndefined();
  }
  await app.stop();

  const next = await testApp({ clock, user: app.user });
  const limit = { cli: 'claude', kind: 'five_hour', percent_used: 40, resets_at: resetsAt };
  expect(await next.get('/api/limits')).toEqual({ limits: [limit] });
  clock.jump(HOUR);
  expect(await next.get('/api/limits')).toEqual({ limits: [] });
});

test("a running CLI's own figure prices a model that the list lacks, whichever comes first", async () => {
  const clock = new FakeClock();
  const app = await transcriptApp({ clock });
  const lines = transcriptLines(() => clock.now());
  const [mod, since] = [standInMod(app.user), clock.now()];
  const spent = (dollars) =>
    mod.report({ usage: { limits: [], readAt: clock.now(), spent: { since, at: clock.now(), dollars } } });
  const cost = () => expect.poll(async () => (await app.session('s')).usage.cost_usd);
  const reply = (model) => lines.reply('Done', { model, usage: { output_tokens: 1000 } });
  await report(app, 'SessionStart');

  await app.write('s', [lines.prompt('Work'), reply('claude-next')]);
  await cost().toBe(null);
  await spent(0.5);
  await cost().toBe(0.5);

  clock.jump(1000);
  await spent(0.765);
  await app.write('s', [reply('claude-next'), reply('claude-sonnet-4-5')]);
  await cost().toBe(0.765);
  const { groups } = await app.get('/api/usage?by=model');
  expect(groups.map(({ key, cost_usd }) => [key, cost_usd])).toEqual([
    ['claude-next', 0.75],
    ['claude-sonnet-4-5', 0.015],
  ]);

  clock.jump(1000);
  await app.write('s', [reply('claude-next')]);
  expect((await app.session('s')).usage).toMatchObject({ cost_usd: null, known_cost_usd: 0.765 });
  const modelUsage = { 'claude-next': { costUSD: 1 }, 'claude-sonnet-4-5': { costUSD: 0.015 } };
  await app.write('s', [lines.line('cost-state', { startTime: since, modelUsage })]);
  await cost().toBe(1.015);
});
