import { expect, test } from 'vitest';
import { submit } from '../../../../src/adapters/claude/steer/typing.ts';

const RULE = '─'.repeat(40);
const TEXT = 'one\ntwo\nthree\nfour\nfive';

/** Types into a box whose `onPaste` gives its new text, and where Ctrl+U leaves a line break, as in 2.1.50. */
async function typeInto(onPaste, { typedWhileClearing = [], isErased = () => false } = {}) {
  let looks = 0;
  const box = { text: '', former: '', pastes: 0 };
  const submitted = [];
  const tmux = {
    styledText: async () =>
      isErased(++looks) ? '' : `${looks}\n${RULE}\n❯ ${box.text.replaceAll('\n', '\n  ')}\n${RULE}`,
    async paste(_pane, piece) {
      box.pastes++;
      [box.former, box.text] = [box.text, onPaste(box, piece)];
    },
    async press(_pane, key) {
      if (key === 'Enter') submitted.push(box.text.trim());
      else box.text = box.text.replace(key === 'BSpace' ? /.$/s : /.+$/, '') + (typedWhileClearing.shift() ?? '');
    },
  };
  let now = 0;
  const clock = {
    now: () => now,
    after(ms, run) {
      now += ms;
      run();
    },
  };
  const target = { clock, pane: async () => ({ tmux }) };
  const error = await submit(target, { tmux }, { text: TEXT }, () => {}).catch(({ message }) => message);
  return { submitted, error, left: box.text, looks };
}

// Claude Code 2.1.50 does so when it is short of processor time.
test.each([2, 3])('when paste %i replaces the one before it, the whole text is typed again', async (nth) => {
  const outcome = await typeInto(({ text, former, pastes }, piece) => (pastes === nth ? former : text) + piece);
  expect(outcome).toMatchObject({ submitted: [TEXT], error: undefined });
});

// Claude Code 2.1.50 erases the box each time that it draws it.
test('the text is sent whichever look falls between the erasing and the drawing of the box', async () => {
  const replacesOnce = ({ text, former, pastes }, piece) => (pastes === 2 ? former : text) + piece;
  const { looks } = await typeInto(replacesOnce);
  for (let erased = 1; erased <= looks; erased++) {
    const outcome = await typeInto(replacesOnce, { isErased: (look) => look === erased });
    expect(outcome, `look ${erased}`).toMatchObject({ submitted: [TEXT], error: undefined });
  }
});

test('Enter is not pressed once the box has gone for good', async () => {
  const appends = ({ text }, piece) => text + piece;
  const { looks } = await typeInto(appends);
  const outcome = await typeInto(appends, { isErased: (look) => look >= looks });
  expect(outcome).toMatchObject({ submitted: [], error: expect.stringMatching(/something else/) });
});

test('a box that never keeps two pastes is left empty, and nothing is sent', async () => {
  expect(await typeInto((_, piece) => piece)).toMatchObject({
    submitted: [],
    error: expect.stringMatching(/too busy/),
    left: '',
  });
});

test('the clearing stops when the user types', async () => {
  const outcome = await typeInto((_, piece) => piece, { typedWhileClearing: ['mine'] });
  expect(outcome).toMatchObject({
    submitted: [],
    error: expect.stringMatching(/something else/),
    left: 'three\nfour\nmine',
  });
});

test('what the user types meanwhile is neither sent nor cleared', async () => {
  const outcome = await typeInto(({ text, pastes }, piece) => text + (pastes === 2 ? 'mine ' : '') + piece);
  expect(outcome).toMatchObject({ submitted: [], error: expect.stringMatching(/something else/) });
  expect(outcome.left).toContain('mine');
});
