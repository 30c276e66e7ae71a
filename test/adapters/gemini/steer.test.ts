import { expect, test } from 'vitest';
import { steer } from '../../../src/adapters/gemini/steer.ts';
import { FakeClock } from '../../support/clock.ts';

test('a prompt waits for a resume to load, and is pasted again if the box has dropped it', async () => {
  const clock = new FakeClock();
  const session = { status: { state: 'idle' }, revivedAt: clock.now() };
  const [drops, submitted] = [[true], []];
  let box = '';
  const tmux = {
    text: async () => `\n─\n > ${box || ' Type your message'}`,
    async paste(_pane, text) {
      if (!drops.pop()) box += text;
    },
    press: async () => submitted.push(box),
  };
  const ready = () =>
    steer.ready({ clock, session: () => session, pane: async () => ({ tmux, pane: {} }) }, { text: 'Go on' });
  await expect(ready()).rejects.toThrow(/still loading/);
  await clock.advance(1000);
  const sent = (await ready())();
  await expect.poll(() => clock.advance(1000).then(() => submitted), { interval: 1 }).toEqual(['Go on ']);
  await sent;
});
