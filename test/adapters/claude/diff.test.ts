import { expect, test } from 'vitest';
import { diffOf } from '../../../src/adapters/claude/diff.ts';

const SIGNS = { added: '+', removed: '-', same: ' ', gap: '…' };
const shown = (lines) => lines.map(({ kind, text, number }) => `${number ?? ''}${SIGNS[kind]}${text}`);

test('an edit that has not run is compared line by line', () => {
  const input = { old_string: 'a\r\nb\r\n', new_string: 'a\r\nc\r\n' };
  expect(shown(diffOf('Edit', input))).toEqual([' a', '-b', '+c']);
});

test("Claude Code's own patch is preferred, with its line numbers", () => {
  const structuredPatch = [
    { newStart: 7, lines: [' a', '-b', '+c', '\\ No newline at end of file'] },
    { newStart: 40, lines: ['+d', 5] },
  ];
  const lines = diffOf('Edit', { old_string: 'b', new_string: 'c' }, { structuredPatch });
  expect(shown(lines)).toEqual(['7 a', '-b', '8+c', '…', '40+d']);
});

test('a new file is all additions, and several edits are set apart', () => {
  expect(shown(diffOf('Write', { content: 'a\nb\n' }, { structuredPatch: [] }))).toEqual(['1+a', '2+b']);
  const edits = [{ old_string: 'a' }, { new_string: 'b' }];
  expect(shown(diffOf('MultiEdit', { edits }))).toEqual(['-a', '…', '+b']);
});

test('a rewrite too large to compare loses no line', () => {
  const text = (word) => Array.from({ length: 500 }, (_, index) => word + index).join('\n');
  const kinds = diffOf('Edit', { old_string: text('a'), new_string: text('b') }).map(({ kind }) => kind);
  expect(kinds).toEqual([...Array(500).fill('removed'), ...Array(500).fill('added')]);
});

test('other tools and malformed input have no diff', () => {
  expect(diffOf('Bash', { content: 'a' })).toEqual([]);
  expect(diffOf('Edit', { old_string: 1, new_string: {} }, 'text')).toEqual([]);
});
