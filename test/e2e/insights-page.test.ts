import { expect, test } from 'vitest';
import { testApp } from '../support/app.ts';
import { useBrowser } from '../support/browser.ts';
import { FakeClock } from '../support/clock.ts';
import { eventfulSession } from '../support/eventful.ts';
import { HOSTILE, sidewaysOverflow, textsOf, VERY_LONG, violations } from '../support/inspect.ts';
import { bash, report } from '../support/requests.ts';

const open = useBrowser();
const MINUTE = 60_000;

/** From 09:00 it works for 10 minutes, and has then been waiting for 20. */
async function morning(text: string) {
  const clock = new FakeClock(new Date('2026-05-04T09:00:00').getTime());
  const app = await testApp({ clock });
  await eventfulSession(app, text);
  await report(app, 'UserPromptSubmit', { prompt_id: 'next' });
  await clock.advance(10 * MINUTE);
  await report(app, 'PermissionRequest', bash('make deploy', { prompt_id: 'next' }));
  await clock.advance(20 * MINUTE);
  return { app, clock, page: await open(`${app.url}/insights`) };
}

test('it draws the day to scale, and gives waiting, usage and tools', async () => {
  const { page } = await morning('shop');
  const texts = (selector: string) => textsOf(page, selector);
  expect(await texts('.figures dd')).toEqual(['20m 0s', '20m 0s', '20m 0s', '10m 0s']);
  const shares = await page.locator('#lane-1 svg').evaluate((lane) => {
    const [hour, wait] = [lane, lane.querySelector('.run-waiting')].map((part) => part.getBoundingClientRect());
    return [(wait.left - hour.left) / hour.width, wait.width / hour.width];
  });
  expect(shares).toEqual([expect.closeTo(10 / 60), expect.closeTo(20 / 60)]);

  expect(await texts('#by-model tbody tr')).toEqual(['new shop 140k unknown', 'claude-sonnet-4-5 130k $0.39']);
  expect(await texts('#by-project tbody tr')).toEqual(['shop 270k $0.39 + unknown']);
  expect(await texts('#by-day tbody tr')).toEqual(['Mon, May 4 270k 0 0 0 20m 0s $0.39 + unknown']);
  expect(await texts('#unpriced')).toEqual([expect.stringContaining('No price is known for some use of new shop')]);
  expect(await texts('#tools tbody tr')).toContainEqual(expect.stringMatching(/^Bash builtin 1 100% /));
  expect(await violations(page)).toEqual([]);
});

test('the day and the period are kept in the address, and an update keeps what is open', async () => {
  const { page, clock } = await morning('shop');
  await page.getByRole('link', { name: '30 days' }).click();
  await page.getByText('Last 30 days').waitFor();
  await page.getByText('Day by day').click();
  await clock.advance(5 * MINUTE);
  await page.evaluate(() => document.dispatchEvent(new Event('visibilitychange')));
  await expect.poll(() => textsOf(page, '#by-day tbody tr')).toEqual([expect.stringContaining('25m 0s')]);
  expect(await page.locator('#by-day').getAttribute('open')).toBe('');
  expect(await page.title()).toBe('(1) Insights · Headspace');

  await page.getByRole('link', { name: 'The day before' }).click();
  await page.getByText('No agent was seen on this day').waitFor();
  expect(new URL(page.url()).search).toBe('?day=2026-05-03&days=30');
});

test('hostile and very long names stay text, within a laptop and a phone', async () => {
  const { page } = await morning(HOSTILE + VERY_LONG);
  expect(await page.locator('main :is(img, [onerror], [hx-get="/x"])').count()).toBe(0);
  for (const selector of ['#lanes', '#by-project', '#by-model', '#tools']) {
    expect(await page.locator(selector).textContent()).toContain('<img src=x onerror=alert(1)>');
  }
  expect(await sidewaysOverflow(page)).toBe(0);
  await page.setViewportSize({ width: 390, height: 844 });
  expect(await sidewaysOverflow(page)).toBe(0);
  expect(await violations(page)).toEqual([]);
});

test('with nothing to show each part says why, and a wrong address says what is wrong', async () => {
  const app = await testApp();
  const page = await open(`${app.url}/insights`);
  expect(await textsOf(page, '.empty h3')).toEqual([
    'No agent was seen today',
    'No usage in these days',
    'No tool has been called yet',
  ]);
  expect(await violations(page)).toEqual([]);

  for (const query of ['day=2026-02-30', 'day=yesterday', 'day=2999-01-01', 'day=0000-01-01', 'days=0', 'days=1000']) {
    const response = await fetch(`${app.url}/insights?${query}`);
    const message = expect.stringMatching(query.startsWith('days') ? /Expected .*\d/ : /Expected .*(day|date)/);
    expect([query, response.status, await response.text()]).toEqual([query, 400, message]);
  }
});
