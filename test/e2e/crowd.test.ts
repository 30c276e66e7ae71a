// A board with more cards than a page is sent.
import { expect, test } from 'vitest';
import { relayingTo, testHub } from '../features/relay/support.ts';
import { testApp } from '../support/app.ts';
import { cardOf, textIn, untilState, useDashboard, visit } from '../support/dashboard.ts';
import { agent } from '../support/fleet.ts';
import { bash } from '../support/requests.ts';

const open = useDashboard();

test('a crowd is folded, yet filters, counts, what needs the user and a second tab cover all of it', async () => {
  const hub = await testHub();
  const east = await testApp({ env: relayingTo(hub, 'east') });
  for (let n = 0; n < 50; n++) await agent(hub, `d${n}`, 'docs').prompt('Write');
  for (let n = 0; n < 110; n++) await agent(east, `e${n}`, n < 100 ? 'shop' : 'blog').prompt(`Task number${n}x`);
  await expect.poll(hub.agents).toHaveLength(160);

  const page = await open(hub.url, { viewport: { width: 1440, height: 900 } });
  const cards = () => expect.poll(() => page.locator('.card:visible').count());
  const folds = () => textIn(page.locator('#folds'));
  await cards().toBe(24);
  await textIn(page.locator('[data-place=working] [data-count]')).toBe('160');
  await folds().toBe('desk 26 working east 110 working');

  await agent(east, 'e109', 'blog').fire('PermissionRequest', bash('make'));
  await untilState(page, 'e109', 'waiting');
  await folds().toBe('desk 26 working east 109 working');

  await page.getByRole('searchbox', { name: 'Filter agents' }).fill('number105x');
  await cardOf(page, 'e105').waitFor();
  await cards().toBe(1);
  await page.getByRole('searchbox', { name: 'Filter agents' }).fill('');
  await page.getByRole('button', { name: 'east 109 working' }).click();
  await folds().toBe('blog 9 working shop 76 working');
  await page.getByRole('button', { name: 'shop 76 working' }).click();
  await folds().toBe('Show more 76 working');
  await page.getByRole('button', { name: 'Show more' }).click();
  await cards().toBe(72);

  const { agent_id } = await hub.session('e108');
  const second = await visit(await page.context().newPage(), `${hub.url}/agents/${agent_id}`);
  for (const [tab, id, project] of [
    [second, 'e108', 'blog'],
    [page, 'e60', 'shop'],
  ]) {
    await agent(east, id, project).stop();
    await untilState(tab, id, 'idle');
  }
  await cards().toBe(72);

  for (let n = 0; n < 100; n++) await agent(east, `e${n}`, 'shop').stop();
  await textIn(page.locator('[data-place=finished] [data-count]')).toBe('100');
  await page.getByRole('button', { name: 'Mark as seen' }).click();
  await textIn(page.locator('[data-place=idle] [data-count]')).toBe('100');
  expect(await page.locator('[data-place=finished]').isVisible()).toBe(false);
});
