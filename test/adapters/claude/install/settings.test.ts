import * as fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { CATALOGUE } from '../../../../src/adapters/claude/hooks/catalogue.ts';
import { claudeAdapter } from '../../../../src/adapters/claude/index.ts';
import { FIND_SCRIPT, handlersFor } from '../../../../src/adapters/claude/install/handlers.ts';
import { withHandlers, withoutHandlers } from '../../../../src/adapters/hook-files/settings-text.ts';
import { uninstallHooks } from '../../../../src/cli/install-hooks.ts';
import { shippedFile } from '../../../../src/config/paths.ts';
import { commandFor, fakeClaude, fireHook, installHooks, pathWith, settingsOf } from '../../../support/hooks.ts';
import { product } from '../../../support/product.ts';
import { newUser, type User } from '../../../support/user.ts';

const THEIRS = { type: 'command', command: 'say done' };
const SETTINGS = { model: 'opus', permissions: { allow: ['Bash(ls)'] }, hooks: { Stop: [{ hooks: [THEIRS] }] } };
const pretty = (indent: string | number = 2) => `${JSON.stringify(SETTINGS, null, indent)}\n`;

function userWith(content?: string | Buffer) {
  const user = newUser();
  if (content !== undefined) fs.writeFileSync(user.paths.settingsFile, content);
  return user;
}
const textOf = (user: User) => fs.readFileSync(user.paths.settingsFile, 'utf8');
const uninstall = (user: User, options = {}) => uninstallHooks(options, user.env, () => {});
const handlersOf = (user: User, event: string) => settingsOf(user).hooks[event].flatMap(({ hooks }) => hooks);
const edit = (user: User, change) => {
  const settings = settingsOf(user);
  change(settings);
  fs.writeFileSync(user.paths.settingsFile, JSON.stringify(settings, null, 2));
};

describe('a file that cannot be edited is left as it is', () => {
  test.each([
    ['a trailing comma', '{"model":"opus",}', 'line 1, column 16: JSON allows no comma after the last item'],
    ['a comment', '{\r\n  // mine\r\n  "model": "opus"\r\n}', 'line 2, column 3: JSON allows no comments'],
    ['a missing comma', '{\n"a": 1\n"b": 2}', 'line 3, column 1: comma expected'],
    ['curly quotes', '{\n  “model”: "opus"\n}', 'line 2, column 3: invalid symbol'],
    ['"hooks" as an array', '{"hooks": []}', '"hooks": expected an object of events, got an array'],
    ['"hooks" as null', '{"hooks": null}', '"hooks": expected an object of events, got null'],
    ['an event as an object', '{"hooks": {"Stop": {}}}', '"hooks.Stop": expected an array, got an object'],
    ['no object', '[]', 'expected a JSON object, got an array'],
    ['"hooks" twice', '{"hooks": {},\n"hooks": {}}', 'line 2, column 1: "hooks" is there twice'],
    ['an event twice', '{"hooks": {"Stop": [], "Stop": []}}', 'line 1, column 24: "Stop" is there twice'],
    ['UTF-16', Buffer.from('\ufeff{}', 'utf16le'), 'expected UTF-8, got UTF-16'],
    ['Latin-1', Buffer.from('{\n"a": "é"}', 'latin1'), 'line 2, column 7: expected UTF-8'],
  ])('%s', async (_, content, message) => {
    const user = userWith(content);
    await expect(installHooks(user)).rejects.toThrow(message);
    await expect(uninstall(user)).rejects.toThrow(message);
    expect(fs.readFileSync(user.paths.settingsFile)).toEqual(Buffer.from(content));
    expect(fs.readdirSync(user.paths.claude)).toEqual(['settings.json']);
  });

  test('and the command exits with 1, with no stack trace', async () => {
    const user = userWith('{"model":"opus",}');
    const { exitCode, stderr } = await product(user).run(['install-hooks', '--claude-version', '2.1.358']);
    expect(exitCode).toBe(1);
    expect(stderr).toMatch(/^Cannot use .*settings\.json: line 1, column 16: .*\nNothing was changed\.[^\n]*$/);
  });
});

test.each([
  ['an empty file', ''],
  ['a blank file', ' \n'],
  ['only a BOM', '\ufeff'],
  ['an empty object', '{ }'],
  ['an empty "hooks"', '{\n  "hooks": {}\n}\n'],
  ['an empty event', '{\n  "hooks": {\n    "Stop": [\n    ]\n  }\n}\n'],
  ['a BOM', `\ufeff${pretty()}`],
  ['CRLF', pretty().replaceAll('\n', '\r\n')],
  ['one line', JSON.stringify(SETTINGS)],
  ['odd spacing', '{ "env" : {"A":"1"} ,\n\n\n   "big": 12345678901234567890, "n": 1.50  }'],
  ['non-ASCII text', '{\n  "env": { "NAME": "Zoë 日本語 🎉 \\u00e9" }\n}\n'],
])('%s is installed into, and uninstalling gives the same bytes back', async (_, content) => {
  const user = userWith(content);
  await installHooks(user);
  expect(Object.keys(settingsOf(user).hooks).sort()).toEqual(CATALOGUE.map(({ name }) => name).sort());
  expect(textOf(user).startsWith('\ufeff')).toBe(content.startsWith('\ufeff'));
  expect(fs.readFileSync(`${user.paths.settingsFile}.before-headspace`, 'utf8')).toBe(content);

  await uninstall(user);
  expect(textOf(user)).toBe(content);
  expect(fs.existsSync(user.paths.installedScript)).toBe(false);
});

test.each([
  ['two spaces', 2, '\n'],
  ['four spaces', 4, '\n'],
  ['tabs and CRLF', '\t', '\r\n'],
])('handlers are written in the style of a file with %s, whose mode stays', async (_, indent, newline) => {
  const user = userWith(pretty(indent).replaceAll('\n', newline));
  fs.chmodSync(user.paths.settingsFile, 0o640);
  await installHooks(user);
  expect(textOf(user)).toBe(`${JSON.stringify(settingsOf(user), null, indent)}\n`.replaceAll('\n', newline));
  expect(settingsOf(user)).toMatchObject({ model: 'opus', permissions: SETTINGS.permissions });
  expect(handlersOf(user, 'Stop')[0]).toEqual(THEIRS);
  expect(fs.statSync(user.paths.settingsFile).mode & 0o777).toBe(0o640);
  expect(fs.statSync(`${user.paths.settingsFile}.before-headspace`).mode & 0o777).toBe(0o640);
});

test('any settings keep their meaning with our handlers, and their bytes without', () => {
  const handlers = handlersFor(FIND_SCRIPT, '2.1.358');
  const groups = fc.array(fc.record({ matcher: fc.string(), hooks: fc.constant([THEIRS]) }), { minLength: 1 });
  const hooks = fc.dictionary(fc.constantFrom('Stop', 'PreToolUse', 'Setup'), groups, { minKeys: 1 });
  const settings = fc.record(
    { env: fc.jsonValue({ stringUnit: 'binary' }), hooks, z: fc.nat() },
    { requiredKeys: ['env'] },
  );
  fc.assert(
    fc.property(settings, fc.constantFrom(0, 1, 4, '\t'), fc.constantFrom('\n', '\r\n'), (value, indent, newline) => {
      const text = JSON.stringify(value, null, indent).replaceAll('\n', newline);
      const expected = { hooks: {}, ...JSON.parse(text) };
      for (const [event, handler] of handlers)
        expected.hooks[event] = [...(expected.hooks[event] ?? []), { hooks: [handler] }];
      const installed = withHandlers(text, handlers);
      expect(JSON.parse(installed)).toEqual(expected);
      expect(withoutHandlers(installed)).toBe(text);
    }),
    { seed: 1, numRuns: 60 },
  );
});

test('with no file, or no Claude folder, one is made, and uninstalling takes it away again', async () => {
  const user = userWith();
  fs.rmdirSync(user.paths.claude);
  await installHooks(user);
  expect(fs.statSync(user.paths.installedScript).mode & 0o777).toBe(0o755);
  expect(fs.statSync(user.paths.home).mode & 0o777).toBe(0o700);
  await installHooks(user, { claudeVersion: '2.1.50' });
  await uninstall(user);
  expect(fs.readdirSync(user.paths.claude)).toEqual(['hooks']);
});

describe('a link into a dotfiles folder', () => {
  function linked(content?: string) {
    const user = userWith();
    const target = join(user.home, 'dotfiles', 'claude.json');
    fs.mkdirSync(join(user.home, 'dotfiles'));
    if (content) fs.writeFileSync(target, content);
    fs.symlinkSync('../dotfiles/claude.json', user.paths.settingsFile);
    return { user, target };
  }

  test.each([pretty(), undefined])('survives, and its target is edited or made', async (content) => {
    const { user, target } = linked(content);
    await installHooks(user);
    expect(fs.readFileSync(target, 'utf8')).toContain('notify-headspace.sh');
    await uninstall(user);
    expect(fs.readlinkSync(user.paths.settingsFile)).toBe('../dotfiles/claude.json');
    expect(fs.readFileSync(target, 'utf8')).toBe(content ?? '{}\n');
    expect(fs.readdirSync(join(user.home, 'dotfiles'))).toEqual(['claude.json']);
  });

  test('with a read-only target gives an error and the manual steps', async () => {
    const { user, target } = linked(pretty());
    fs.chmodSync(target, 0o444);
    await expect(installHooks(user)).rejects.toThrow(
      /it is read-only.*\n.*by hand: "headspace install-hooks --dry-run"/,
    );
    expect(fs.lstatSync(user.paths.settingsFile).isSymbolicLink()).toBe(true);
    expect(textOf(user)).toBe(pretty());
    // The handlers that the user adds by hand need their script.
    expect(fs.existsSync(user.paths.installedScript)).toBe(true);
  });
});

describe('installing again', () => {
  const inodes = ({ paths }: User) => [paths.settingsFile, paths.installedScript].map((file) => fs.statSync(file).ino);

  test('writes nothing, even after Claude Code has saved the file in its own way', async () => {
    const user = userWith(pretty(4));
    await installHooks(user);
    edit(user, ({ hooks }) => {
      const { type, command, timeout } = hooks.SessionStart[0].hooks[0];
      hooks.SessionStart = [{ matcher: '', hooks: [{ timeout, command, type }] }];
    });
    const before = inodes(user);
    expect(await installHooks(user)).toContain('settings.json is up to date');
    expect(inodes(user)).toEqual(before);
  });

  test('after an upgrade leaves one current handler an event, and says what changed', async () => {
    const user = userWith(pretty());
    await installHooks(user, { claudeVersion: '2.1.74' });
    expect(handlersOf(user, 'PreToolUse')[0].async).toBeUndefined();
    fs.appendFileSync(user.paths.installedScript, '# from an earlier release\n');
    const script = fs.statSync(user.paths.installedScript).ino;

    expect(await installHooks(user)).toMatch(
      /\(added .*Interrupt.*; changed PreToolUse, PostToolUse, PostToolUseFailure\)/,
    );
    expect(handlersOf(user, 'PreToolUse')).toEqual([expect.objectContaining({ async: true })]);
    // A hook that is reading the old script goes on reading the old one.
    expect(fs.statSync(user.paths.installedScript).ino).not.toBe(script);
    expect(await installHooks(user, { claudeVersion: '2.1.334' })).toContain('(removed Interrupt)');
    await uninstall(user);
    expect(textOf(user)).toBe(pretty());
  });

  test('mends handlers that were doubled, narrowed, stripped or left by a home that has moved', async () => {
    const user = userWith();
    await installHooks(user);
    const current = settingsOf(user);
    edit(user, ({ hooks }) => {
      hooks.Stop.push(hooks.Stop[0]);
      hooks.PreToolUse[0].matcher = 'Bash';
      delete hooks.PostToolUse[0].hooks[0].async;
      hooks.SessionEnd[0].hooks[0].command = '/old/home/.claude/hooks/notify-headspace.sh session-end';
    });
    await installHooks(user);
    expect(settingsOf(user)).toEqual(current);
  });
});

test("uninstalling leaves the user's handlers, also in our group, and what they have changed since", async () => {
  const user = userWith(pretty());
  const lookalike = { type: 'command', command: '~/bin/my-notify-headspace.sh' };
  await installHooks(user);
  edit(user, (settings) => {
    settings.model = 'sonnet';
    settings.hooks.SessionStart[0].hooks.push(THEIRS);
    settings.hooks.SessionEnd[0].hooks.unshift(lookalike);
  });
  await uninstall(user);
  expect(settingsOf(user)).toEqual({
    ...SETTINGS,
    model: 'sonnet',
    hooks: { ...SETTINGS.hooks, SessionStart: [{ hooks: [THEIRS] }], SessionEnd: [{ hooks: [lookalike] }] },
  });
});

test('hooks count as installed only while a handler of ours is in a file that can be read', async () => {
  const user = userWith('{"permissions": {"allow": ["Read(~/.claude/hooks/notify-headspace.sh)"]}}');
  expect(claudeAdapter(user.env).hooks.setup.isInstalled()).toBe(false);
  await installHooks(user);
  expect(claudeAdapter(user.env).hooks.setup.isInstalled()).toBe(true);
  fs.appendFileSync(user.paths.settingsFile, ',');
  expect(claudeAdapter(user.env).hooks.setup.isInstalled()).toBe(false);
});

test('a dry run prints the diff and writes nothing', async () => {
  const user = userWith(pretty());
  const said = await installHooks(user, { claudeVersion: '2.1.358', dryRun: true });
  expect(said).toMatch(/^\+ +"SessionStart": \[$/m);
  expect(fs.readdirSync(user.home, { recursive: true }).sort()).toEqual(['.claude', '.claude/settings.json']);
  expect(textOf(user)).toBe(pretty());

  await installHooks(user);
  const installed = textOf(user);
  await uninstall(user, { dryRun: true });
  expect(textOf(user)).toBe(installed);
  expect(fs.existsSync(user.paths.installedScript)).toBe(true);
});

test('a --dry-run that npm takes for its own still writes nothing', async () => {
  const user = newUser({ env: { npm_config_update_notifier: 'false' } });
  const options = { cwd: shippedFile(''), env: user.env, extendEnv: false };
  const { stdout } = await execa('npm', ['run', 'install-hooks', '--dry-run'], options);
  expect([stdout, fs.readdirSync(user.paths.claude)]).toEqual([expect.stringContaining('This was a dry run'), []]);
});

test.each(['my home', "o'brien", 'a$HOME `id` "q" \\ $& é'])('handlers run from a home named %s', async (name) => {
  const user = newUser({ name });
  await installHooks(user);
  // Claude Code's environment need not have our settings.
  expect(await fireHook(user, 'Stop', {}, { env: { HOME: user.root } })).toMatchObject({ exitCode: 0, stderr: '' });
  expect(fs.readdirSync(user.paths.outbox)).toHaveLength(1);
  expect(await installHooks(user)).toContain('settings.json is up to date');
});

test('a relative CLAUDE_CONFIG_DIR and HEADSPACE_HOME become absolute, through bin/install-hooks.sh too', async () => {
  const user = newUser();
  const env = { ...user.env, CLAUDE_CONFIG_DIR: 'work claude', HEADSPACE_HOME: './data' };
  await execa(shippedFile('bin/install-hooks.sh'), ['--claude-version', '2.1.50'], {
    cwd: user.home,
    env,
    extendEnv: false,
  });
  expect(fs.readdirSync(user.paths.claude)).toEqual([]);
  user.paths.settingsFile = join(user.home, 'work claude', 'settings.json');
  expect(commandFor(user, 'Stop')).toContain(`'${user.home}/work claude/hooks/notify-headspace.sh'`);
  expect(settingsOf(user).hooks).not.toHaveProperty('StopFailure');
  await fireHook(user, 'Stop');
  expect(fs.readdirSync(join(user.home, 'data', 'outbox'))).toHaveLength(1);
});

describe('the events', () => {
  test('are those that the claude on PATH knows', async () => {
    const user = userWith();
    fakeClaude(user, 'using node 22.1.0\n2.1.78 (Claude Code)');
    await installHooks(user, {});
    expect(settingsOf(user).hooks).toHaveProperty('StopFailure');
    expect(settingsOf(user).hooks).not.toHaveProperty('CwdChanged');
  });

  test('are those of 2.0.45 if there is none, with a line on how to get the rest', async () => {
    const user = userWith();
    user.env.PATH = pathWith(user, []);
    expect(await installHooks(user, {})).toMatch(/2\.0\.45 is assumed\. For the other events, .*--claude-version/);
    expect(Object.keys(settingsOf(user).hooks).sort().join(' ')).toBe(
      'Notification PermissionRequest PostToolUse PreCompact PreToolUse SessionEnd SessionStart Stop SubagentStart SubagentStop UserPromptSubmit',
    );
  });

  test('are not guessed from a bad --claude-version', async () => {
    await expect(installHooks(userWith(), { claudeVersion: 'latest' })).rejects.toThrow(
      '--claude-version: expected a version such as 2.1.358, got "latest"',
    );
  });

  test('are those of the template for an install by hand', () => {
    const template = JSON.parse(fs.readFileSync(shippedFile('docs/claude-code-hooks-settings.json'), 'utf8'));
    expect(template).toEqual(JSON.parse(withHandlers('', handlersFor(FIND_SCRIPT, '999.0.0'))));
  });
});

test('the installer says which features speak to the user or to Claude, and if hooks are switched off', async () => {
  const user = userWith('{"disableAllHooks": true}');
  const said = await installHooks(user);
  expect(said).toMatch(/Holding is on.*\nThe mod is on.*\nThe context guardian is on.*\nThe brief is on/);
  expect(said).toContain('no hook runs until you take that out');
  fs.writeFileSync(user.paths.config, 'hooks: { hold_requests: false }');
  expect(await installHooks(user)).toContain('Holding is off');
});
