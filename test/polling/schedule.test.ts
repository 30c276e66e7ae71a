import { expect, test } from 'vitest';
import { testApp } from '../support/app.ts';
import { FakeClock } from '../support/clock.ts';

async function polling(env = {}) {
  const clock = new FakeClock();
  const app = await testApp({ clock, env });
  /** The seconds from now at which the poller runs, over the next while. */
  async function runsWithin(seconds: number) {
    const [start, runs] = [clock.now(), []];
    const unsubscribe = app.parts.poller.reconciling.subscribe(() => runs.push((clock.now() - start) / 1000));
    await clock.advance(seconds * 1000);
    unsubscribe();
    return runs;
  }
  return { app, runsWithin, status: () => app.get('/hook/status') };
}

test('the poller runs every 2 s, every 60 s after a hook, every 2 s after 300 s of silence, and so on', async () => {
  const { app, runsWithin, status } = await polling();
  expect(await runsWithin(6)).toEqual([2, 4, 6]);

  await app.hook('SessionStart', { session_id: 's1' });
  expect(await runsWithin(299)).toEqual([60, 120, 180, 240]);
  expect(await status()).toMatchObject({ mode: 'hooks_active', polling_interval: 60, last_event_ago: '4m ago' });

  expect(await runsWithin(7)).toEqual([1, 3, 5, 7]);
  expect(await status()).toMatchObject({ mode: 'polling_fallback', polling_interval: 2 });

  await app.hook('Stop', { session_id: 's1' });
  expect(await runsWithin(130)).toEqual([60, 120]);
});

test('with hooks switched off, a hook does not slow the polling', async () => {
  const { app, runsWithin, status } = await polling({ HEADSPACE_HOOKS_ENABLED: 'false' });
  expect(await app.hook('Stop', { session_id: 's1' })).toEqual({ status: 'ignored', reason: 'hooks_disabled' });
  expect(await runsWithin(6)).toEqual([2, 4, 6]);
  expect(await status()).toMatchObject({ enabled: false, mode: 'polling_fallback' });
});
