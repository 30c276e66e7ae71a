import { expect, test } from 'vitest';
import { testApp } from '../support/app.ts';
import { fireHook, installHooks } from '../support/hooks.ts';

test('a held request prints the answer from the dashboard', async () => {
  const app = await testApp();
  await installHooks(app.user);
  await fireHook(app.user, 'SessionStart');
  expect(await app.session('a')).toMatchObject({ state: 'idle' });
  await fireHook(app.user, 'PreToolUse', {
    prompt_id: 'p',
    tool_use_id: 't',
    tool_name: 'Bash',
    tool_input: { command: 'ls' },
  });
  const hook = fireHook(app.user, 'PermissionRequest', {
    prompt_id: 'p',
    tool_name: 'Bash',
    tool_input: { command: 'ls' },
  });
  await expect.poll(async () => (await app.session('a')).requests[0]?.answerable).toBe(true);
  await app.act(`/api/sessions/a/requests/${(await app.session('a')).requests[0].id}`, { decision: 'allow' });
  expect(JSON.parse((await hook).stdout).hookSpecificOutput.decision).toEqual({ behavior: 'allow' });
});
