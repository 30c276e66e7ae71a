import { expect, test } from 'vitest';
import { blocksOf, lastBlocks } from '../../src/lib/markdown-blocks.ts';
import { closingQuestion } from '../../src/state/closing-question.ts';

const questionIn = (reply: string) => closingQuestion(blocksOf(reply));

test.each([
  ['I added the column. Keep the old one?', 'Keep the old one?'],
  ['Done.\n\n**Which do you want, 1 or 2?**', 'Which do you want, 1 or 2?'],
  ['Which one?\n\n1. SQLite\n2. Postgres\n\nI would pick the first.', 'Which one?'],
  ['Keep the old column? It is still read by the report job.', 'Keep the old column?'],
  ['Should I delete `a.js`? Or keep it? 🙂', 'Should I delete a.js? Or keep it?'],
  ['Would you like me to:\n\n- push\n- wait', 'Would you like me to: push / wait'],
  ['Two things are unclear:\n\n1. Which port?\n2. Is TLS needed?', 'Which port? Is TLS needed?'],
  ['Can you run this and paste the output?\n\n```sh\nnpm ls\n```', 'Can you run this and paste the output?'],
  ['I cannot reach it. Please send me the log.', 'Please send me the log.'],
  ['Both work. Let me know which you prefer.', 'Let me know which you prefer.'],
  ['Shall I use a cache (e.g. a map) here?', 'Shall I use a cache (e.g. a map) here?'],
  ['What timeout is best?\n\n1. 30 s\n2. 60 s', 'What timeout is best?'],
  ["What is the staging URL? I can't go on without it.", 'What is the staging URL?'],
  ['Please confirm if you want me to drop it.', 'Please confirm if you want me to drop it.'],
  ['Let me know if you want option 1 or 2.', 'Let me know if you want option 1 or 2.'],
  ['已经改好了。需要我继续吗？', '需要我继续吗？'],
  ['修正しました。コミットしてもよろしいですか。', 'コミットしてもよろしいですか。'],
  ['Listo. ¿Quieres que lo publique?', '¿Quieres que lo publique?'],
  ['انتهيت. هل أحذف الملف؟', 'هل أحذف الملف؟'],
  ['Έτοιμο. Να συνεχίσω;', 'Να συνεχίσω;'],
  ['Готово. Пришлите, пожалуйста, журнал.', 'Пришлите, пожалуйста, журнал.'],
])('%j asks', (reply, question) => expect(questionIn(reply)).toBe(question));

test.each([
  'All tests pass.',
  'Done. Let me know if you need anything else!',
  'Use this:\n\n```js\nconst a = b ? c : d; // why?\n```',
  'The pattern is now `colou?r?`',
  'The dialog now reads "Are you sure?"',
  'The dialog now reads:\n\n> Are you sure?',
  'See https://example.com/a?b=1',
  'Why did it fail? The cache was stale.',
  'Is it safe? Yes, the lock covers it.',
  'The result? Twice as fast.',
  '## What changed?\n\n- The cart\n- The tax',
  '## What changed?\n\n1. The cart\n2. The tax',
  '为什么会失败？因为缓存过期了。',
  '| Check | Done? |\n|---|---|\n| Lint | yes |',
  `Should I go on?\n\n${'I went on, and here is what I found. '.repeat(12)}`,
])('%j does not', (reply) => expect(questionIn(reply)).toBeNull());

test.each(['a', ' ', '?', 'a`', '"', '- ', '*a ', '[', 'would you ', 'please ', '\n', '>', '请'])(
  'a reply of nothing but %j is read to its end',
  (unit) => expect(questionIn(`${unit.repeat(60_000 / unit.length)}\n\nGo on?`)).toBe('Go on?'),
);

test("a long reply's end begins with a whole block", () => {
  const reply = `Start\n\n\`\`\`\n${'code\n\n'.repeat(20)}\`\`\`\n\nMiddle\n\nEnd`;
  expect(lastBlocks(reply, blocksOf(reply), 50)).toBe('Middle\n\nEnd');
  expect(lastBlocks('abcdef', blocksOf('abcdef'), 4)).toBe('…def');
});
