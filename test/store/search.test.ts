import { expect, test } from 'vitest';
import { testApp } from '../support/app.ts';

test.each([
  ['an unfinished last word', 'deploy stag', 1],
  ['an unfinished path', 'src/check', 1],
  ['an unfinished word with accents and capitals', 'ÜBERPRÜ', 1],
  ['an unfinished word in Cyrillic', 'корз', 1],
  ['an unfinished word that is not the last', 'depl staging', 0],
  ['a project’s name, which is a filter and not a word', 'shop', 0],
])('a search for %s', async (_kind, q, count) => {
  const app = await testApp();
  const prompt = 'Deploy src/checkout.ts to staging, Überprüfung der корзина';
  await app.hook('UserPromptSubmit', { session_id: 's1', cwd: '/work/shop', prompt });
  await app.hook('UserPromptSubmit', { session_id: 's2', cwd: '/work/blog', prompt });
  expect(await app.events({ q, project: 'shop', type: 'UserPromptSubmit' })).toHaveLength(count);
});

test('a page of large events ends early, and the next goes on from there', async () => {
  const app = await testApp();
  const lines = Array.from({ length: 100 }, () => 'x'.repeat(60_000));
  for (const index of [0, 1, 2, 3, 4]) await app.hook('Notification', { session_id: 's1', index, lines });
  expect((await app.get('/api/events?type=Notification')).events).toHaveLength(3);
  expect((await app.events({ type: 'Notification' })).map(({ data }) => data.index)).toEqual([0, 1, 2, 3, 4]);
});
