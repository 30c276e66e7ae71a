import { expect, test } from 'vitest';
import { ownWords, prompted } from '../../../src/adapters/claude/hooks/prompt-facts.ts';

const PASTE = '<pasted_content id="a1">\nCheck the build\n</pasted_content id="a1">';

// Stored receipts depend on whether a prompt differs from its own words.
test("a notice that quotes a paste's tags stays as it is", () => {
  const notice = `<task-notification><task-id>t</task-id><result>${PASTE}</result></task-notification>`;
  expect(ownWords(notice)).toBe(notice);
});

test('a scheduled prompt has the same words whether or not its hook names a source', () => {
  for (const source of [undefined, 'loop_wakeup'])
    expect(prompted({ prompt: PASTE, source })).toMatchObject([{ text: 'Check the build' }]);
});
