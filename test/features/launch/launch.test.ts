import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { addWorktree, removeWorktree } from '../../../src/features/launch/worktrees.ts';
import { processes } from '../../../src/lib/processes.ts';
import { FakeClock } from '../../support/clock.ts';
import { repository } from '../../support/git.ts';
import { addProgram, pathWith } from '../../support/hooks.ts';
import { transcriptLines } from '../../support/lines.ts';
import { report as reportOf } from '../../support/requests.ts';
import { appendTranscript, standIn } from '../../support/stand-in.ts';
import { transcriptApp } from '../../support/transcripts.ts';
import { newUser } from '../../support/user.ts';
import { until } from '../../support/wait.ts';
import { pair } from '../relay/support.ts';
import { GONE, ranOnce, start, userWith } from './support.ts';

// A resume looks for rivals among all processes, so no other test file may resume a session with this id.
const report = (app, name, fields = {}, origin = undefined) =>
  reportOf(app, name, { session_id: 'cart', ...fields }, origin);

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
    .toMatchObject([
      { state: 'ended', needs_you: null, launch: { detail: 'Its terminal was closed before it had started.' } },
    ]);
});

test("a new tmux server's pane with the same id is not taken for a task's", async () => {
  const { user, tmux, ran } = userWith();
  const app = await transcriptApp({ user });
  await start(app, { cwd: '~', prompt: 'Work' });
  await ran();
  await until(async () => (await app.agents())[0].launch.attach, 'its pane');
  await app.stop();
  const server = Number(tmux('display', '-p', '#{pid}'));
  tmux('kill-server');
  await until(() => !processes.isRunning(server), 'tmux to end');
  tmux('new-session', '-d', 'cat');
  const next = await transcriptApp({ user });
  await expect.poll(next.agents).toMatchObject([{ launch: { status: 'failed' } }]);
  expect(tmux('list-panes', '-a', '-F', '#{pane_id}')).toBe('%0');
});

const FLAGS = [
  ['--allowedTools', 'Bash'],
  ['--disallowedTools', 'Write'],
  ['--max-turns', '3'],
];
const recordOf = (process) => ({ process, program: 'claude', flags: FLAGS, folders: [], env: {} });
const KEPT = ['--allowedTools', 'Bash', '--disallowedTools', 'Write', '--permission-mode'];
const EXIT_IN_PLAN = [{ type: 'permission-mode', permissionMode: 'plan' }, { type: 'cost-state' }];

test.each([
  [
    'with the flags and mode of its last run',
    GONE.process,
    [],
    [...KEPT, 'acceptEdits'],
    /^In a terminal it runs without --max-turns/,
  ],
  ['in the mode in which it exited', GONE.process, EXIT_IN_PLAN, [...KEPT, 'plan'], /--max-turns/],
  [
    'with only what an earlier run forbade',
    { pid: 4_000_001, start: '1' },
    [],
    [...KEPT.slice(2), 'default'],
    /did not see its last start/,
  ],
])('a session is resumed %s', async (_, process, last, flags, caveat) => {
  const { user, ran } = userWith();
  const app = await transcriptApp({ user });
  await ranOnce(app, 'cart', GONE, { notes: { launch: recordOf(process) }, last });
  await app.act('/api/sessions/cart/resume');
  expect((await ran()).slice(4)).toEqual(flags);
  await report(app, 'SessionStart', { source: 'resume' }, { process: (await standIn(user)).process });
  await expect
    .poll(async () => (await app.session('cart')).launch)
    .toMatchObject({ status: 'started', detail: expect.stringMatching(caveat) });
});

test('after /clear a process that has gone keeps its flags and its worktree', async () => {
  const { user, ran } = userWith();
  const app = await transcriptApp({ user });
  const repo = repository(user, {});
  const worktree = { path: repo.worktree('tax').path, branch: 'tax', from: repo.path };
  await ranOnce(app, 'first', GONE, { notes: { launch: recordOf(GONE.process), worktree }, reason: 'clear' });
  await ranOnce(app, 'cart', GONE, { ago: 0 });
  expect((await app.act('/api/sessions/cart/remove-worktree')).status).toBe(200);
  await app.act('/api/sessions/cart/resume');
  expect((await ran()).slice(4)).toEqual([...KEPT, 'acceptEdits']);
});

test("one session's Claude folder does not become the tmux server's", async () => {
  const { user, tmux, ran } = userWith();
  const app = await transcriptApp({ user });
  await ranOnce(app, 'cart', GONE, { claudeFolder: 'work-account' });
  await app.act('/api/sessions/cart/resume');
  await ran();
  expect(tmux('show-environment')).toContain('work-account');
  expect(tmux('show-environment', '-g')).not.toContain('work-account');
});

test('a report with no token neither chooses where a resume runs, nor makes a running session fit for one', async () => {
  const { user } = userWith();
  const app = await transcriptApp({ user });
  const transcript_path = join(user.root, 'theirs/projects', user.root.replace(/\W/g, '-'), 'theirs.jsonl');
  appendTranscript(transcript_path, [{}]);
  for (const hook_event_name of ['UserPromptSubmit', 'SessionEnd'])
    await app.post('/hooks', { hook_event_name, session_id: 'theirs', cwd: user.root, transcript_path, prompt: 'Hi' });
  const refusal = async (id) => (await (await app.act(`/api/sessions/${id}/resume`)).json()).message;
  expect(await refusal('theirs')).toMatch(/transcript is not there/);

  const own = { pid: process.pid, start: (await processes.read([process.pid])).get(process.pid).start };
  await ranOnce(app, 'cart', { ...GONE, process: own }, { reason: 'logout' });
  expect(await refusal('cart')).toMatch(/still runs/);

  await ranOnce(app, 'by-hand', GONE);
  const byHand = spawn('sh', ['-c', 'read line', 'claude', '--resume', 'by-hand']);
  onTestFinished(() => byHand.stdin.end());
  expect(await refusal('by-hand')).toMatch(/being resumed in a terminal/);
});

test('a failed resume is forgotten once the user has resumed it by hand, and all that were cut off can be dismissed', async () => {
  const app = await transcriptApp({ user: userWith('exit 1').user });
  await ranOnce(app, 'cart', GONE);
  await ranOnce(app, 'other', { ...GONE, process: { pid: 4_000_001, start: '1' } });
  await app.act('/api/sessions/cart/resume', { prompt: 'Never sent' });
  await expect.poll(() => app.session('cart')).toMatchObject({ launch: { status: 'failed' } });
  await app.act('/restore/dismiss');
  expect((await app.agents()).map(({ cut_off }) => cut_off)).toEqual([false, false]);
  await report(app, 'SessionStart', { source: 'resume' });
  await expect.poll(() => app.session('cart')).toMatchObject({ launch: null, prompt: 'Hello' });
});

test.each([
  [{ cwd: '~/none' }, /^The folder .*\/none does not exist\.$/],
  [{ cwd: '~', worktree: 'tax' }, /is not in a git repository/],
  [{ cwd: '~/shop', worktree: 'main' }, /^The worktree name "main" is taken: there is a branch/],
  [{ cwd: '~/shop', worktree: 'there' }, /^The worktree name "there" is taken: .* exists/],
  [{ cwd: '~/shop', worktree: 'tax' }, /^Claude Code exited at once: Bad flag$/],
  [{ cwd: '~/shop', worktree: 'hooked' }, /^git worktree failed: git-lfs was not found\.$/],
])('%j fails on its card, which keeps the prompt', async (task, reason) => {
  const { user } = userWith('echo Bad flag >&2; sleep 0.1; exit 1');
  const repo = repository(user, {});
  mkdirSync(`${repo.path}-there`);
  const hook = '#!/bin/sh\ntouch made; echo git-lfs was not found >&2; exit 2';
  if (task.worktree === 'hooked') writeFileSync(join(repo.path, '.git/hooks/post-checkout'), hook, { mode: 0o755 });
  const app = await transcriptApp({ user });
  const { session_id } = await start(app, { ...task, prompt: 'Add the tax' });
  await expect.poll(app.agents).toMatchObject([
    {
      state: 'ended',
      needs_you: 'error',
      cut_off: false,
      ...(task.cwd === '~/shop' && { project: 'shop' }),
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

test('of two worktrees with one name at once, the one that fails leaves the other alone', async () => {
  const user = newUser();
  const repo = repository(user, {});
  const worktree = { path: `${repo.path}-tax`, branch: 'tax', from: repo.path };
  const results = await Promise.allSettled([addWorktree(worktree, user.env), addWorktree(worktree, user.env)]);
  expect(results.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
  expect(repo.git('-C', worktree.path, 'branch', '--show-current')).toBe('tax');
});

test("a worktree that fails leaves alone one of the user's that was moved from its place", async () => {
  const user = newUser();
  const repo = repository(user, {});
  const path = `${repo.path}-tax`;
  repo.git('worktree', 'add', '-q', '-b', 'mine', path);
  renameSync(path, `${path}-moved`);
  await expect(addWorktree({ path, branch: 'tax', from: repo.path }, user.env)).rejects.toThrow(/registered/);
  expect(repo.git('-C', `${path}-moved`, 'branch', '--format=%(refname:short)')).toBe('main\nmine');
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
    '/api/sessions/cart/resume',
    '/api/sessions/cart/end',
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
    sessionId: 'cart',
    delivery: 'live',
    trusted: true,
    source: 'hook',
  };
  await tracker.submit({ ...seen, at: Date.now(), facts: [], attributes: origin });
  if (reason) await report(app, 'SessionEnd', { reason });
  await expect.poll(() => app.session('cart')).toMatchObject({ state: 'ended', cut_off: isCutOff });

  await report(app, 'SessionStart', { session_id: 'new' });
  expect((await app.session('new')).agent_id).toBe(isCutOff ? 2 : 1);
  if (!isCutOff) return;
  const { failed } = await (await app.act('/api/restore')).json();
  expect(failed).toMatchObject([{ agent_id: 1, message: expect.stringContaining('transcript is not there') }]);
  expect(await app.page('/')).toMatch(/1 session was cut off.*It could not be resumed.*transcript is not there/);
  await app.act('/api/sessions/cart/dismiss');
  expect(await app.session('cart')).toMatchObject({ cut_off: false, needs_you: null });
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

test('a tmux that does not answer for a while fails no start', async () => {
  const { user, ran } = userWith();
  const [silent, asked] = [join(user.home, 'silent'), join(user.home, 'asked')];
  addProgram(user, 'tmux', `[ ! -e '${silent}' ] || { printf . >> '${asked}'; exit 1; }; exec tmux "$@"`);
  const app = await transcriptApp({ user });
  const { session_id } = await start(app, { cwd: '~', prompt: 'Work' });
  await ran();
  await until(async () => (await app.session(session_id)).launch.attach, 'its terminal');
  writeFileSync(silent, '');
  await until(() => existsSync(asked) && readFileSync(asked).length > 2, 'three questions');
  rmSync(silent);
  await report(app, 'UserPromptSubmit', { session_id, prompt: 'Work' });
  await expect
    .poll(() => app.session(session_id))
    .toMatchObject({ state: 'processing', launch: { status: 'started' } });
});

test('a task is resumed with the flags that it was given, though its process does not show them', async () => {
  const { user, tmux, ran } = userWith();
  const app = await transcriptApp({ user });
  const { session_id } = await start(app, { cwd: '~', prompt: 'Hello', model: 'opus' });
  await ran();
  rmSync(join(user.home, 'ran'));
  const pid = Number(tmux('list-panes', '-a', '-F', '#{pane_pid}'));
  const origin = { ...GONE, process: { pid, start: (await processes.read([pid])).get(pid).start } };
  await ranOnce(app, session_id, origin, {
    ago: 0,
    async whileLive() {
      await until(async () => (await app.session(session_id)).launch.status === 'started', 'the start');
      process.kill(pid);
      await until(() => tmux('list-panes', '-a') === '', 'its end');
    },
  });
  await app.act(`/api/sessions/${session_id}/resume`);
  expect((await ran()).slice(4)).toEqual(['--model', 'opus', '--permission-mode', 'acceptEdits']);
});

test('a card that was cut off on a relay can be dismissed while that is offline', async () => {
  const { hub, relay, tunnel } = await pair();
  await ranOnce(relay, 'cart', GONE);
  await expect.poll(hub.agents).toMatchObject([{ cut_off: true }]);
  tunnel.cut();
  await until(() => hub.parts.machines.all().some(({ online }) => !online), 'the relay to be offline');
  await hub.act('/restore/dismiss');
  expect(await hub.agents()).toMatchObject([{ state: 'ended', cut_off: false }]);
});

test('a session that is resumed after a crash in mid-turn says so, and a task begins with its prompt', async () => {
  const { user, ran } = userWith();
  const app = await transcriptApp({ user });
  await ranOnce(app, 'cart', GONE, { notes: { launch: recordOf(GONE.process) } });
  await app.act('/api/sessions/cart/resume');
  await ran();
  await report(app, 'SessionStart', { source: 'resume' }, { process: (await standIn(user)).process });
  await expect.poll(() => app.page('/')).toContain('Its last turn was cut off');

  const { session_id } = await start(app, { cwd: '~', prompt: 'Work' });
  await report(app, 'UserPromptSubmit', { session_id, prompt: 'Work' });
  expect(await app.turns(session_id)).toMatchObject([{ prompt: 'Work' }]);
});

test("an ended task's card keeps its worktree on offer, and its figures follow", async () => {
  const { user } = userWith();
  const app = await transcriptApp({ user });
  const repo = repository(user, {});
  const tree = repo.worktree('tax');
  tree.write({ 'new.txt': 'new\n' });
  await report(app, 'UserPromptSubmit', { cwd: tree.path, prompt: 'Work' });
  const { tracker } = app.parts;
  await tracker.applyFacts(tracker.card(1), {
    kind: 'noted',
    notes: { worktree: { path: tree.path, branch: 'tax', from: repo.path } },
  });
  await report(app, 'SessionEnd', { cwd: tree.path, reason: 'logout' });
  await expect.poll(() => app.session('cart')).toMatchObject({ changes: { uncommitted: true } });

  expect(await start(app, { cwd: repo.path, worktree: 'tax', prompt: 'Again' })).toMatchObject({ agent_id: 2 });
  await expect.poll(app.agents).toMatchObject([{ state: 'ended' }, { state: 'ended' }]);
  rmSync(join(tree.path, 'new.txt'));
  expect((await app.act('/api/sessions/cart/remove-worktree')).status).toBe(200);
  await expect.poll(() => app.session('cart')).toMatchObject({ changes: null });
});

test("a task whose worktree name is taken has no part in the other session's changes", async () => {
  const { user } = userWith();
  const app = await transcriptApp({ user });
  const repo = repository(user, {});
  const tree = repo.worktree('tax');
  tree.write({ 'new.txt': 'new\n' });
  await report(app, 'UserPromptSubmit', { cwd: tree.path, prompt: 'Work' });
  const { session_id } = await start(app, { cwd: repo.path, worktree: 'tax', prompt: 'Again' });
  await expect.poll(() => app.session(session_id)).toMatchObject({ launch: { status: 'failed' } });

  const { reviewer, tracker } = app.parts;
  await expect(reviewer.changes(tracker.card(2), false)).rejects.toThrow(/never started/);
  expect(await reviewer.changes(tracker.card(1), false)).toMatchObject({ shared_with: [] });
  await expect.poll(() => app.session(session_id)).toMatchObject({ changes: null });
  expect(await app.session('cart')).toMatchObject({ changes: { uncommitted: true } });
});

test('a copy that the CLI starts in place of a resumed job is stopped', async () => {
  const note =
    'note: session 6c24673c is already running, so this started a copy. `claude attach 6c24673c` opens the original.';
  const { user, ran } = userWith(`echo '${note}' >&2; echo '  claude attach f964ea57    open in this terminal'`);
  const app = await transcriptApp({ user, env: { PATH: pathWith(user, ['ps', 'claude']) } });
  const id = '6c24673c-0000-4000-8000-000000000000';
  await ranOnce(app, id, GONE);

  expect((await (await app.act(`/api/sessions/${id}/resume`)).json()).message).toMatch(/copy, which has been stopped/);
  expect((await ran()).slice(2)).toEqual(['stop', 'f964ea57']);
});

test('a copy that cannot be stopped is named, and a job whose file lacks its first id is resumed by the present one', async () => {
  const { user, ran } = userWith(`[ "$1" != stop ] || exit 1; cp ~/ran ~/resumed; echo '  claude attach f964ea57'`);
  const app = await transcriptApp({ user, env: { PATH: pathWith(user, ['ps', 'claude']) } });
  await ranOnce(app, 'cart', GONE);
  const job = join(user.paths.claude, 'jobs', '6c24673c');
  mkdirSync(job, { recursive: true });
  writeFileSync(join(job, 'state.json'), '{"resumeSessionId":"cart"}');

  const { message } = await (await app.act('/api/sessions/cart/resume')).json();
  expect(message).toMatch(/still runs.*claude attach f964ea57/);
  expect((await ran()).slice(2)).toEqual(['stop', 'f964ea57']);
  expect(readFileSync(join(user.home, 'resumed'), 'utf8')).toContain('--bg\0--resume\0cart\0');
});

test('an id that a process goes by for a moment, before it resumes a session, leaves no card', async () => {
  const first = await transcriptApp();
  await ranOnce(first, 'cart', GONE);
  const cli = await standIn(first.user);
  const startedAt = Date.now();
  for (const sessionId of ['spare', 'cart']) {
    cli.register({ sessionId, cwd: first.user.home, status: 'idle', startedAt, statusUpdatedAt: Date.now() });
    await first.parts.poller.reconcile();
    await expect.poll(() => first.session(sessionId)).toMatchObject({ state: 'idle' });
  }
  expect(await first.session('spare')).toMatchObject({ agent_id: 2, end_reason: 'replaced' });
  expect(await first.agents()).toMatchObject([{ session_id: 'cart', agent_id: 1 }]);
  await first.stop();
  expect(await (await transcriptApp({ user: first.user })).agents()).toHaveLength(1);
});

test('a compaction leaves no last turn, but no unfinished one either', async () => {
  const clock = new FakeClock();
  const app = await transcriptApp({ clock });
  for (const name of ['UserPromptSubmit', 'Stop', 'PreCompact', 'PostCompact']) {
    await report(app, name, { prompt: 'Go on', trigger: 'manual', prompt_id: /Compact/.test(name) ? '2' : '1' });
    await clock.advance(5000);
  }
  expect(await app.session('cart')).toMatchObject({
    state: 'idle',
    prompt: 'Go on',
    last_turn: null,
    unfinished: false,
  });
});
