import { expect, test } from 'vitest';
import { Pace } from '../../../src/views/live/pace.ts';

const working = (step: number, since = 1) =>
  Array.from({ length: 30 }, (_, cardId) => ({
    id: `s${cardId}`,
    cardId,
    step,
    status: { state: 'processing', since },
  }));

test('steps wait their turn on a busy board, and a change of state never does', () => {
  const pace = new Pace();
  const current = (cards, now: number) =>
    cards.map(pace.choose(cards, true, now)).filter((card) => cards.includes(card)).length;
  const [first, second] = [working(0), working(1)];
  expect([current(first, 0), current(second, 0), pace.isBehind]).toEqual([30, 12, true]);
  expect([current(second, 1000), current(second, 2000), pace.isBehind]).toEqual([24, 30, false]);
  expect(current(working(2, 2), 2000)).toBe(30);
});
