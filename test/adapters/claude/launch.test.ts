import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { launch } from '../../../src/adapters/claude/launch.ts';
import { newSession } from '../../../src/state/working-state.ts';
import { newUser } from '../../support/user.ts';

const lineOf = (session) => launch.resumeLine(session.id, launch.resumeFrom(session));
const commandFor = (root: string | null, attributes = {}) =>
  lineOf({ ...newSession({ machineId: 'm', id: 'abc-1', cli: 'claude' }, 0, 'hook'), root, attributes });

test.each(['my shop', "it's", '$(echo x) `echo y` $HOME', 'a\\', '"; echo no; "', '*!~é'])(
  'sh resumes in a directory named %s',
  async (name) => {
    const { root, env } = newUser();
    const directory = join(root, name);
    mkdirSync(directory);
    const script = `claude() { printf '%s|%s' "$PWD" "$*"; }; ${commandFor(directory)}`;
    const { stdout } = await execa('sh', ['-c', script], { env, extendEnv: false });
    expect(stdout).toBe(`${directory}|--resume abc-1`);
  },
);

test('a plain path is not quoted', () => {
  expect(commandFor('/home/dev/shop')).toBe('cd /home/dev/shop && claude --resume abc-1');
});

test.each([null, '-P', '/a\nb', '/a\x1b[201~b', '/a\u202eb'])('the directory %j is left out', (root) => {
  expect(commandFor(root)).toBe('claude --resume abc-1');
});

test('it follows a session into a worktree, but not a plain cd', () => {
  const transcriptPath = '/home/dev/.claude/projects/-work-tree/abc-1.jsonl';
  expect(commandFor('/shop', { cwd: '/work/tree', transcriptPath })).toContain('cd /work/tree ');
  expect(commandFor('/shop', { cwd: '/shop/src', transcriptPath })).toContain('cd /shop ');
});

test('a session that came through the SDK can be resumed only if it names a transcript', () => {
  const session = { ...newSession({ machineId: 'm', id: 'job', cli: 'claude' }, 0, 'hook'), channels: ['sdk'] };
  expect(launch.resumeFrom(session)).toBeNull();
  expect(lineOf({ ...session, attributes: { transcriptPath: '/a/job.jsonl' } })).toBe('claude --resume job');
});

test.each([
  ['sonnet', 'claude-sonnet-4-5', true],
  ['sonnet[1m]', 'claude-opus-4-5', false],
  ['claude-opus-4-1', 'claude-opus-4-5', false],
  ['opusplan', 'claude-sonnet-4-5', true],
])('--model %s, in a session that now runs %s, is repeated: %s', (flag, model, isKept) => {
  const session = {
    ...newSession({ machineId: 'm', id: 'abc-1', cli: 'claude' }, 0, 'hook'),
    root: '/',
    attributes: { model },
  };
  const record = { program: process.execPath, flags: [['--model', flag]], folders: ['/'], env: {} };
  const { command } = launch.restart(session, record, { transcript: '/a/-/abc-1.jsonl', env: {}, screen: '' });
  expect(command.includes(flag)).toBe(isKept);
});
