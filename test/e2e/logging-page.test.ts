import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { testApp } from '../support/app.ts';
import { FakeClock } from '../support/clock.ts';
import { textIn, useDashboard, visit } from '../support/dashboard.ts';
import { agent, mixedFleet } from '../support/fleet.ts';
import { installHooks } from '../support/hooks.ts';
import { until } from '../support/wait.ts';

const open = useDashboard();

const summariesOf = (page) => page.locator('.row-summary').allInnerTexts();
const numbered = (from: number, to: number) =>
  Array.from({ length: to - from + 1 }, (_, index) => `note ${from + index}`);
const notify = (app, messages: string[]) =>
  Promise.all(messages.map((message) => agent(app, 'shop').fire('Notification', { message })));

async function receiverOn(page) {
  const [red, green, blue] = await page
    .locator('#receiver')
    .evaluate((label) => getComputedStyle(label).color.match(/\d+/g).map(Number));
  const colour =
    Math.max(red, green, blue) - Math.min(red, green, blue) < 30 ? 'grey' : red > green ? 'yellow' : 'green';
  return `${colour} ${await page.locator('#receiver').innerText()}`;
}

test('the receiver goes from Disabled to Fallback to Enabled and back to Fallback, live', async () => {
  const clock = new FakeClock();
  const app = await testApp({ clock, env: { HEADSPACE_HOOKS_FALLBACK_TIMEOUT: '30' } });
  const page = await open(`${app.url}/logging`, {}, (page) => page.clock.setFixedTime(1e12));
  const status = page.locator('#system-status');
  await textIn(status).toMatch(
    /^SYSTEM STATUS Hook Receiver: ○ Disabled Last Event: never Mode: Polling fallback \(every 2s\) Hooks are not installed/,
  );
  expect(await receiverOn(page)).toBe('grey ○ Disabled');
  await textIn(page.locator('#feed')).toMatch(/^No events Prompts/);

  await installHooks(app.user);
  await expect.poll(() => receiverOn(page)).toBe('yellow ● Fallback');

  await agent(app, 'shop').fire('SessionStart');
  await clock.advance(3000);
  await textIn(status).toBe(
    'SYSTEM STATUS Hook Receiver: ● Enabled Last Event: 3s ago Mode: Hooks active (reconciliation polling)',
  );
  expect(await receiverOn(page)).toBe('green ● Enabled');

  await clock.advance(27_000);
  await textIn(status).toContain('● Fallback Last Event: 30s ago Mode: Polling fallback (every 2s)');
});

test('hooks that are switched off read Disabled, however recent the last one', async () => {
  const before = await testApp();
  await installHooks(before.user);
  await agent(before, 'shop').fire('SessionStart');
  await before.stop();
  const app = await testApp({ user: before.user, env: { HEADSPACE_HOOKS_ENABLED: 'false' } });

  expect(await receiverOn(await open(`${app.url}/logging`))).toBe('grey ○ Disabled');
});

test('a problem shows on both pages while it lasts', async () => {
  const app = await testApp();
  const page = await open(`${app.url}/logging`);
  app.parts.problems.report('rule', 'The rule "page me" failed: exit 1');
  await textIn(page.locator('#system-status')).toContain('The rule "page me" failed: exit 1');

  await visit(page, app.url);
  await textIn(page.locator('main')).toContain('The rule "page me" failed: exit 1');
  app.parts.problems.clear('rule');
  await textIn(page.locator('main')).not.toContain('page me');
});

test('filters and search are kept in the URL, apply to live events, and decide what is exported', async () => {
  const app = await testApp();
  await mixedFleet(app);
  const page = await open(`${app.url}/logging`);
  const row = page.locator('.rows li', { hasText: 'Bash: npm test' });
  await textIn(row).toMatch(/^\d\d:\d\d:\d\d PreToolUse working #working Bash: npm test$/);

  await page.getByLabel('Filter by type').selectOption('UserPromptSubmit');
  await page.getByRole('searchbox').fill('the rac');
  await expect.poll(() => summariesOf(page)).toEqual(['Find the race']);
  expect(page.url()).toBe(`${app.url}/logging?q=the+rac&type=UserPromptSubmit`);
  await agent(app, 'idle').prompt('Not this');
  await agent(app, 'late').prompt('Win the race');
  await expect.poll(() => summariesOf(page)).toEqual(['Win the race', 'Find the race']);

  const [download] = await Promise.all([page.waitForEvent('download'), page.getByText('Export').click()]);
  const lines = readFileSync(await download.path(), 'utf8')
    .trimEnd()
    .split('\n');
  expect(lines.map((line) => JSON.parse(line).data.prompt)).toEqual(['Win the race', 'Find the race']);

  await page.getByLabel('Filter by project').selectOption('late');
  await page.getByLabel('Filter by session').selectOption('late');
  await page.getByLabel('Filter by machine').selectOption({ index: 1 });
  await visit(page, page.url());
  expect(await summariesOf(page)).toEqual(['Win the race']);
  expect(await page.getByLabel('Filter by project').inputValue()).toBe('late');
});

test('whatever is typed is a search', async () => {
  const app = await testApp();
  await agent(app, 'shop').prompt('Run "npm test" AND NOT (lint) in src/cart.js');
  const page = await open(`${app.url}/logging`);

  for (const [typed, found] of [
    ['"npm', 1],
    ['* ( -', 0],
    ['AND NOT (', 1],
    ['words:x', 0],
    ['src/cart.js', 1],
  ]) {
    await page.getByRole('searchbox').fill(typed);
    await expect.poll(() => page.locator('.rows li').count()).toBe(found);
    if (!found) await textIn(page.locator('#feed')).toContain('No events match');
  }
  expect(await page.locator('#toasts').innerText()).toBe('');
});

test('a row opens to its JSON, and stays open and in place however many events come', async () => {
  const app = await testApp();
  await notify(app, numbered(1, 40));
  const page = await open(`${app.url}/logging?type=Notification`);
  await page.keyboard.press('j');
  await page.keyboard.press('Enter');
  const json = page.locator('.row-detail pre');
  expect(JSON.parse(await json.innerText())).toEqual((await app.events({ type: 'Notification' })).at(-1));
  const { y } = await json.boundingBox();

  for (const [first, last] of [
    [41, 42],
    [43, 130],
    [131, 220],
    [221, 310],
  ]) {
    await notify(app, numbered(first, last));
    await expect.poll(async () => (await summariesOf(page))[0]).toBe(`note ${last}`);
  }
  await notify(app, numbered(311, 360));
  await page.getByRole('button', { name: '50 new' }).waitFor();
  expect((await json.boundingBox()).y).toBeCloseTo(y, -1);
});

test('the feed pauses while it is scrolled, and a button or scrolling back resumes it', async () => {
  const app = await testApp();
  await notify(app, numbered(1, 80));
  const page = await open(`${app.url}/logging?type=Notification`);
  const newest = async () => (await summariesOf(page))[0];

  await page.evaluate(() => scrollTo(0, 400));
  await notify(app, numbered(81, 92));
  await page.getByRole('button', { name: '12 new' }).focus();
  expect([await newest(), await page.evaluate(() => scrollY)]).toEqual(['note 80', 400]);
  await page.getByRole('button', { name: '12 new' }).click();
  await expect.poll(newest).toBe('note 92');

  await page.evaluate(() => scrollTo(0, 400));
  await notify(app, ['note 93']);
  await page.getByRole('button', { name: '1 new' }).waitFor();
  await page.evaluate(() => scrollTo(0, 0));
  await expect.poll(newest).toBe('note 93');
});

test('the feed holds at most 300 rows, live and while it pages back through all history', async () => {
  const app = await testApp();
  const page = await open(`${app.url}/logging?type=Notification`);
  for (let last = 90; last <= 450; last += 90) {
    await notify(app, numbered(last - 89, last));
    await page.getByText(`note ${last}`, { exact: true }).waitFor();
  }
  expect(await summariesOf(page)).toEqual(numbered(151, 450).reverse());

  await until(async () => {
    await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
    return (await summariesOf(page)).includes('note 1');
  }, 'the first event');
  expect(await summariesOf(page)).toEqual(numbered(1, 300).reverse());
  await page.getByRole('button', { name: 'Newest' }).click();
  await expect.poll(() => summariesOf(page)).toEqual(numbered(351, 450).reverse());
});

test('an event that arrives late takes its place in time', async () => {
  const app = await testApp();
  const fire = (message: string, ago: number) =>
    app.post('/hook/notification', { session_id: 'a', message }, { 'x-headspace-time': String(Date.now() - ago) });
  await fire('oldest', 60_000);
  await fire('newest', 0);
  const page = await open(`${app.url}/logging?type=Notification`);

  await fire('between', 30_000);
  await expect.poll(() => summariesOf(page)).toEqual(['newest', 'between', 'oldest']);
});
