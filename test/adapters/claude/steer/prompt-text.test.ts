import fc from 'fast-check';
import { expect, test } from 'vitest';
import { piecesOf, shows } from '../../../../src/adapters/claude/steer/prompt-text.ts';
import { isReportOf, sendable, typeable } from '../../../../src/adapters/prompt-text.ts';

test.each([
  ['!rm -rf build', '\\!rm -rf build'],
  [' \n/clear', '\\/clear'],
  ['\u200b/clear', '\\\u200b/clear'],
  ['# Notes', '# Notes'],
  ['/etc/hosts is wrong', '/etc/hosts is wrong'],
  ['exit', '\\exit'],
  [':wq', '\\:wq'],
  ['exit the loop early', 'exit the loop early'],
  ['one\r\n/two\r!three', 'one\n/two\n!three'],
])('%j is typed as %j', (given, typed) => {
  expect(typeable(sendable(given))).toBe(typed);
});

test.each([
  [' \n', /only white space/],
  ['end\x1b[201~', /U\+001B/],
  ['a\x03b', /U\+0003/],
  ['a\x9bb', /U\+009B/],
])('%j is refused', (given, cause) => {
  expect(() => sendable(given)).toThrow(cause);
});

test('pieces add up to the text, and none is long enough to count as pasted content', () => {
  const line = fc.oneof(
    fc.string({ unit: 'grapheme', size: 'large' }),
    fc.nat(900).map((n) => '😀'.repeat(n)),
  );
  fc.assert(
    fc.property(fc.array(line, { maxLength: 12 }), (lines) => {
      const text = lines.join('\n').slice(0, 8000).toWellFormed();
      const pieces = piecesOf(text);
      expect(pieces.join('')).toBe(`${text} `);
      for (const piece of pieces) {
        expect(piece.length).toBeLessThan(800);
        expect(piece.split('\n').length).toBeLessThan(4);
        expect(piece.isWellFormed()).toBe(true);
      }
    }),
  );
});

test.each([
  ['fix the\ncart', 'fix the cart ', true],
  ['fix the', 'fix the cart ', false],
  ['the cart', 'fix the cart ', false],
  ['', 'fix the cart ', false],
  ['draftfix the cart', 'fix the cart ', false],
  ['fix the cartx', 'fix the cart ', false],
  ['👍', '👍 ', true],

  ['[Pasted text #2 +900 lines]', 'many lines ', true],
  ['draft[Pasted text #2 +900 lines]', 'many lines ', false],
])('a box with %j, after %j was typed, may be submitted: %s', (box, typed, expected) => {
  expect(shows(box, typed)).toBe(expected);
});

test('only a box that has scrolled may show just the end of the text', () => {
  expect(shows('the cart', 'fix the cart ', true)).toBe(true);
  expect(shows('fix cart', 'fix the cart ', true)).toBe(false);
});

test('a report is known through masking, clipping and a paste wrapper, but not with a draft before it', () => {
  const long = 'word '.repeat(500);
  expect(isReportOf('use [masked] here', `use ghp_${'a'.repeat(36)} here`)).toBe(true);
  expect(isReportOf(`\n\n<pasted_content id="9ae2">\n${long.slice(0, 970)}…`, long)).toBe(true);
  expect(isReportOf(`[Image #1]${long.slice(0, 970)}…`, `/tmp/a.png\n${long}`)).toBe(true);
  expect(isReportOf('draft go on', 'go on')).toBe(false);
});

test("an image's path counts as words, unless the CLI has attached it", () => {
  const [paths, long] = [`/tmp/${'a'.repeat(120)}.png\n`.repeat(7), 'word '.repeat(500)];
  expect(isReportOf('See /tmp/a.png', 'See\n/tmp/a.png')).toBe(true);
  expect(isReportOf('\\/review logo.png', '/review logo.png')).toBe(true);
  expect(isReportOf(`${'[Image #1]'.repeat(7)}${long.slice(0, 900)}…`, paths + long)).toBe(true);
  for (const other of ['/tmp/b.png', '[Image #1]', '']) expect(isReportOf(other, '/tmp/a.png')).toBe(false);
});
