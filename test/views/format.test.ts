import { expect, test } from 'vitest';
import { escapeExactly, escapeText } from '../../src/views/escape.ts';
import { cost, duration, since, tokens } from '../../src/views/format.ts';

test('durations, tokens and cost round into the next unit', () => {
  expect([240, 999.7, 3200, 9960, 59_600, 252_000, 3_599_900].map(duration)).toEqual([
    '240ms',
    '1.0s',
    '3.2s',
    '10s',
    '1m 0s',
    '4m 12s',
    '1h 0m',
  ]);
  expect(since(0, (32 * 60 + 38) * 60_000, 'long')).toContain('>32h 38m<');
  expect(since(5000, 0)).toContain('>0s<');
  expect([950, 20_312, 999_999].map(tokens)).toEqual(['950', '20.3k', '1M']);
  expect([null, 0, 0.001, 1234.5].map(cost)).toEqual(['–', '$0.00', '<$0.01', '$1,234.50']);
});

test('what a browser would obey or swallow is spelled out, and ordinary text is left alone', () => {
  expect(escapeText('a\rb\r\nc\0\u009b\u200b\u2066\ud800')).toBe('a␍b\nc␀‹U+009B›‹U+200B›‹U+2066›\ufffd');
  expect(escapeText('\tשלום 日本語 👩‍💻')).toBe('\tשלום 日本語 👩‍💻');
  expect([null, undefined, 0].map(escapeText)).toEqual(['', '', '0']);
  expect(escapeExactly('"a"\r\n<b>')).toBe('&#34;a&#34;&#13;&#10;&#60;b&#62;');
});
