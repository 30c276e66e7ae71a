import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa, execaSync } from 'execa';
import { expect, onTestFinished, test, vi } from 'vitest';
import { shippedFile } from '../../../src/config/paths.ts';
import { processes } from '../../../src/lib/processes.ts';
import { Tmux } from '../../../src/lib/tmux.ts';
import { hubShows, relayingTo, testHub } from '../../features/relay/support.ts';
import { testApp } from '../../support/app.ts';
import { FakeClock } from '../../support/clock.ts';
import { connect } from '../../support/socket.ts';
import { until } from '../../support/wait.ts';

const a = { session_id: 'a', cwd: '/work/shop' };
const base = { type: 'claude_code', id: 'a', ...a, project: 'shop', updated_at: expect.stringMatching(/^\d{4}-.*Z$/) };
const bash = { tool_name: 'Bash', tool_input: { command: 'ls' } };
const asking = (question: string) => ({
  tool_name: 'AskUserQuestion',
  tool_input: { questions: [{ question, options: [{ label: 'Yes', description: 'Do' }, { label: 'No' }] }] },
});

test('a session is added, updated on each change of status or reason and on nothing else, and removed', async () => {
  const app = await testApp();
  const feed = await connect(`${app.url}/ws/sessions`);
  await app.hook('SessionStart', a);
  await app.hook('UserPromptSubmit', a);
  await app.hook('PreToolUse', { ...a, ...bash, tool_use_id: 't' });
  await app.hook('PermissionRequest', { ...a, ...bash });
  await app.hook('Notification', { ...a, notification_type: 'permission_prompt' });
  await app.hook('PostToolUse', { ...a, ...bash, tool_use_id: 't' });
  await app.hook('PermissionRequest', { ...a, ...asking('May I have permission?') });
  await app.hook('Stop', a);
  await app.hook('SessionEnd', a);
  await feed.next(({ type }) => type === 'session.removed');

  const waiting = (waiting_reason, attention_level) => ({
    ...base,
    status: 'waiting_input',
    waiting_reason,
    attention_level,
  });
  const running = { ...base, status: 'running', attention_level: 0 };
  const question = { question_text: 'May I have permission?', question_options: ['Yes', 'No'], question_selected: 0 };
  const updates = [
    running,
    waiting('permission_prompt', 2),
    running,
    { ...waiting('askUserQuestion', 1), ...question },
    waiting('stop', 1),
    { ...base, status: 'stopped', attention_level: 0 },
  ];
  expect(feed.messages).toEqual([
    { type: 'sessions.list', sessions: [] },
    { type: 'session.added', session: waiting('stop', 1) },
    ...updates.map((session) => ({ type: 'session.updated', session })),
    { type: 'session.removed', session_id: 'a' },
  ]);
});

test('the list has the live sessions, with the option that a payload reported, and a resumed one is added again', async () => {
  const app = await testApp();
  const question = { text: 'Ship it?', options: [{ label: 'Yes' }, { label: 'No' }], selected_index: 1 };
  await app.hook('Notification', { ...a, tool_name: 'AskUserQuestion', question });
  await app.hook('SessionEnd', { session_id: 'b' });
  const feed = await connect(`${app.url}/ws/sessions`);
  expect((await feed.next()).sessions).toMatchObject([{ id: 'a', question_text: 'Ship it?', question_selected: 1 }]);

  await app.hook('SessionStart', { session_id: 'b', source: 'resume' });
  expect(await feed.next()).toMatchObject({ type: 'session.added', session: { id: 'b' } });
});

test("another machine's session has an id of its own, and is updated when that machine goes offline", async () => {
  const hub = await testHub();
  const relay = await testApp({ env: relayingTo(hub) });
  await hub.hook('UserPromptSubmit', a);
  await relay.hook('UserPromptSubmit', { ...a, session_id: 'b' });
  await hubShows(hub, 'b', { stale: false });
  await hub.hook('UserPromptSubmit', { ...a, session_id: 'b' });
  const feed = await connect(`${hub.url}/ws/sessions`);
  const { sessions } = await feed.next();
  expect(new Set(sessions.map(({ id }) => id)).size).toBe(3);

  await relay.stop();
  expect(await feed.next()).toMatchObject({
    type: 'session.updated',
    session: { session_id: 'b', machine: 'box', stale: true },
  });
});

/** A session whose process is a `cat` in a tmux server of the test's own, so that the test decides what its pane shows. */
async function sessionInPane() {
  const clock = new FakeClock();
  const app = await testApp({ clock });
  const tmuxSocket = join(app.user.root, 'tmux.sock');
  const tmux = (...args) =>
    execaSync('tmux', ['-S', tmuxSocket, ...args], { env: app.user.env, extendEnv: false }).stdout;
  const [tmuxPane, pid] = tmux(
    'new-session',
    '-d',
    '-s',
    'dev',
    '-P',
    '-F',
    '#{pane_id} #{pane_pid}',
    'cat',
    '-',
  ).split(' ');
  onTestFinished(() => void tmux('kill-server'));
  const { start } = (await processes.read([Number(pid)])).get(Number(pid));
  const origin = { process: { pid: Number(pid), start }, terminal: { tmuxSocket, tmuxPane, terminalId: null } };
  const { receive, machines } = app.parts;
  const fire = async (name, payload = {}) => {
    await clock.advance(1);
    await receive({ name, payload: { ...a, ...payload }, machineId: machines.localId, trusted: true, origin });
  };
  async function draw(text) {
    tmux('send-keys', '-t', tmuxPane, text, 'Enter');
    await until(() => tmux('capture-pane', '-p', '-t', tmuxPane).split(text).length === 3, text);
  }
  await fire('UserPromptSubmit');
  await hubShows(app, 'a', { tmux_pane: 'dev:0.0' });
  const feed = await connect(`${app.url}/ws/sessions`);
  return { app, clock, fire, draw, feed, list: await feed.next() };
}

test('a move into waiting comes with what the pane shows a moment later, or showed at once if the wait is over by then', async () => {
  const { app, clock, fire, draw, feed, list } = await sessionInPane();
  expect(list.sessions[0].tmux).toEqual({ session: 'dev', window: '0', pane: '0', is_attached: false });

  await fire('PermissionRequest', bash);
  const late = await connect(`${app.url}/ws/sessions`);
  await draw('Do you want to proceed?');
  await clock.advance(400);
  const update = {
    type: 'session.updated',
    session: { attention_level: 2, pane_capture: expect.stringContaining('proceed?') },
  };
  expect(await feed.next()).toMatchObject(update);
  expect([await late.next(), await late.next()]).toMatchObject([{ sessions: [{ status: 'running' }] }, update]);

  await draw('All done');
  const captured = vi.spyOn(Tmux.prototype, 'text');
  onTestFinished(() => captured.mockRestore());
  await fire('Stop');
  await expect.poll(() => captured).toHaveResolved();
  await fire('UserPromptSubmit');
  expect([(await feed.next()).session, (await feed.next()).session]).toMatchObject([
    { waiting_reason: 'stop', pane_capture: expect.stringContaining('All done') },
    { status: 'running' },
  ]);
});

test('progress comes every 20 s for a running pane that has changed', async () => {
  const { app, clock, draw, feed } = await sessionInPane();
  await draw('step one');
  await clock.advance(20_000);
  expect(await feed.next()).toMatchObject({
    type: 'session.progress',
    session: { status: 'running', pane_capture: expect.stringContaining('step one') },
  });

  await clock.advance(20_000);
  // The feed's capture of the unchanged pane began before these, and takes as long as one.
  for (let n = 0; n < 2; n++) await app.parts.control.capture(app.parts.tracker.cards()[0]);
  await draw('step two');
  await clock.advance(20_000);
  expect((await feed.next()).session.pane_capture).toContain('step two');
});

test("the manual's ten-line client prints what happens", async () => {
  const [, source] = /```js\n(.*?)\n```/s.exec(readFileSync(shippedFile('docs/websockets.md'), 'utf8'));
  expect(source.split('\n')).toHaveLength(10);
  const app = await testApp();
  await app.hook('UserPromptSubmit', a);
  const options = { input: source, cwd: shippedFile('.'), env: app.user.env, extendEnv: false, reject: false };
  const client = execa(process.execPath, ['--input-type=module', '-', app.url.replace('http', 'ws')], options);
  onTestFinished(() => void client.kill());

  const printed = [];
  for await (const line of client) {
    printed.push(line.trim());
    if (printed.length === 1) await app.hook('PermissionRequest', { ...a, ...asking('Ship it?') });
    if (printed.length === 2) await app.hook('SessionEnd', a);
    if (printed.length === 4) await app.stop();
  }
  expect(printed).toEqual(['shop running', 'shop waiting_input askUserQuestion Ship it?', 'shop stopped', 'a is gone']);
  expect(await client).toMatchObject({ exitCode: 0 });
});
