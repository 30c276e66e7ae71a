// The installed hooks, in setups that differ from one user with one Claude folder.
import { readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { claudePaths } from '../../src/adapters/claude/paths.ts';
import { examine } from '../../src/cli/doctor/doctor.ts';
import { uninstallHooks } from '../../src/cli/install-hooks.ts';
import { commandFor, fireHook, heldRequest, hooksIn, installed, installHooks, waiting } from '../support/hooks.ts';
import { transcriptLines } from '../support/lines.ts';
import { canUnshare, UNSHARE } from '../support/namespaces.ts';
import { bash } from '../support/requests.ts';
import { appendTranscript, standIn } from '../support/stand-in.ts';
import { transcriptApp } from '../support/transcripts.ts';
import { newUser } from '../support/user.ts';

const { prompt, reply } = transcriptLines();

test('each handler that is installed twice counts once, but an event that really comes again counts again', async () => {
  const user = await installed();
  const app = await transcriptApp({ user });
  const twice = (name: string, payload = {}) => [fireHook(user, name, payload), fireHook(user, name, payload)];
  const make = { ...bash('make'), tool_use_id: 'call' };
  for (const name of ['UserPromptSubmit', 'Stop', 'UserPromptSubmit']) await Promise.all(twice(name));
  await Promise.all(twice('PreToolUse', make));

  const hooks = twice('PermissionRequest', bash('make'));
  await Promise.race(hooks);
  await app.act(`/api/sessions/a/requests/${(await heldRequest(app)).id}`, { decision: 'allow' });
  expect((await Promise.all(hooks)).map(({ stdout }) => stdout.includes('allow')).sort()).toEqual([false, true]);
  expect((await hooksIn(app)).map(({ type }) => type)).toEqual([
    'UserPromptSubmit',
    'Stop',
    'UserPromptSubmit',
    'PreToolUse',
    'PermissionRequest',
  ]);
});

test.runIf(canUnshare).each([[['--mount-proc']], [[]]])(
  'a hook from another pid namespace (%j) gives no pid, and ends nothing',
  async (flags) => {
    const user = await installed();
    const app = await transcriptApp({ user });
    const input = JSON.stringify({ session_id: 'a', cwd: '/work/shop' });
    const script = '/bin/sh -c "$0"; true';
    await execa('unshare', [...UNSHARE, ...flags, '/bin/sh', '-c', script, commandFor(user, 'UserPromptSubmit')], {
      input,
      env: user.env,
      extendEnv: false,
    });

    // Another session's end shows that the processes have been probed since.
    const other = await standIn(user);
    await fireHook(user, 'SessionStart', { session_id: 'b' }, { env: { CLAUDE_PID: String(other.process.pid) } });
    await other.kill();
    await expect.poll(() => app.session('b')).toMatchObject({ state: 'ended' });
    expect(await app.session('a')).toMatchObject({ state: 'processing', pid: null });
  },
);

async function secondFolder(user) {
  const env = { ...user.env, CLAUDE_CONFIG_DIR: join(user.home, 'work-claude') };
  const second = { ...user, env, paths: claudePaths(env) };
  await installHooks(second);
  return second;
}

test('every Claude folder that has the hooks is watched, imported and checked, until they are taken out', async () => {
  const user = await installed();
  const app = await transcriptApp({ user });
  const second = await secondFolder(user);
  const fileOf = (id: string) => join(second.paths.projects, '-work-shop', `${id}.jsonl`);
  appendTranscript(fileOf('a'), [prompt('Go'), reply('Done')]);
  await fireHook(second, 'Stop', { transcript_path: fileOf('a') });
  await expect.poll(() => app.session('a')).toMatchObject({ usage: { output_tokens: 10 } });
  expect(await app.page('/agents/1')).toContain(`CLAUDE_CONFIG_DIR=${second.paths.claude} claude --resume a`);

  (await standIn(second)).register({ sessionId: 'unhooked', status: 'busy', statusUpdatedAt: Date.now() - 1000 });
  await expect.poll(() => app.session('unhooked')).toMatchObject({ state: 'processing' });

  const yesterday = Date.now() - 86_400_000;
  appendTranscript(fileOf('old'), [transcriptLines(() => yesterday).prompt('Earlier')], yesterday);
  expect(await app.runImport()).toMatchObject({ sessions: 1 });

  const failures = async () => (await examine(user.env, user.home)).filter(({ level }) => level === 'failure');
  rmSync(second.paths.installedScript);
  expect(await failures()).toMatchObject([
    {
      text: `${second.paths.installedScript} is missing`,
      remedy: expect.stringContaining(`CLAUDE_CONFIG_DIR=${second.paths.claude} `),
    },
  ]);
  await uninstallHooks({}, second.env, () => {});
  expect(await failures()).toEqual([]);
});

test('a Claude folder that the first release served is found by its first hook', async () => {
  const user = await installed();
  const second = await secondFolder(user);
  rmSync(join(user.paths.home, 'claude-folders.json'));
  const app = await transcriptApp({ user });
  const transcript_path = join(second.paths.projects, '-work-shop/a.jsonl');
  appendTranscript(transcript_path, [prompt('Go'), reply('Done')]);
  await fireHook(second, 'Stop', { transcript_path });
  await expect.poll(() => app.session('a')).toMatchObject({ usage: { output_tokens: 10 } });
});

test('one settings file serves two homes, and the second install leaves it as it is', async () => {
  const [desk, laptop] = [await installed(), newUser({ name: 'other home' })];
  const before = readFileSync(desk.paths.settingsFile, 'utf8');
  symlinkSync(desk.paths.settingsFile, laptop.paths.settingsFile);
  await installHooks(laptop);
  expect(readFileSync(desk.paths.settingsFile, 'utf8')).toBe(before);
  for (const user of [desk, laptop]) await fireHook(user, 'Stop');
  expect([waiting(desk).length, waiting(laptop).length]).toEqual([1, 1]);
});
