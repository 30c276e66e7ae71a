// Clicks in Chromium, checked against what the real Claude Code then did.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { useDashboard } from '../support/dashboard.ts';
import { DIALOG, desk, touch } from '../support/desk.ts';
import { QUESTIONS } from '../support/requests.ts';
import { until } from '../support/wait.ts';

const openPage = useDashboard();

const run = (command) => ({ tools: [['Bash', { command }]] });

async function atDesk(scripts, options = {}) {
  const parts = await desk(scripts, options);
  const page = await openPage(await parts.headspace.signInLink());
  const card = page.locator(`[data-session-id="${parts.id}"]`);
  const button = (name) => card.getByRole('button', { name, exact: true });
  return { ...parts, page, card, button };
}

test('a permission is allowed, denied with a message and always allowed, and the terminal can answer first', async () => {
  const { claude, terminal, card, button, act, exists, results, request, finished, heldHooks } = await atDesk({
    'Make one': [touch('one')],
    'Make two': [touch('two')],
    'Set it up': [run('git init -q first'), run('git init -q first')],
    'Make three': [run('touch three && until [ -e go ]; do sleep 0.1; done'), touch('four')],
  });

  await terminal.type('Make one');
  await button('Allow').click();
  await finished('Make one');
  expect(exists('one')).toBe(true);

  await terminal.type('Make two');
  await card.getByLabel('Reason to deny').fill('Call it deux, please');
  await button('Deny').click({ trial: true });
  await card.getByLabel('Reason to deny').press('Enter');
  await finished('Make two');
  expect(results()).toContain('Call it deux, please');
  expect(exists('two')).toBe(false);

  await terminal.type('Set it up');
  await button('Always allow').waitFor();
  const granted = await card.locator('.answer-grants code').allInnerTexts();
  await button('Always allow').click();
  await finished('Set it up');
  expect(exists('first/.git')).toBe(true);
  const { permissions } = JSON.parse(readFileSync(join(claude.project, '.claude/settings.local.json'), 'utf8'));
  expect(permissions).toEqual({ allow: granted });

  await terminal.type('Make three');
  const { id } = await request();
  await terminal.see(DIALOG);
  await button('Allow').waitFor();
  await terminal.answer(DIALOG, 'Enter');
  // The command is still running, so no hook has told of the answer.
  await button('Allow').waitFor({ state: 'detached' });
  await until(() => exists('three'), 'the command');
  await expect.poll(heldHooks, { interval: 200 }).toEqual([]);
  expect((await act(`requests/${id}`, { decision: 'deny' })).status).toBe(409);
  writeFileSync(join(claude.project, 'go'), '');

  await card.locator('.request').getByText('touch four').first().waitFor();
  await terminal.see(DIALOG);
  expect((await act(`requests/${id}`, { decision: 'allow' })).status).toBe(409);
  await terminal.answer(DIALOG, 'Escape');
  await button('Allow').waitFor({ state: 'detached' });
  await finished('Make three');
  expect(exists('four')).toBe(false);
});

test('three questions are answered at once, and a plan is sent back and then approved', async () => {
  // Claude Code shows the plan from a file, which it names to the model.
  const propose = (text) => (request) => {
    const [file] = /\/[^\s"]+\/plans\/[\w-]+\.md/.exec(JSON.stringify(request.messages));
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
    return { tools: [['ExitPlanMode', {}]] };
  };
  const { terminal, card, button, exists, results, finished } = await atDesk({
    'Quiz me': [{ tools: [['AskUserQuestion', { questions: QUESTIONS }]] }],
    'Draw it up': [
      { tools: [['EnterPlanMode', {}]] },
      propose('Build the cart'),
      propose('Test the cart'),
      touch('built'),
    ],
  });

  await terminal.type('Quiz me');
  await card.getByRole('radio', { name: 'Postgres' }).check();
  await card.getByRole('checkbox', { name: 'Search' }).check();
  await card.getByRole('checkbox', { name: 'Coupons' }).check();
  await card.getByRole('radio', { name: 'Store' }).check();
  await card.getByRole('textbox', { name: 'What name?' }).fill('Bazaar');
  await button('Answer').click();
  await finished('Quiz me');
  for (const answer of [/Which database\?\W+Postgres/, /Which extras\?\W+Search, Coupons/, /What name\?\W+Bazaar/])
    expect(results()).toMatch(answer);

  await terminal.type('Draw it up');
  await card.getByRole('textbox', { name: 'What to change' }).fill('Tests come first');
  await button('Send back').click();
  await expect.poll(results).toContain('Tests come first');
  await card.locator('.request').getByText('Test the cart').waitFor();
  await button('Approve').click();
  await expect.poll(results).toMatch(/approved your plan.*Test the cart/i);
  // The mode after the plan still asks.
  await button('Allow').waitFor();
  expect(exists('built')).toBe(false);
  await button('Allow').click();
  await until(() => exists('built'), 'the command');
});

test("a background subagent's request goes to the terminal, unless the user is away", async () => {
  const names = ['north', 'south', 'west'];
  const delegate = (name) => ({
    tools: [['Agent', { description: name, prompt: `Errand ${name}`, subagent_type: 'general-purpose' }]],
  });
  const { headspace, terminal, page, card, button, session, exists } = await atDesk(
    Object.fromEntries(
      names.flatMap((name) => [
        [`Send one ${name}`, [delegate(name)]],
        [`Errand ${name}`, [touch(name)]],
      ]),
    ),
  );
  const away = page.getByRole('switch', { name: 'Away' });
  async function done(name) {
    await until(() => exists(name), `the errand ${name}`);
    await expect.poll(session).toMatchObject({ state: 'idle' });
  }

  await terminal.type('Send one north');
  await terminal.see(DIALOG);
  await card.getByText('Answer in the terminal').waitFor();
  await terminal.answer(DIALOG, 'Enter');
  await done('north');

  await away.click();
  await expect.poll(() => away.isChecked()).toBe(true);
  await terminal.type('Send one south');
  await button('Allow').click();
  await done('south');

  await terminal.type('Send one west');
  await button('Allow').waitFor();
  await away.click();
  await card.getByText('Answer in the terminal').waitFor();
  await terminal.see(DIALOG);
  expect(exists('west')).toBe(false);
  await terminal.answer(DIALOG, 'Enter');
  await done('west');
  expect(await headspace.get('/api/away')).toEqual({ away: false });
});
