import { expect, test } from 'vitest';
import { DAY_MS } from '../../src/lib/clock.ts';
import { testApp } from '../support/app.ts';
import { FakeClock } from '../support/clock.ts';

test('a machine that only posts hooks goes offline when silent, and is forgotten with its last history', async () => {
  const clock = new FakeClock();
  const app = await testApp({ clock, env: { HEADSPACE_SERVER_MACHINE: 'desk' } });
  const headers = { authorization: `Bearer ${app.ingestToken()}`, 'x-headspace-machine': 'sandbox' };
  const report = (hook_event_name: string) => app.post('/hooks', { hook_event_name, session_id: 's' }, headers);
  const machines = async () =>
    Object.fromEntries((await app.get('/api/machines')).machines.map((it) => [it.machine, it.online]));
  const logging = async () => (await fetch(`${app.url}/logging`)).text();
  await report('SessionStart');
  await clock.advance(app.parts.config.hooks.fallback_timeout * 1000 - 1000);
  expect(await machines()).toEqual({ desk: true, sandbox: true });
  await clock.advance(11_000);
  expect(await machines()).toEqual({ desk: true, sandbox: false });
  expect(await logging()).toMatch(/>sandbox<\/a> <span[^>]*>○ offline/);
  await report('SessionEnd');
  expect(await machines()).toEqual({ desk: true, sandbox: true });

  await clock.advance(400_000);
  await app.parts.pruner.prune();
  expect(await machines()).toEqual({ desk: true, sandbox: false });
  clock.jump(31 * DAY_MS);
  await app.parts.pruner.prune();
  expect(await machines()).toEqual({ desk: true });
  expect(await logging()).not.toContain('sandbox');
});
