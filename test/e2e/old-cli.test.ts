import { expect, test } from 'vitest';
import { testApp } from '../support/app.ts';
import { claudeCode } from '../support/claude.ts';
import { hooksIn, installHooks } from '../support/hooks.ts';
import { scriptedModel } from '../support/model.ts';
import { newUser } from '../support/user.ts';

test('after install-hooks, Claude Code 2.1.50 starts cleanly and reports a turn', { timeout: 240_000 }, async () => {
  const user = newUser();
  const model = await scriptedModel({
    'look around': [{ tools: [['Glob', { pattern: '*.md' }]] }, { text: 'Nothing here yet.' }],
  });
  const claude = claudeCode(user, model, { version: '2.1.50' });
  expect(await installHooks(user, {})).toContain('those that Claude Code 2.1.50 knows');
  const app = await testApp({ user });

  const terminal = await claude.open([]);
  await expect.poll(app.agents).toMatchObject([{ state: 'idle', project: 'shop' }]);
  expect(app.parts.tracker.cards()[0].attributes.process.pid).toBe(terminal.pid);
  expect(terminal.screen()).not.toMatch(/hook|settings|invalid/i);
  await terminal.type('look around');
  await terminal.see(/Nothing here yet/, 90_000);

  // One of Claude Code's own helpers may add a SubagentStop.
  await expect
    .poll(async () => (await hooksIn(app)).map(({ type }) => type).filter((type) => type !== 'SubagentStop'))
    .toEqual(['SessionStart', 'UserPromptSubmit', 'PreToolUse', expect.stringMatching(/^PostToolUse/), 'Stop']);
  await expect.poll(terminal.screen).not.toMatch(/hook|settings|invalid/i);
  expect(model.heard()).not.toMatch(/headspace/i);
});
