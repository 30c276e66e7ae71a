import { describe, expect, test } from 'vitest';
import { testApp } from '../../support/app.ts';
import { FakeClock } from '../../support/clock.ts';
import { fireHook, installed } from '../../support/hooks.ts';
import { newUser } from '../../support/user.ts';
import { hubShows, relayingTo, tunnelTo } from '../relay/support.ts';
import { ASK, rulesApp, target, writeRules } from './support.ts';

describe.each([{ state: 'waiting' }, { waiting_reason: 'permission_prompt' }, { event: 'PermissionRequest' }])(
  'the rule %j',
  (when) => {
    test('fires once for a wait that is open at the start, and not for one that is over', async () => {
      const [user, hook] = [await installed(), await target()];
      const rules = [{ name: 'tell', when, do: { webhook: hook.url } }];
      for (const session_id of ['open', 'over']) await fireHook(user, 'PermissionRequest', { session_id, ...ASK });
      await fireHook(user, 'Stop', { session_id: 'over' });
      for (let start = 0; start < 2; start++) {
        const app = await rulesApp(rules, { user, clock: new FakeClock(Date.now() + 1000) });
        await app.settle();
        await app.stop();
      }
      expect(hook.requests.map(({ body }) => body.session.session_id)).toEqual(['open']);
    });

    test('fires once on a hub for a wait that began while its relay was away', async () => {
      const [user, hook] = [newUser(), await target()];
      writeRules(user, [{ name: 'tell', when, do: { webhook: hook.url } }]);
      const hub = await testApp({ user });
      const alone = await testApp();
      await alone.hook('PermissionRequest', { session_id: 'open', ...ASK });
      await alone.stop();

      const tunnel = await tunnelTo(hub.url);
      const relay = await testApp({
        user: alone.user,
        env: relayingTo(hub, 'box', tunnel.url),
        clock: { now: () => Date.now() + 60_000, after: hub.parts.clock.after },
      });
      await expect.poll(() => hook.requests).toHaveLength(1);
      tunnel.cut();
      await hubShows(hub, 'open', { stale: true });
      tunnel.mend();
      await hubShows(hub, 'open', { stale: false });
      await relay.hook('PermissionRequest', { session_id: 'next', ...ASK });
      await expect.poll(() => hook.requests.map(({ body }) => body.session.session_id)).toEqual(['open', 'next']);
    });
  },
);

test('a pause shows for as long as it lasts, and a restart lifts it', async () => {
  const hook = await target([
    [429, { 'retry-after': '3600' }],
    [429, { 'retry-after': '600' }],
  ]);
  const rules = [{ name: 'tell', when: { state: 'waiting' }, do: { webhook: hook.url } }];
  const first = await rulesApp(rules);
  await first.hook('PermissionRequest', { session_id: 's', ...ASK });
  await first.settle();
  expect(await (await fetch(first.url)).text()).toContain('It tries again after 1h.');
  await first.stop();

  const app = await rulesApp(rules, { user: first.user, clock: first.clock });
  await app.settle();
  expect(hook.requests).toHaveLength(2);
  await app.hook('Stop', { session_id: 's' });
  await app.settle(599_000);
  expect(app.problems()).toEqual([expect.stringContaining('after 10m')]);
  await app.settle(1000);
  expect(app.problems()).toEqual([]);
});

test('a rule on needs_you fires once for each need of its kinds, and not for one that is over before its time', async () => {
  const [all, late] = [await target(), await target()];
  const rules = [
    { name: 'all', when: { needs_you: true }, do: { webhook: all.url } },
    { name: 'late', when: { needs_you: 'question', after: 60 }, do: { webhook: late.url } },
  ];
  const told = ({ requests }) => requests.map(({ body }) => `${body.session.session_id}: ${body.message}`);
  const first = await rulesApp(rules);
  await first.hook('Stop', { session_id: 'done', last_assistant_message: 'Done.' });
  for (const session_id of ['asking', 'dismissed'])
    await first.hook('Stop', { session_id, last_assistant_message: 'Done. Push it?' });
  await first.hook('PermissionRequest', { session_id: 'waiting', ...ASK });
  await first.hook('StopFailure', { session_id: 'failed', error: 'rate_limit' });
  await first.settle();
  await first.act('/api/sessions/dismissed/dismiss');
  await first.stop();

  const app = await rulesApp(rules, { user: first.user, clock: first.clock });
  await app.settle(60_001);
  expect(told(all)).toEqual([
    'asking: Push it?',
    'dismissed: Push it?',
    'waiting: Bash: npm publish',
    'failed: rate_limit',
  ]);
  expect(told(late)).toEqual(['asking: Push it?']);
});
