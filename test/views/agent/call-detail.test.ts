import { expect, test } from 'vitest';
import { describe } from '../../../src/adapters/claude/describe.ts';
import { translateHook } from '../../../src/adapters/claude/hooks/translate.ts';
import { pairCalls } from '../../../src/state/story-calls.ts';
import { detailOf, PREVIEW, WHOLE } from '../../../src/views/agent/call-detail.ts';

function detail(tool_name, tool_input, tool_response = undefined, room = PREVIEW) {
  const payload = { tool_name, tool_input, tool_response };
  const { facts, line } = translateHook({ name: 'PostToolUse', payload, raw: payload, channel: 'hook' });
  const [call] = pairCalls([{ id: 7, at: 0, facts, ...line }]);
  return detailOf(call, '/shop', room, describe);
}

const blocks = (...call) => detail(...call).blocks.map(({ label, text }) => `${label} | ${text}`);

test('each kind of call opens to what a person would read of it', () => {
  expect(blocks('Bash', { command: 'make' }, { stdout: 'a', stderr: 'b' })).toEqual([
    'Command | make',
    'Output | a\nb',
  ]);
  expect(blocks('Read', { file_path: '/a' }, { file: { content: 'b' } })).toEqual([
    'Input | file_path: /a',
    'Output | b',
  ]);
  expect(blocks('mcp__ssh__run', { command: 'ls', port: 22 }, [{ type: 'text', text: 'a' }])).toEqual([
    'Input | command: ls\nport: 22',
    'Output | a',
  ]);
  const questions = [{ question: 'Which?' }, { question: 'toString' }];
  expect(blocks('AskUserQuestion', { questions }, { answers: { 'Which?': 'This' } })).toEqual([
    'Which? | This',
    'toString | No answer',
  ]);
  expect(blocks('ExitPlanMode', {}, { plan: 'Step one' })).toEqual(['Plan | Step one']);
});

test.each([null, 5, 'text', [null], { questions: 1, todos: [1], edits: 'x', command: {} }])(
  'a call whose input and response are %j still has a row',
  (value) => {
    for (const tool of ['Bash', 'Edit', 'MultiEdit', 'AskUserQuestion', 'TodoWrite', 'Agent', 'Other']) {
      expect(detail(tool, value, value)).toMatchObject({ subject: '', diff: [], restAt: null });
    }
  },
);

test('a long diff is cut but counted whole, and says where the rest is', () => {
  const input = { file_path: '/shop/a.js', content: 'line\n'.repeat(50) };
  expect(detail('Write', input)).toMatchObject({ subject: 'a.js', added: 50, diff: { length: 20 }, restAt: 7 });
  expect(detail('Write', input, {}, WHOLE)).toMatchObject({ diff: { length: 50 }, restAt: null });
});

test('one very long line is cut too, in a diff and in output', () => {
  const line = 'x'.repeat(60_000);
  for (const shown of [detail('Write', { content: line }), detail('Bash', {}, line)]) {
    expect(shown.restAt).toBe(7);
    expect(JSON.stringify(shown).length).toBeLessThan(2000);
  }
});
