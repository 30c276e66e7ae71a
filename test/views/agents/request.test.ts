import { expect, test } from 'vitest';
import { describe } from '../../../src/adapters/claude/describe.ts';
import { layOut } from '../../../src/views/agents/request.ts';

const view = (tool_name, tool_input, reason = 'permission_prompt') =>
  layOut(
    { reason, tool_name, tool_input },
    { cwd: '/work/shop', display: { file_changes: {}, plan_modes: [] } },
    describe,
    { showsSource: true },
  );

test('a command is shown exactly, and so is any flag that goes with it', () => {
  const input = {
    command: 'make \\\n  all',
    description: 'Build',
    dangerouslyDisableSandbox: true,
    run_in_background: false,
  };
  expect(view('Bash', input)).toMatchObject({
    command: 'make \\\n  all',
    note: 'Build',
    fields: [['dangerouslyDisableSandbox', 'true']],
    cut: false,
  });
});

test("an edit's path is shown from the project, and a path outside it whole", () => {
  const edit = { old_string: 'a', new_string: 'b', replace_all: true };
  expect(view('Edit', { ...edit, file_path: '/work/shop/a.js' })).toMatchObject({
    path: 'a.js',
    fields: [['replace_all', 'true']],
  });
  expect(view('Edit', { ...edit, file_path: '/work/shopping/a.js' }).path).toBe('/work/shopping/a.js');
});

test('a tool that we do not know shows its whole input', () => {
  expect(view('mcp__db__query', { sql: 'DROP TABLE users', options: { force: true } })).toMatchObject({
    gist: 'DROP TABLE users',
    fields: [
      ['sql', 'DROP TABLE users'],
      ['options', '{"force":true}'],
    ],
  });
});

test('an elicitation names its server, and shows the address that it wants opened', () => {
  const input = { mcp_server_name: 'tracker', message: 'Sign in', url: 'https://tracker.example/login' };
  expect(view(null, input, 'elicitation')).toMatchObject({
    heading: 'tracker asks for input',
    note: 'Sign in',
    fields: [['url', 'https://tracker.example/login']],
  });
});

test('a call that asks for permission and then for input is shown as each in turn', () => {
  const input = { title: 'A bug' };
  expect(view('mcp__tracker__file', input).heading).toBe('Permission for mcp__tracker__file');
  expect(view('mcp__tracker__file', input, 'elicitation').heading).toBe('An MCP server asks for input');
});

test.each([
  ['Bash', { command: 'x'.repeat(5_000_000) }],
  ['Write', { file_path: '/a', content: '\n'.repeat(100_000) }],
  ['Other', Object.fromEntries(Array.from({ length: 10_000 }, (_, index) => [`key${index}`, 'x'.repeat(100)]))],
])('a huge input for %s is cut, and says so', (tool, input) => {
  const shown = view(tool, input);
  expect(shown.cut).toBe(true);
  expect(JSON.stringify(shown).length).toBeLessThan(50_000);
});
