import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { launch } from '../../../src/adapters/claude/launch.ts';
import { newSession } from '../../../src/state/working-state.ts';
import { newUser } from '../../support/user.ts';

/** The flags with which a session that was started with `args` is started again. */
function again(args: string[], { isSplitAtSpaces = false, attributes = {}, directory = '/', root = '/' } = {}) {
  const session = { ...newSession({ machineId: 'm', id: 's', cli: 'claude' }, 0, 'hook'), root, attributes };
  const record = launch.record({ args: ['/bin/true', ...args], isSplitAtSpaces, directory, env: {} });
  return launch.restart(session, record, { transcript: '/s.jsonl', env: {}, screen: '' }).command.slice(3);
}

test.each([
  [
    ['Fix it', '--disallowedTools', 'Bash(git init *)', 'Edit'],
    ['--disallowedTools', 'Bash(git init *)', 'Edit'],
  ],
  [
    ['--model', 'opus', 'Fix it', '--verbose'],
    ['--model', 'opus', '--verbose'],
  ],
  [
    ['--settings={"a":1}', '--', '--dangerously-skip-permissions'],
    ['--settings', '{"a":1}'],
  ],
  [['-w', 'tax', '--tmux', '--fork-session', '-r', 'other', '--session-id', 'id', '-c', '-n', 'Name'], []],
  [
    ['--append-system-prompt', '- Be brief', '--tools', ''],
    ['--append-system-prompt', '- Be brief', '--tools', ''],
  ],
  [
    ['--new-flag=1', '--newer', '--debug', 'api'],
    ['--new-flag=1', '--newer', '--debug=api'],
  ],
])('%j is repeated as %j', (args, repeated) => {
  expect(again(args)).toEqual(repeated);
});

test.each([
  [['--new-flag', 'value or prompt'], false, /whether --new-flag takes a value/],
  [['', '', ''], false, /erases its command line/],
  [['--settings', 'gone.json'], false, /--settings and a path that is no longer there/],
  [['--disallowedTools', 'Bash(git', 'init', '*)'], true, /where the value of --disallowedTools ends/],
  [['explain', '--dangerously-skip-permissions'], true, /where its first prompt ends/],
])('%j is refused', (args, isSplitAtSpaces, why) => {
  expect(() => again(args, { isSplitAtSpaces })).toThrow(why);
});

test('where the system joins the words, those that cannot mislead are still read', () => {
  const args = ['--model', 'opus', '--disallowedTools', 'Edit', '--verbose', 'fix', 'the', 'cart'];
  expect(again(args, { isSplitAtSpaces: true })).toEqual(args.slice(0, 5));
});

test('the present permission mode goes before the one that it began in', () => {
  expect(
    again(['--dangerously-skip-permissions', '--permission-mode', 'acceptEdits'], {
      attributes: { permissionMode: 'plan' },
    }),
  ).toEqual(['--allow-dangerously-skip-permissions', '--permission-mode', 'plan']);
});

test('a relative path keeps its meaning in another directory', () => {
  const { home } = newUser();
  writeFileSync(join(home, 'strict.json'), '{}');
  expect(again(['--settings', 'strict.json'], { directory: home })).toEqual(['--settings', join(home, 'strict.json')]);
});
