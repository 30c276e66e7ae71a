import { expect, test } from 'vitest';
import { launch } from '../../../../src/adapters/claude/launch.ts';
import { shownMode } from '../../../../src/adapters/claude/steer/input-box.ts';
import { steer } from '../../../../src/adapters/claude/steer/keyboard.ts';

const RULE = '─'.repeat(40);

/** A working session with vim keys, which takes three looks to read a key, and whose box is erased at one look. */
function slowTerminal(erasedLook: number) {
  const seen = { state: 'processing', isInserting: true, keys: [], looks: 0 };
  let unread;
  const tmux = {
    async styledText() {
      if (++seen.looks === unread?.at) read();
      const footer = `${seen.isInserting ? '-- INSERT -- ' : ''}⏸ plan mode on`;
      return seen.looks === erasedLook ? '' : `${RULE}\n❯ \n${RULE}\n${footer}`;
    },
    async press(_pane, key) {
      seen.keys.push(unread ? `${key} too soon` : key);
      if (key === 'Escape' && !seen.isInserting) seen.state = 'idle';
      else unread = { key, at: seen.looks + 3 };
    },
  };
  function read() {
    seen.isInserting = unread.key === 'A';
    unread = undefined;
  }
  let now = 0;
  const clock = {
    now: () => now,
    after(ms, run) {
      now += ms;
      run();
    },
  };
  const target = { clock, pane: async () => ({ tmux }), session: () => ({ status: { state: seen.state } }) };
  return { seen, target };
}

test('with vim keys an interrupt presses the same keys whichever look falls in a redraw', async () => {
  const whole = slowTerminal(0);
  await steer.interrupt(whole.target);
  for (let look = 0; look <= whole.seen.looks; look++) {
    const { seen, target } = slowTerminal(look);
    expect(await steer.interrupt(target), `look ${look}`).toBe(true);
    expect(seen, `look ${look}`).toMatchObject({ keys: ['Escape', 'Escape', 'A'], isInserting: true });
  }
});

test('a reload reads the permission mode though its first look falls in a redraw', async () => {
  const { target } = slowTerminal(1);
  expect(shownMode(await launch.capture(target.clock, await target.pane()))).toBe('plan');
});
