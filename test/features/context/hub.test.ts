import { expect, test } from 'vitest';
import { testApp } from '../../support/app.ts';
import { newUser } from '../../support/user.ts';
import { target, writeRules } from '../rules/support.ts';

test("a hub has a relay's results, statistics and snapshots, each once, and its rules fire for them", async () => {
  const [user, hook] = [newUser(), await target()];
  writeRules(user, [{ name: 'results', when: { subagent: true, machine: 'box' }, do: { webhook: hook.url } }]);
  const hub = await testApp({ user });
  const env = {
    HEADSPACE_RELAY_URL: hub.url,
    HEADSPACE_RELAY_TOKEN: hub.ingestToken(),
    HEADSPACE_SERVER_MACHINE: 'box',
  };
  const relay = await testApp({ env });
  const session = { session_id: 'a', cwd: '/work/shop' };
  await relay.trustedHook('UserPromptSubmit', { ...session, prompt: 'Audit it' });
  await expect.poll(hub.agents).toHaveLength(1);
  const tool_response = { status: 'completed', agentId: 'x', content: 'No flaws' };
  await relay.trustedHook('PostToolUse', { ...session, tool_name: 'Agent', tool_use_id: 'c', tool_response });
  await expect.poll(() => hook.requests).toMatchObject([{ body: { message: 'No flaws' } }]);
  await relay.act('/api/sessions/a/snapshots');

  await expect
    .poll(() => hub.get('/api/sessions/a/snapshots'))
    .toMatchObject({ snapshots: [{ first_prompt: 'Audit it' }] });
  expect((await hub.get('/api/sessions/a/results')).results).toMatchObject([{ subagent_id: 'x', summary: 'No flaws' }]);
  expect((await hub.get('/api/tools')).tools).toMatchObject([{ kind: 'agent', calls: 1 }]);
  expect(await hub.events({ type: 'SubagentResult' })).toHaveLength(1);
});
