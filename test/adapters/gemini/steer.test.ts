import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { steer } from '../../../src/adapters/gemini/steer.ts';
import { FakeClock } from '../../support/clock.ts';

/** Sends a prompt just after a resume, to a box that shows nothing until a second paste, and then `shown`. */
async function sendToSlowBox(shown: string, erasedLook?: number) {
  const clock = new FakeClock();
  const session = { status: { state: 'idle' }, promptedAt: { user: 0 }, revivedAt: clock.now() };
  const submitted = [];
  let pastes = 0;
  let looks = 0;
  const tmux = {
    async text() {
      if (pastes < 2) return '\n─\n >  Type your message';
      return ++looks === erasedLook ? '' : `\n─\n > ${shown}`;
    },
    paste: async () => pastes++,
    press: async () => submitted.push(shown),
  };
  const target = { clock, session: () => session, pane: async () => ({ tmux, pane: {} }) };
  await expect(steer.ready(target, { text: 'Go on' })).rejects.toThrow(/still loading/);
  await clock.advance(1000);
  let outcome;
  const send = await steer.ready(target, { text: 'Go on' });
  Promise.allSettled([send()]).then(([{ status }]) => {
    outcome = { status, submitted };
  });
  while (!outcome) await clock.advance(1000).then(() => nextTurn());
  return outcome;
}

test('a prompt waits for a resume to load, and is pasted again if the box has dropped it', async () => {
  expect(await sendToSlowBox('Go on')).toEqual({ status: 'fulfilled', submitted: ['Go on'] });
});

test.each(['Go on Go on', '[Pasted Text: 9 lines][Pasted Text: 9 lines #2]'])(
  'a first paste that was only late is not sent along with the second: %s',
  async (shown) => {
    expect(await sendToSlowBox(shown)).toEqual({ status: 'rejected', submitted: [] });
  },
);

test.each([1, 2, 3])(
  'it changes nothing if look %i falls between the erasing and the drawing of the box',
  async (look) => {
    expect(await sendToSlowBox('Go on', look)).toEqual({ status: 'fulfilled', submitted: ['Go on'] });
    expect(await sendToSlowBox('Go on Go on', look)).toEqual({ status: 'rejected', submitted: [] });
  },
);
