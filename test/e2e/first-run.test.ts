import { expect, test } from 'vitest';
import { claudeCode } from '../support/claude.ts';
import { textIn, useDashboard, visit } from '../support/dashboard.ts';
import { scriptedModel } from '../support/model.ts';
import { product } from '../support/product.ts';
import { until } from '../support/wait.ts';

const open = useDashboard();

test('install the hooks, open the dashboard, and watch a real Claude Code from start to exit', async () => {
  let mayReply = false;
  const model = await scriptedModel({
    'Greet the shop': [() => until(() => mayReply, 'the test', 60_000).then(() => ({ text: 'Hello, shop.' }))],
  });
  const headspace = product();
  const claude = claudeCode(headspace.user, model);
  expect(await headspace.run(['install-hooks'])).toMatchObject({ exitCode: 0 });
  await headspace.start();
  const page = await open(headspace.url());
  const card = page.locator('.card');

  const terminal = await claude.open();
  await textIn(card).toMatch(/^01 ● IDLE #\w{8} up \w+ active \w+ ago \[shop\]/);
  await terminal.type('Greet the shop');
  await textIn(card).toMatch(/● PROCESSING.*Greet the shop/);
  mayReply = true;
  await textIn(card).toMatch(/● IDLE.*Hello, shop\./);
  await terminal.see(/Hello, shop\./);
  expect(terminal.screen()).not.toMatch(/hook (error|success|returned)|headspace/i);
  await terminal.type('/exit');
  await textIn(card).toContain('● ENDED');

  await visit(page, `${headspace.url()}/logging`);
  await textIn(page.locator('#system-status')).toContain('Hook Receiver: ● Enabled');
  const hooks = (await headspace.events()).filter(({ source, type }) => source === 'hook' && type !== 'StateChange');
  expect(hooks.map(({ type }) => type)).toEqual(expect.arrayContaining(['SessionStart', 'UserPromptSubmit', 'Stop']));
  expect(JSON.stringify(model.requests)).toContain('Greet the shop');
  expect(JSON.stringify(model.requests)).not.toMatch(/hook (error|success|additional context)|notify-headspace/i);
});
