import { AxeBuilder } from '@axe-core/playwright';
import { expect, test } from 'vitest';
import { testApp } from '../support/app.ts';
import { useDashboard, visit } from '../support/dashboard.ts';
import { agent, mixedFleet, wordyFleet } from '../support/fleet.ts';

const open = useDashboard();

async function violationsOn(page) {
  const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
  return violations.flatMap(({ id, nodes }) =>
    nodes.map(({ target, failureSummary }) => `${id} ${target} ${failureSummary}`),
  );
}

test.each(['light', 'dark'])('axe finds nothing in the %s theme', async (colorScheme) => {
  const app = await testApp();
  const page = await open(app.url, { colorScheme });
  const [red] = await page.evaluate(() => getComputedStyle(document.body).backgroundColor.match(/\d+/g));
  expect(red > 128 ? 'light' : 'dark').toBe(colorScheme);
  await page.getByRole('button', { name: 'Read-only' }).click();
  expect(await violationsOn(page)).toEqual([]);
  await page.goto(`${app.url}/sign-in`);
  expect(await violationsOn(page)).toEqual([]);

  await mixedFleet(app);
  await agent(app, 'ended').fire('SessionEnd');
  app.parts.problems.report('rule', 'A rule failed');
  await visit(page, await app.signInLink());
  expect(await violationsOn(page)).toEqual([]);
  for (const key of 'vf') await page.keyboard.press(key);
  await page.locator('.rows li').first().waitFor();
  expect(await violationsOn(page)).toEqual([]);

  await visit(page, `${app.url}/logging`);
  await page.locator('summary').first().click();
  await page.locator('.row-detail pre').waitFor();
  expect(await violationsOn(page)).toEqual([]);
});

test('at 390 px nothing scrolls sideways, however long the text', async () => {
  const app = await testApp();
  await wordyFleet(app);
  const page = await open(app.url, { viewport: { width: 390, height: 844 }, hasTouch: true });
  const width = () => page.evaluate(() => document.documentElement.scrollWidth);
  const spilling = () => page.$$eval('.card', (cards) => cards.filter((it) => it.scrollWidth > it.clientWidth).length);

  expect([await width(), await spilling()]).toEqual([390, 0]);
  await visit(page, await app.signInLink());
  expect([await width(), await spilling()]).toEqual([390, 0]);
  expect(await violationsOn(page)).toEqual([]);
  await page.getByRole('button', { name: 'List' }).click();
  expect([await width(), await spilling()]).toEqual([390, 0]);
  await visit(page, `${app.url}/logging`);
  expect(await width()).toBe(390);
});
