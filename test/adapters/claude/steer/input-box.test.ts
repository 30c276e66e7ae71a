import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readInputBox } from '../../../../src/adapters/claude/steer/input-box.ts';

// Each is `tmux capture-pane -p -e` of the real CLI.
const screen = (name) => readFileSync(new URL(`../../../fixtures/screens/${name}.txt`, import.meta.url), 'utf8');
const RULE = '─'.repeat(40);
const box = (line) => `${RULE}\n${line}\n${RULE}\n  ? for shortcuts`;

test.each([
  ['2.1.358-hint', ''],
  ['2.1.358-busy', ''],
  ['2.1.358-restored', 'slow\nsecond line'],
  ['2.1.358-lines', 'one\n\ntwo\nthree\n/four\nfive'],
  ['2.1.358-pasted', '[Pasted text #1 +3000 lines]'],
  ['2.1.358-shell', undefined],
  ['2.1.358-permission', undefined],
  ['2.1.358-question', undefined],
  ['2.1.50-hint', ''],
  ['2.1.50-draft', '\\/help'],
  ['2.1.50-question', undefined],
])('the box on the screen %s reads %j', (name, expected) => {
  expect(readInputBox(screen(name))).toBe(expected);
});

test('a box that has scrolled its marker away gives the lines in view', () => {
  expect(readInputBox(screen('2.1.358-scrolled'))).toMatch(/^! \/x @sh word[\s\S]*line 29\n[^\n]+\n(word ?)+$/);
});

test.each([
  ['one letter under the cursor', '❯ \x1b[7md\x1b[0m', 'd'],
  ['a draft with the cursor at its start', '❯ \x1b[7md\x1b[0mraft', 'draft'],
  ['a draft in a colour that has a 2 in it', '❯ \x1b[38;2;2;2;2mdra\x1b[38;5;2mft', 'draft'],
  ['a draft with a dim completion', '❯ /he\x1b[2mlp', '/help'],
  ['a hint with no cursor', '> \x1b[2mTry this', ''],
])('%s is told from a hint', (_, line, expected) => {
  expect(readInputBox(box(line))).toBe(expected);
});

test('an old box above a dialog is not taken for the present one', () => {
  expect(readInputBox(`${box('❯ ')}\n${RULE}\n Do you want to proceed?\n ❯ 1. Yes`)).toBeUndefined();
});

test("the box under Claude Code's list of sessions is not the session's own", () => {
  expect(readInputBox(`${RULE}\n❯ \n${RULE}\n  enter to return · space to reply`)).toBeUndefined();
});
