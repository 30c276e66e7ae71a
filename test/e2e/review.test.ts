import { AxeBuilder } from '@axe-core/playwright';
import { expect, test } from 'vitest';
import { begin } from '../features/review/support.ts';
import { testApp } from '../support/app.ts';
import { textIn, useDashboard, visit } from '../support/dashboard.ts';
import { desk } from '../support/desk.ts';
import { repository } from '../support/git.ts';
import { newUser } from '../support/user.ts';
import { until } from '../support/wait.ts';

const openPage = useDashboard();

const CART = "const rate = 0.19;\nconst label = '<b>Tax</b>';\nexport const tax = (net) => net * rate;\n";
const numberOf = (page, text) =>
  page
    .locator('tr', { has: page.locator('.added', { hasText: text }) })
    .locator('.no')
    .last();

test('what the real CLI changed by sed is in the diff, and a comment on it reaches the model', async () => {
  const sed = { tools: [['Bash', { command: 'sed -i.bak s/0.19/0.21/ cart.js' }]] };
  const start = (claude) => {
    repository({ home: `${claude.project}/..`, env: claude.env }, { 'cart.js': CART });
    return claude.open(['--permission-mode', 'acceptEdits', '--allowedTools', 'Bash']);
  };
  const { headspace, id, act, prompts, finished } = await desk({ Raise: [sed] }, { start });
  await act('prompt', { text: 'Raise the rate' });
  await finished('Raise the rate');
  const page = await openPage(await headspace.signInLink());
  await page.getByRole('link', { name: '+4 −1 in 2 files' }).click();

  await numberOf(page, '0.21').click();
  await page.getByLabel('Your comment').fill('Why not 0.2?');
  // The draft stays with the card, and goes to the conversation that is on it then.
  await act('command', { command: 'clear' });
  await until(
    async () => (await headspace.agents()).some((it) => it.session_id !== id && !it.unavailable.prompt),
    '/clear',
  );
  await page.getByRole('button', { name: 'Send 1 comment' }).click();
  await expect.poll(() => prompts().join()).toContain('cart.js:1\n```diff\n+const rate = 0.21;\n```\nWhy not 0.2?');
  await expect.poll(() => page.locator('.comment').count()).toBe(0);
  expect(await headspace.agents()).toHaveLength(1);
});

test('drafts outlast a reload and a changing diff, and a viewed tick only until its file changes', async () => {
  const user = newUser();
  const repo = repository(user, { 'cart.js': CART, 'notes.md': 'One\n' });
  const app = await testApp({ user });
  const { turn } = await begin(app, repo.path);
  const changed = `${CART.replace('0.19', '0.21')}const a = 1;\nconst b = 2;\n`;
  repo.write({ 'cart.js': changed, 'notes.md': 'Two\n', 'yarn.lock': 'locked\n' });
  const page = await openPage(await app.signInLink());
  await visit(page, `${app.url}/agents/1/changes`);

  await textIn(page.locator('.added mark').first()).toBe('21');
  expect(await page.locator('.s-string').first().innerText()).toBe("'<b>Tax</b>'");
  expect(await page.getByText('locked', { exact: true }).count()).toBe(0);
  await page.locator('summary', { hasText: 'yarn.lock' }).click();
  await page.getByText('locked', { exact: true }).waitFor();

  await numberOf(page, 'const a').click();
  await numberOf(page, 'const b').click({ modifiers: ['Shift'] });
  await page.keyboard.type('Name these');
  await page.locator('h1').click();
  for (const key of ['n', 'ArrowDown', 'c']) await page.keyboard.press(key);
  await page.keyboard.type('Too high');
  await page.getByLabel('Viewed: notes.md').check();
  expect((await new AxeBuilder({ page }).analyze()).violations).toEqual([]);

  await page.locator('h1').click();
  for (const key of ['n', 's']) await page.keyboard.press(key);
  await textIn(page.locator('.diff.split td:focus')).toBe('const rate = 0.19;');
  await page.reload();
  await page.locator('.diff.split').first().waitFor();
  const places = () => expect.poll(async () => (await page.locator('[data-place]').allInnerTexts()).sort());
  await places().toEqual(['cart.js:1', 'cart.js:4–5']);
  expect(await page.getByLabel('Viewed: notes.md').isChecked()).toBe(true);

  await page.waitForFunction(() => performance.now() > 2000);
  await turn(() =>
    repo.write({
      'cart.js': `// VAT\n${changed.replace('0.21;', '0.2;\n{\nconst rate = 0.21;\n}')}`,
      'notes.md': 'Three\n',
    }),
  );
  await places().toEqual(['cart.js:1, which has changed since', 'cart.js:8–9']);
  expect(await page.locator('.diff .comment textarea').inputValue()).toBe('Name these');
  expect(await page.getByLabel('Viewed: notes.md').isChecked()).toBe(false);

  // This session takes no prompts, and what could not be sent stays.
  await page.getByRole('button', { name: 'Send 2 comments' }).click();
  await page.locator('#toasts').getByText('not known to run in tmux').waitFor();
  expect(await page.locator('.comment').count()).toBe(2);
  await page.setViewportSize({ width: 360, height: 900 });
  await page.reload();
  await page.locator('.diff.unified').first().waitFor();
  expect(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth)).toBe(0);
});
