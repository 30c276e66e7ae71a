// What differs on macOS, as far as it can be tried elsewhere.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { psReader } from '../../src/lib/processes.ts';
import { openSession } from '../../src/lib/tmux.ts';
import { Watchers } from '../../src/lib/watchers.ts';
import { ownTmux } from '../support/own-tmux.ts';
import { standIn } from '../support/stand-in.ts';
import { newUser } from '../support/user.ts';

function withPs(script: string) {
  const user = newUser();
  writeFileSync(join(user.root, 'ps'), `#!/bin/sh\nPATH='${user.env.PATH}'\ncd '${user.root}'\n${script}\n`, {
    mode: 0o755,
  });
  vi.stubEnv('PATH', `${user.root}:${user.env.PATH}`);
  return user;
}

test('the probe asks ps only about a pid that is new or has gone', async () => {
  const user = withPs('echo "$*" >>asked; exec ps "$@"');
  const asked = () =>
    readFileSync(join(user.root, 'asked'), 'utf8')
      .split('\n')
      .filter((line) => line.includes('-x -p'));
  const { process: cli, kill } = await standIn(user);
  await psReader.probe([cli.pid]);
  const before = asked().length;
  for (let second = 0; second < 5; second++) expect((await psReader.probe([cli.pid])).get(cli.pid)).toBeDefined();
  expect(asked()).toHaveLength(before);
  await kill();
  expect((await psReader.probe([cli.pid])).get(cli.pid)).toBeUndefined();
});

test('a line feed and a tab that ps has spelled in octal come back', async () => {
  withPs(String.raw`[ "$1" = eww ] && printf '%s\n' 'claude NOTE=a\012b\011c HOME=/h' || echo claude`);
  expect((await psReader.originOf(1)).env).toEqual({ NOTE: 'a\nb\tc', HOME: '/h' });
});

test('one recursive watcher serves the folders below it', async () => {
  const [{ home }, heard] = [newUser(), new Set()];
  const watchers = new Watchers(expect.unreachable, true);
  onTestFinished(() => watchers.close());
  mkdirSync(join(home, 'a/b'), { recursive: true });
  for (const folder of ['', '/a/b']) watchers.add(home + folder, (name) => heard.add(`${folder}:${name}`));
  for (const file of ['a/unheard', 'top', 'a/b/deep']) writeFileSync(join(home, file), '');
  await expect.poll(() => [...heard]).toEqual(expect.arrayContaining([':top', '/a/b:deep']));
  expect([...heard].join()).not.toContain('unheard');
});

test.each(['a#[b]', 'a##[b]#S', '#{pane_id}'])('tmux starts a program in a folder called %s', async (name) => {
  const user = newUser();
  const [tmux, directory] = [ownTmux(user), join(user.home, name)];
  mkdirSync(directory);
  const pane = await openSession(
    user.env.PATH,
    'own',
    { command: ['sh', '-c', 'pwd; cat'], directory, env: {} },
    user.env,
  );
  await expect.poll(() => tmux('capture-pane', '-p', '-t', pane.id).trim()).toBe(directory);
});
