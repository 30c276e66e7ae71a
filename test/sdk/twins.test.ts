// One session that reports both through the SDK's hooks and through those in settings.json.
import { expect, test } from 'vitest';
import { createReporter } from '../../src/sdk/index.js';
import { testApp } from '../support/app.ts';
import { fireHook, heldRequest, installed } from '../support/hooks.ts';
import { newUser } from '../support/user.ts';
import { delivery, fire, reported } from './support.ts';

const bash = (command: string) => ({ prompt_id: 'p', tool_name: 'Bash', tool_input: { command } });

test.each([
  ['with one prompt_id, a minute apart', 1, 'Stop', { prompt_id: 'p' }, { prompt_id: 'p' }, 60_000],
  ['of two quick turns', 2, 'Stop', { prompt_id: 'p' }, { prompt_id: 'q' }, 100],
  ['with one text in two turns', 2, 'UserPromptSubmit', { prompt_id: 'p' }, { prompt_id: 'q' }, 100],
  ['with no prompt_id, close together', 1, 'Stop', {}, { prompt_id: 'p' }, 100],
  ['with no prompt_id, a minute apart', 2, 'Stop', {}, { prompt_id: 'p' }, 60_000],
  ['about one call', 1, 'PermissionRequest', bash('ls'), bash('ls'), 100],
  ['about two calls of a turn', 2, 'PermissionRequest', bash('ls'), bash('pwd'), 100],
])('reports %s count as %i', async (_, count, name, first, second, apartMs) => {
  const app = await testApp();
  const now = Date.now();
  const send = (fields: object, road: string, at: number) =>
    app.post(
      '/hooks',
      { session_id: 's', hook_event_name: name, ...fields },
      { 'x-headspace-road': road, 'x-headspace-time': at },
    );
  await send(first, 'sdk', now - apartMs);
  await send(second, 'hook', now);
  expect(await reported(app)).toHaveLength(count);
});

test("HEADSPACE_URL on the server's own machine makes no second card, and a request is still held", async () => {
  const app = await testApp({ user: await installed() });
  const env = { HEADSPACE_URL: app.url, HEADSPACE_TOKEN: app.ingestToken() };
  await fireHook(app.user, 'SessionStart');
  const reporter = createReporter(delivery(newUser({ env })));
  await fire(reporter, 'Stop', { session_id: 'a' });
  await reporter.close();
  const hook = fireHook(app.user, 'PermissionRequest', bash('ls'), { env });
  await app.act(`/api/sessions/a/requests/${(await heldRequest(app)).id}`, { decision: 'allow' });
  expect((await hook).stdout).toContain('"allow"');
  expect([(await app.agents()).length, app.parts.machines.all().length]).toEqual([1, 1]);
});

test("a container that shares the host's name stays another machine", async () => {
  const app = await testApp({ user: await installed() });
  const env = { HEADSPACE_URL: app.url, HEADSPACE_TOKEN: app.ingestToken() };
  for (const user of [app.user, await installed()]) await fireHook(user, 'SessionStart', {}, { env });
  expect(await app.agents()).toHaveLength(2);
});
