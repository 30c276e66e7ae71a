import { join } from 'node:path';
import { expect, test } from 'vitest';
import { midnight } from '../../../src/state/lane.ts';
import { dayChart } from '../../../src/views/insights/day.ts';
import { insightsOf } from '../../../src/views/insights/page.ts';
import { sharesOf } from '../../../src/views/insights/spending.ts';
import { testApp } from '../../support/app.ts';
import { FakeClock } from '../../support/clock.ts';
import { transcriptLines } from '../../support/lines.ts';
import { appendTranscript } from '../../support/stand-in.ts';

const MINUTE = 60_000;
const clockAt = (time: string) => new FakeClock(new Date(time).getTime());

test('a wait that is still open counts up to now, on each day that it has touched', async () => {
  const clock = clockAt('2026-05-04T23:57:00');
  const { hook, parts } = await testApp({ clock });
  await hook('UserPromptSubmit', { session_id: 's' });
  await clock.advance(MINUTE);
  await hook('PermissionRequest', { session_id: 's', tool_name: 'Bash' });
  await clock.advance(5 * MINUTE);

  const today = insightsOf(parts, midnight(clock.now()), 7);
  expect(today.days.map(({ waitingMs }) => waitingMs / MINUTE)).toEqual([0, 0, 0, 0, 0, 2, 3]);
  expect(today.day).toMatchObject({ label: 'Today', previous: '2026-05-04', next: null, from: 0, to: 60 });
  expect(today.day.lanes[0].paths).toEqual({ idle: '', processing: '', waiting: 'M0 0h3' });

  const { day } = insightsOf(parts, midnight(clock.now(), -1), 7);
  expect(day).toMatchObject({ label: 'Mon, May 4', next: '2026-05-05', totals: { workingMs: MINUTE, waits: 1 } });
  expect(day.lanes[0].paths).toMatchObject({ processing: 'M1437 0h1', waiting: 'M1438 0h2' });
  expect(day.ticks.map(({ label }) => label)).toEqual(['23:00', '23:10', '23:20', '23:30', '23:40', '23:50']);
});

test("usage agrees with the API's, and leaves out the days before the period", async () => {
  const clock = clockAt('2026-05-10T12:00:00');
  const { parts, user, get } = await testApp({ clock });
  const file = join(user.paths.projects, '-work-shop', 's.jsonl');
  for (const daysAgo of [7, 6, 0]) {
    const { reply } = transcriptLines(() => midnight(clock.now(), -daysAgo));
    appendTranscript(file, [reply('Done', { usage: { input_tokens: 1000 } })], clock.now());
  }
  await parts.poller.reader.read('s', () => [file]);

  const { days, total, projects } = insightsOf(parts, midnight(clock.now()), 7);
  expect(days.map(({ tokens }) => tokens)).toEqual([1010, 0, 0, 0, 0, 0, 1010]);
  expect(projects).toMatchObject([{ key: 'shop', tokens: 2020 }]);
  expect(total.knownCost).toBeCloseTo((await get('/api/usage?since=2026-05-04')).totals.cost_usd, 8);
  expect(total.knownCost).toBeGreaterThan(0);
});

test('an unknown price reads as unknown, beside what is known, until the user gives one', () => {
  const cell = { machineId: 'm', projectPath: '/work/shop', incomplete: false, input: 0, cacheRead: 0, cacheWrite: 0 };
  const cells = [
    { ...cell, model: 'new', output: 2e6, cost: null, knownCost: 0 },
    { ...cell, model: 'old', output: 1e6, cost: 1.5, knownCost: 1.5 },
  ];
  const labels = (field, prices = {}) => sharesOf(cells, prices)[`${field}s`].map(({ costLabel }) => costLabel);
  expect(labels('model')).toEqual(['unknown', '$1.50']);
  expect(labels('project')).toEqual(['$1.50 + unknown']);
  expect(labels('project', { new: { input: 0, output: 10, cache_read: 0, cache_write: 0 } })).toEqual(['$21.50']);
});

test('of very many agents the busiest are drawn, and all are counted', () => {
  const start = midnight(Date.now());
  const stretches = Array.from({ length: 70 }, (_, index) => ({
    cardId: index + 1,
    state: 'waiting',
    start,
    end: start + (index + 1) * MINUTE,
  }));
  const { lanes, leftOut, totals } = dayChart(start, stretches, () => undefined);
  expect([lanes[0].cardId, lanes.length, leftOut, totals.waits]).toEqual([11, 60, 10, 70]);
});
