import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { examine } from '../../src/cli/doctor/doctor.ts';
import { shippedFile } from '../../src/config/paths.ts';
import { testApp } from '../support/app.ts';
import { FakeClock } from '../support/clock.ts';
import { addProgram, fakeClaude, installed, installHooks, pathWith, settingsOf } from '../support/hooks.ts';
import { product } from '../support/product.ts';
import { newUser, type User } from '../support/user.ts';

async function healthy(options = {}) {
  const user = await installed();
  fakeClaude(user, '2.1.358 (Claude Code)');
  return testApp({ user, ...options });
}
const projectOf = (user: User) => join(user.home, 'shop');
const found = async (user: User, wanted: string) =>
  (await examine(user.env, projectOf(user))).flatMap(({ level, text, remedy }) =>
    level === wanted ? `${text} → ${remedy}` : [],
  );
function write(path: string, text: string) {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, text);
}
const editing = (change) => (user: User) => {
  const settings = settingsOf(user);
  change(settings);
  write(user.paths.settingsFile, JSON.stringify(settings));
};

test('a sound installation passes, and its real event makes no card and does not count as a hook', async () => {
  const app = await healthy();
  const { exitCode, stdout } = await product(app.user).run(['doctor']);
  expect([exitCode, stdout.split('\n').filter((line) => !line.startsWith('✓'))]).toEqual([0, []]);
  expect(stdout).toContain('An event went through the installed command');
  expect(await app.events()).toMatchObject([{ type: 'HeadspaceProbe' }]);
  expect([await app.agents(), (await app.get('/hook/status')).events_received]).toEqual([[], 0]);
});

test('on a new machine it exits with 1, gives each failure its remedy, and makes nothing', async () => {
  const { run, user } = product();
  const { exitCode, stdout } = await run(['doctor']);
  expect(exitCode).toBe(1);
  expect(stdout).toMatch(/✗ Headspace's hooks are not installed\n {4}Run "node .*headspace.js'? install-hooks"\./);
  expect(stdout).toMatch(/✗ The server is not running\n {4}Start it with "node .*headspace.js'? serve"\./);
  expect(fs.existsSync(user.paths.home)).toBe(false);
});

test.each([
  ['a trailing comma', ({ paths }) => write(paths.settingsFile, '{"a":1,}'), /line 1, column 7: .* → Fix the file/],
  [
    'disableAllHooks',
    editing((all) => Object.assign(all, { disableAllHooks: true })),
    /"disableAllHooks": true.* → Take/,
  ],
  [
    "disableAllHooks in the project's settings",
    (user) => write(join(projectOf(user), '.claude', 'settings.local.json'), '{"disableAllHooks":true}'),
    /settings\.local\.json has "disableAllHooks"/,
  ],
  [
    "another's misspelt event",
    editing(({ hooks }) => Object.assign(hooks, { PreTooluse: [] })),
    /"PreTooluse" is not an event that Claude Code 2\.1\.358 knows/,
  ],
  [
    "another's handler outside a group",
    editing(({ hooks }) => hooks.Stop.push({ type: 'command', command: 'say done' })),
    /hooks\.Stop\[1\]\.hooks: expected an array of handlers, got nothing/,
  ],
  [
    "another's handler with no command",
    editing(({ hooks }) => Object.assign(hooks, { Setup: [{ hooks: [{ type: 'command' }] }] })),
    /hooks\.Setup\[0\]\.hooks\[0\]\.command: expected text/,
  ],
  ['a missing handler', editing(({ hooks }) => delete hooks.Stop), /missing: Stop → Run "headspace install-hooks"/],
  ['a doubled handler', editing(({ hooks }) => hooks.Stop.push(hooks.Stop[0])), /there twice: Stop/],
  [
    'a narrowed handler',
    editing(({ hooks }) => Object.assign(hooks.PreToolUse[0], { matcher: 'Bash' })),
    /edited: PreToolUse/,
  ],
  ['a downgraded Claude Code', (user) => fakeClaude(user, '2.1.300'), /unknown to Claude Code 2\.1\.300: Interrupt/],
  ['a deleted script', ({ paths }) => fs.rmSync(paths.installedScript), /notify-headspace\.sh is missing/],
  ['a script that cannot run', ({ paths }) => fs.chmodSync(paths.installedScript, 0o644), /is not executable/],
  [
    'a stale script with autostart',
    async (user) => {
      await installHooks(user, { autostart: true });
      fs.appendFileSync(user.paths.installedScript, '\n');
    },
    /from another Headspace.* → Run "headspace install-hooks --autostart"/,
  ],
  ['no curl', (user) => Object.assign(user.env, { PATH: pathWith(user, ['claude']) }), /curl is not on PATH → Install/],
  [
    'a curl that gets nothing through',
    (user) => addProgram(user, 'curl', '[ "$2" = --version ] && exec curl "$@"'),
    /sent through the installed command got no answer/,
  ],
  ['a bad setting', ({ paths }) => write(paths.config, 'server: { log_level: loud }'), /Bad setting server\.log_level/],
])('%s is the one failure that it finds', async (_, spoil, message) => {
  const { user } = await healthy();
  await spoil(user);
  expect(await found(user, 'failure')).toEqual([expect.stringMatching(message)]);
});

test('a server that discards hooks is a failure', async () => {
  const { user } = await healthy({ env: { HEADSPACE_HOOKS_ENABLED: 'false' } });
  expect(await found(user, 'failure')).toEqual([expect.stringContaining('Set hooks.enabled to true')]);
});

test("an outbox that the server does not empty is a failure, and the server's problems are passed on", async () => {
  const then = Date.now() - 120_000;
  const { user, parts } = await healthy({ clock: new FakeClock(then) });
  parts.problems.report('rule', 'A webhook failed');
  const file = join(user.paths.outbox, `${process.pid}.0`);
  write(file, 'still being written');
  fs.utimesSync(file, then / 1000, then / 1000);
  expect(await found(user, 'failure')).toEqual([expect.stringMatching(/wait in the outbox: 1, the oldest for \d+m/)]);
  expect(await found(user, 'warning')).toEqual([expect.stringContaining('A webhook failed')]);
});

test.each(['2.0.45', '2.1.75', '2.1.358'])(
  'with no claude on PATH, an install for %s only gets a warning',
  async (claudeVersion) => {
    const { user } = await testApp();
    user.env.PATH = pathWith(user, ['curl', 'cat']);
    await installHooks(user, { claudeVersion });
    expect(await found(user, 'failure')).toEqual([]);
    expect(await found(user, 'warning')).toEqual([expect.stringContaining('No "claude" on PATH')]);
  },
);

test('an install by hand, from the template, passes', async () => {
  const user = newUser();
  fakeClaude(user, '2.1.358 (Claude Code)');
  fs.cpSync(shippedFile('docs/claude-code-hooks-settings.json'), user.paths.settingsFile);
  fs.cpSync(shippedFile('bin/notify.sh'), user.paths.installedScript);
  const app = await testApp({ user });
  expect([await found(user, 'failure'), (await app.events()).length]).toEqual([[], 1]);
});
