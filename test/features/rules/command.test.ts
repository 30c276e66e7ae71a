import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { desktopCommand } from '../../../src/features/rules/desktop.ts';
import { processes } from '../../../src/lib/processes.ts';
import { newUser } from '../../support/user.ts';
import { rulesApp } from './support.ts';

const HOSTILE = '--help "; $(touch pwned) <b>\\n</b>';

const linesIn = (app, name: string) => {
  const file = join(app.user.paths.home, name);
  return existsSync(file) ? readFileSync(file, 'utf8').split('\n').slice(0, -1) : [];
};
const onStop = (action: object) => [{ name: 'run', when: { event: 'Stop' }, do: action }];

test('a command gets its arguments as they are, and the event as JSON on stdin', async () => {
  const user = newUser();
  writeFileSync(join(user.home, 'note.sh'), '#!/bin/sh\nprintf "%s\\n" "$@" >args; cat >stdin\n', { mode: 0o755 });
  const app = await rulesApp(onStop({ command: ['~/note.sh', 'two words', '$HOME'] }), { user });
  await app.claude().report('Stop', { last_assistant_message: HOSTILE });
  await app.runUntil(() => linesIn(app, 'stdin').length > 0);
  expect(linesIn(app, 'args')).toEqual(['two words', '$HOME']);
  expect(JSON.parse(linesIn(app, 'stdin')[0])).toMatchObject({
    rule: 'run',
    event: { type: 'Stop', session_id: 'a', data: { last_assistant_message: HOSTILE } },
  });
});

test('a tokenless event runs no command, not even through a timeout or a result that it leads to', async () => {
  const whens = [{ event: 'Stop' }, { state: 'ended' }, { subagent: true }];
  const rules = whens.map((when, index) => ({
    name: `${index}`,
    when,
    do: { command: ['sh', '-c', `cat >>${index}`] },
  }));
  const app = await rulesApp(rules, { env: { HEADSPACE_HOOKS_SESSION_TIMEOUT: '5' } });
  for (const claude of [app.claude('stranger', { trusted: false }), app.claude('mine')]) {
    await claude.report('SubagentStop', { agent_id: 'x', agent_type: 'Explore' });
    await claude.report('Stop');
    await app.clock.advance(6000);
  }
  // Each rule runs in order, so the stranger's would have come first.
  const ran = () => rules.flatMap(({ name }) => linesIn(app, name).map((line) => JSON.parse(line).session.session_id));
  await app.runUntil(() => ran().length >= 3);
  expect(ran()).toEqual(['mine', 'mine', 'mine']);
  expect((await app.session('stranger')).state).toBe('ended');
});

test.each([
  [['sh', '-c', 'echo no luck >&2; exit 3'], 'sh ended with exit code 3 (no luck)'],
  [['no-such-program'], 'no-such-program could not be started: it was not found'],
])('%j shows as a problem and in the log', async (command, cause) => {
  const app = await rulesApp(onStop({ command }));
  // More than a pipe holds, for a program that reads none of it.
  await app.claude().report('Stop', { padding: Array(8).fill('x'.repeat(60_000)) });
  await app.runUntil(async () => (await app.events({ type: 'RuleFailure' })).length > 0);
  expect(app.problems()).toEqual([`Rule "run" failed: ${cause}.`]);
});

test('a command that outlasts its timeout is killed with its children', async () => {
  const app = await rulesApp(onStop({ command: ['sh', '-c', 'sleep 60 & echo $! >child; wait'], timeout: 2 }));
  await app.claude().report('Stop');
  await app.runUntil(() => app.problems().length > 0);
  expect(app.problems()).toEqual(['Rule "run" failed: sh was killed: it ran for over 2 s.']);
  const pid = Number(linesIn(app, 'child')[0]);
  await expect.poll(async () => (await processes.read([pid])).get(pid)).toBeFalsy();
});

test("a desktop notification hands the session's text to the system's notifier as arguments", async () => {
  const user = newUser();
  const bin = join(user.root, 'bin');
  mkdirSync(bin);
  for (const name of ['notify-send', 'osascript'])
    writeFileSync(join(bin, name), '#!/bin/sh\nprintf "%s\\n" "$@" >args\n', { mode: 0o755 });
  const app = await rulesApp(onStop({ desktop: true }), { user, env: { PATH: `${bin}:${user.env.PATH}` } });
  await app.claude().report('Stop', { last_assistant_message: HOSTILE });
  const notice = { title: 'shop: Stop', message: HOSTILE };
  await app.runUntil(() => linesIn(app, 'args').length >= 4);
  expect(linesIn(app, 'args')).toEqual(desktopCommand(notice).slice(1));

  expect(desktopCommand(notice, 'linux').slice(-3)).toEqual([
    '--',
    'shop: Stop',
    '--help "; $(touch pwned) &lt;b&gt;\\\\n&lt;/b&gt;',
  ]);
  const mac = desktopCommand(notice, 'darwin');
  expect(mac.slice(-3)).toEqual(['--', 'shop: Stop', HOSTILE]);
  expect(mac.slice(0, -3).join(' ')).not.toContain('pwned');
});
