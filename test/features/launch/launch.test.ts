import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { removeWorktree } from '../../../src/features/launch/worktrees.ts';
import { repository } from '../../support/git.ts';
import { addProgram } from '../../support/hooks.ts';
import { transcriptLines } from '../../support/lines.ts';
import { ownTmux } from '../../support/own-tmux.ts';
import { report } from '../../support/requests.ts';
import { appendTranscript } from '../../support/stand-in.ts';
import { transcriptApp } from '../../support/transcripts.ts';
import { newUser } from '../../support/user.ts';
import { until } from '../../support/wait.ts';
import { pair } from '../relay/support.ts';

/** A user whose `claude` notes its folder and arguments, and then runs `rest`. */
function userWith(rest = 'exec cat') {
  const user = newUser({ env: { SHELL: '/bin/sh' } });
  const tmux = ownTmux(user);
  addProgram(user, 'claude', `printf '%s\\0' "$PWD" "$SECRET" "$@" > ~/ran.tmp; mv ~/ran.tmp ~/ran; ${rest}`);
  writeFileSync(join(user.home, '.profile'), 'export SECRET=from-the-profile\n');
  const file = join(user.home, 'ran');
  const ran = () =>
    until(() => existsSync(file) && readFileSync(file, 'utf8').split('\0').slice(0, -1), 'claude to run');
  return { user, tmux, ran };
}

const start = async (app, task) => (await app.act('/api/sessions', task)).json();
// No process has this pid and start.
const GONE = { process: { pid: 4_000_000, start: '1' }, entrypoint: 'cli' };

test("a task gets the login shell's environment, a mode that asks, and its prompt as one argument", async () => {
  const { user, tmux, ran } = userWith();
  const app = await transcriptApp({ user });
  const prompt = `-p "$HOME" \`id\` #{pane_id} ; \\\n${'長い '.repeat(10_000)}end`;
  const task = { cwd: '~', prompt, model: 'opus[1m]' };
  const [first, second] = await Promise.all([start(app, task), start(app, task)]);
  expect(second).toEqual(first);
  expect(await ran()).toEqual([
    user.home,
    'from-the-profile',
    '--session-id',
    first.session_id,
    '--permission-mode',
    'default',
    '--model',
    'opus[1m]',
    '--',
    prompt,
  ]);
  await expect
    .poll(app.agents)
    .toMatchObject([
      { agent_id: first.agent_id, launch: { status: 'starting', attach: expect.stringContaining('attach') } },
    ]);

  await app.stop();
  expect(tmux('list-panes', '-a', '-F', '#{pane_dead}')).toBe('0');
  expect(readFileSync(user.paths.database, 'latin1')).not.toContain('from-the-profile');
  const next = await transcriptApp({ user });
  await next.act(`/api/sessions/${first.session_id}/end`);
  await expect
    .poll(next.agents)
    .toMatchObject([{ state: 'ended', launch: { detail: 'Its terminal was closed before it had started.' } }]);
});

test.each([
  [{ cwd: '~/none' }, /^The folder .*\/none does not exist\.$/],
  [{ cwd: '~', worktree: 'tax' }, /is not in a git repository/],
  [{ cwd: '~/shop', worktree: 'main' }, /^The worktree name "main" is taken: there is a branch/],
  [{ cwd: '~/shop', worktree: 'there' }, /^The worktree name "there" is taken: .* exists/],
  [{ cwd: '~/shop', worktree: 'tax' }, /^Claude Code exited at once: Bad flag$/],
])('%j fails on its card, which keeps the prompt', async (task, reason) => {
  const { user } = userWith('echo Bad flag >&2; sleep 0.1; exit 1');
  const repo = repository(user, {});
  mkdirSync(`${repo.path}-there`);
  const app = await transcriptApp({ user });
  const { session_id } = await start(app, { ...task, prompt: 'Add the tax' });
  await expect.poll(app.agents).toMatchObject([
    {
      state: 'ended',
      needs_you: 'error',
      cut_off: false,
      prompt: 'Add the tax',
      launch: { status: 'failed', detail: expect.stringMatching(reason) },
    },
  ]);
  expect(repo.git('branch', '--format=%(refname:short)')).toBe('main');
  expect(await (await app.act(`/sessions/${session_id}/form`)).text()).toMatch(
    new RegExp(`Add the tax</textarea>.*value="${task.cwd}"`, 's'),
  );
  expect((await app.get('/api/sessions')).sessions).toEqual([]);
});

test('what cannot be a task is refused by name, and nothing starts without the token', async () => {
  const app = await transcriptApp({ user: userWith().user });
  for (const [task, message] of [
    [{ cwd: 'shop' }, /^cwd: /],
    [{ cwd: '~', worktree: '../x' }, /^worktree: /],
    [{ cwd: '~', model: '--help' }, /^model: /],
    [{ cwd: '~', cli: 'other' }, /^cli: expected claude/],
    [{ cwd: '~', machine: 'none' }, /^machine: /],
    [{ cwd: '~', permission_mode: 'yolo' }, /^permission_mode: expected one of default, plan/],
    [{ cwd: '~', permission_mode: 'bypassPermissions' }, /launch\.allow_bypass/],
    [{ cwd: '~', prompt: '長'.repeat(50_000) }, /^prompt: expected at most 130000 bytes/],
  ])
    expect((await start(app, task)).message).toMatch(message);
  for (const path of [
    '/api/sessions',
    '/api/restore',
    '/api/sessions/s/resume',
    '/api/sessions/s/end',
    '/tasks',
    '/tasks/form',
    '/restore',
  ])
    expect([path, (await app.post(path, { cwd: '~' })).status]).toEqual([path, 401]);
  expect(await app.agents()).toEqual([]);
});

test.each([
  ['a signal', 'other', GONE, true],
  ['a crash', undefined, GONE, true],
  ['/exit', 'prompt_input_exit', GONE, false],
  ['/clear', 'clear', GONE, false],
  ['the end of claude -p', 'other', { ...GONE, headless: true }, false],
  ['a report with no process', 'other', undefined, false],
])('a session that ends by %s', async (_, reason, origin, isCutOff) => {
  const app = await transcriptApp();
  const { tracker, machines } = app.parts;
  await report(app, 'UserPromptSubmit', { prompt: 'Work' });
  const seen = {
    cli: 'claude',
    machineId: machines.localId,
    sessionId: 's',
    delivery: 'live',
    trusted: true,
    source: 'hook',
  };
  await tracker.submit({ ...seen, at: Date.now(), facts: [], attributes: origin });
  if (reason) await report(app, 'SessionEnd', { reason });
  await expect.poll(() => app.session('s')).toMatchObject({ state: 'ended', cut_off: isCutOff });

  await report(app, 'SessionStart', { session_id: 'new' });
  expect((await app.session('new')).agent_id).toBe(isCutOff ? 2 : 1);
  if (!isCutOff) return;
  const { failed } = await (await app.act('/api/restore')).json();
  expect(failed).toMatchObject([{ agent_id: 1, message: expect.stringContaining('transcript is not there') }]);
  expect(await app.page('/')).toMatch(/1 session was cut off.*It could not be resumed.*transcript is not there/);
  await app.act('/api/sessions/s/dismiss');
  expect(await app.session('s')).toMatchObject({ cut_off: false, needs_you: null });
});

test('an imported session is resumed once, in its folder and in a mode that asks, and gets a card', async () => {
  const { user, ran } = userWith();
  const lines = transcriptLines(() => Date.now() - 86_400_000, user.home);
  appendTranscript(join(user.paths.projects, user.home.replace(/\W/g, '-'), 'old.jsonl'), [
    lines.prompt('Hello'),
    lines.reply('Hi'),
  ]);
  const app = await transcriptApp({ user });
  await app.runImport();
  const replies = await Promise.all([1, 2].map(() => app.act('/api/sessions/old/resume', { prompt: 'Go on' })));
  expect(replies.map(({ status }) => status).sort()).toEqual([200, 409]);
  expect(await ran()).toEqual([
    user.home,
    'from-the-profile',
    '--resume',
    'old',
    '--permission-mode',
    'default',
    '--',
    'Go on',
  ]);
  expect(await app.agents()).toMatchObject([{ session_id: 'old', launch: { status: 'starting' } }]);
});

test.each([
  ['an untracked file', (tree) => tree.write({ 'new.txt': '' }), /not committed/],
  ['an edit', (tree) => tree.write({ 'a.txt': 'b' }), /not committed/],
  ['a commit', (tree) => tree.commit(), /no other branch/],
  ['a commit on no branch', (tree) => [tree.git('checkout', '-q', '--detach'), tree.commit()], /no other branch/],
  [
    'a commit that it has left',
    (tree) => [tree.commit(), tree.git('checkout', '-q', '--detach', 'main')],
    /no other branch/,
  ],
])('a worktree with %s stays', async (_, change, why) => {
  const user = newUser();
  const repo = repository(user, { 'a.txt': 'a' });
  const tree = repo.worktree('tax');
  change(tree);
  await expect(removeWorktree({ path: tree.path, branch: 'tax', from: repo.path }, user.env)).rejects.toThrow(why);
  expect(existsSync(tree.path)).toBe(true);
});

test.each([true, false])('through a hub, with relay.allow_control %s', async (allowed) => {
  const { user, ran } = userWith();
  user.env.HEADSPACE_RELAY_ALLOW_CONTROL = String(allowed);
  const { hub, relay, tunnel } = await pair({ relay: { user } });
  await report(hub, 'SessionStart');
  const started = await start(hub, { cwd: '~', machine: 'box', prompt: 'Go on' });
  await hub.act('/api/away', { away: true });
  if (!allowed) {
    expect(started.message).toMatch(/relay\.allow_control/);
    await report(relay, 'SessionStart', { session_id: 'r' });
    await until(async () => (await hub.agents()).length === 2, 'the card');
    for (const action of ['end', 'resume', 'command'])
      expect(
        (await (await hub.act(`/api/sessions/r/${action}`, action === 'command' ? { command: 'compact' } : {})).json())
          .message,
      ).toMatch(/allow_control/);
    return expect(await relay.get('/api/away')).toEqual({ away: false });
  }
  expect((await ran()).at(-1)).toBe('Go on');
  expect(started.agent_id).toBe(2);
  expect(await hub.session(started.session_id)).toMatchObject({ agent_id: 2, machine: 'box' });
  await expect.poll(() => relay.get('/api/away')).toEqual({ away: true });
  tunnel.cut();
  await expect.poll(() => relay.get('/api/away')).toEqual({ away: false });
});
