import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DAY_MS } from '../../src/lib/clock.ts';
import { importTranscripts } from '../../src/polling/import.ts';
import { testApp } from '../support/app.ts';
import { textIn, useDashboard } from '../support/dashboard.ts';
import { transcriptLines } from '../support/lines.ts';
import { appendTranscript } from '../support/stand-in.ts';
import { newUser } from '../support/user.ts';

const open = useDashboard();

function userWithAPast() {
  const user = newUser();
  for (const days of [3, 1, 2]) {
    const at = Date.now() - days * DAY_MS;
    const { prompt, reply } = transcriptLines(() => at);
    const lines = [prompt('Go'), reply('Done', { usage: { output_tokens: 100 } })];
    appendTranscript(join(user.paths.projects, 'shop', `day-${days}.jsonl`), lines, at);
  }
  return user;
}

test('the first start offers the import, which is not offered again', async () => {
  const app = await testApp({ user: userWithAPast() });
  const page = await open(await app.signInLink());
  await page.getByRole('button', { name: 'Import' }).click();
  await textIn(page.locator('#import')).toContain('Imported 3 sessions into History.');
  expect((await app.get('/api/usage')).totals.output_tokens).toBe(300);
  await page.locator('#import').getByRole('button', { name: 'Dismiss' }).click();
  await page.locator('#import').waitFor({ state: 'detached' });
  await app.stop();
  expect(await (await fetch((await testApp({ user: app.user })).url)).text()).not.toContain('id="import"');
});

test('an import takes the totals first, and then the newest conversation first', async () => {
  const { parts } = await testApp({ user: userWithAPast() });
  const order = new Set();
  parts.tracker.subscribe(({ session }) => order.add(session?.id));
  let atTotals;
  const onProgress = ({ hasTotals }) => {
    if (hasTotals) atTotals ??= [parts.store.usage.report('day').totals.output, order.size];
  };
  await importTranscripts(parts, parts.poller.reader, onProgress, {});
  expect(atTotals).toEqual([300, 0]);
  expect([...order]).toEqual(['day-1', 'day-2', 'day-3']);
});

test('an import that was cut short says so on every page that it leaves incomplete, until it is finished', async () => {
  const first = await testApp({ user: userWithAPast() });
  await importTranscripts(first.parts, first.parts.poller.reader, () => {}, { signal: AbortSignal.abort() });
  await first.stop();
  const app = await testApp({ user: first.user });
  const warns = (path) => fetch(app.url + path).then(async (it) => /An import has not finished/.test(await it.text()));
  const warnings = () => Promise.all(['/', '/insights', '/history'].map(warns));
  expect(await warnings()).toEqual([true, true, true]);
  await app.act('/import');
  await expect.poll(warnings).toEqual([false, false, false]);
  expect((await app.get('/api/usage')).totals.output_tokens).toBe(300);

  // So does a second one, while the banner still tells of the first. The tailer could read its file before it does.
  await expect.poll(async () => (await fetch(app.url)).text()).toContain('Imported 3 sessions');
  await app.parts.poller.stop();
  appendTranscript(join(app.user.paths.projects, 'shop', 'more.jsonl'), [transcriptLines(Date.now).prompt('Go')]);
  await importTranscripts(app.parts, app.parts.poller.reader, () => {}, { signal: AbortSignal.abort() });
  expect(await warnings()).toEqual([true, true, true]);
});
