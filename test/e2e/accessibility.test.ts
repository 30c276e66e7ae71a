import { expect, test } from 'vitest';
import { testApp } from '../support/app.ts';
import { useDashboard, visit } from '../support/dashboard.ts';
import { agent, mixedFleet, wordyFleet } from '../support/fleet.ts';
import { sidewaysOverflow, violations } from '../support/inspect.ts';

const open = useDashboard();

test('the theme follows the system, and axe finds nothing in either', async () => {
  const app = await testApp();
  const page = await open(app.url, { colorScheme: 'dark' });
  const brightness = () => page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)));
  expect(await brightness()).toBeLessThan(40);
  await page.emulateMedia({ colorScheme: 'light' });
  expect(await brightness()).toBeGreaterThan(220);

  await page.getByRole('button', { name: 'Read-only' }).click();
  expect(await violations(page)).toEqual([]);
  await page.goto(`${app.url}/sign-in`);
  expect(await violations(page)).toEqual([]);

  await mixedFleet(app);
  for (const name of ['SessionStart', 'SessionEnd']) await agent(app, 'ended').fire(name);
  app.parts.problems.report('rule', 'A rule failed');
  await visit(page, await app.signInLink());
  expect(await violations(page)).toEqual([]);
  for (const key of 'vf') await page.keyboard.press(key);
  await page.locator('.rows li').first().waitFor();
  expect(await violations(page)).toEqual([]);

  await visit(page, `${app.url}/logging`);
  await page.locator('summary').first().click();
  await page.locator('.row-detail pre').waitFor();
  expect(await violations(page)).toEqual([]);
});

test('at 390 px nothing scrolls sideways, however long the text', async () => {
  const app = await testApp();
  await wordyFleet(app);
  const page = await open(app.url, { viewport: { width: 390, height: 844 }, hasTouch: true });
  const overflow = () => sidewaysOverflow(page);
  const spilling = () => page.$$eval('.card', (cards) => cards.filter((it) => it.scrollWidth > it.clientWidth).length);

  expect([await overflow(), await spilling()]).toEqual([0, 0]);
  await visit(page, await app.signInLink());
  expect([await overflow(), await spilling()]).toEqual([0, 0]);
  expect(await page.$eval('.top-bar nav', (tabs) => tabs.scrollWidth - tabs.clientWidth)).toBe(0);
  expect(await violations(page)).toEqual([]);
  await page.getByRole('button', { name: 'List' }).click();
  expect([await overflow(), await spilling()]).toEqual([0, 0]);
  await visit(page, `${app.url}/logging`);
  expect(await overflow()).toBe(0);
});
