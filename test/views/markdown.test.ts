import { expect, test } from 'vitest';
import { markdown } from '../../src/views/markdown.ts';

test('emphasis, code and lists are rendered', () => {
  expect(markdown('**Done** with `a<b`\n\n- one')).toBe(
    '<p><strong>Done</strong> with <code>a&lt;b</code></p>\n<ul>\n<li>one</li>\n</ul>\n',
  );
});

test.each([
  '<img src=x onerror=alert(1)>',
  '<div hx-get="/api/agents" hx-trigger="load">',
  '[run](javascript:alert(1))',
  '[run](data:text/html,x)',
  '[cart.js](src/cart.js)',
  '[elsewhere](//other.example)',
  '```"><script>\n</code><script>\n```',
])('%j makes no element but a paragraph or a code block', (text) => {
  expect(markdown(text).replace(/<\/?(p|pre|code)( tabindex="0")?>/g, '')).not.toContain('<');
});

test('an image is only linked, so that no other host is asked', () => {
  expect(markdown('![chart](https://other.example/a.png)')).toBe(
    '<p>!<a href="https://other.example/a.png" rel="noopener noreferrer" target="_blank">chart</a></p>\n',
  );
});

test('a heading stays out of the outline, and a table has no inline style', () => {
  const html = markdown('# Title\n\n| a |\n|--:|\n| 1 |');
  expect(html).toContain('<p class="md-heading">Title</p>');
  expect(html).toContain('<td class="md-right">1</td>');
  expect(html).not.toContain('style=');
});

test('control characters are spelled out, those written as entities too', () => {
  expect(markdown('a\u202eb &#x202E; `\x1b[2J`')).toBe('<p>a‹U+202E›b ‹U+202E› <code>␛[2J</code></p>\n');
});
