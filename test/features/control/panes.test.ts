// A real tmux server, with plain programs in the place of Claude Code. test/e2e has the real one.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { procReader, psReader } from '../../../src/lib/processes.ts';
import { testApp } from '../../support/app.ts';
import { FakeClock } from '../../support/clock.ts';
import { report } from '../../support/requests.ts';
import { newUser } from '../../support/user.ts';
import { until } from '../../support/wait.ts';

const ITERM_ID = '6B2E0D1C-5A34-4F0B-9C11-0123456789AB';
const RULE = '─'.repeat(30);
const IDLE_BOX = `printf '${RULE}\\n❯ \\n${RULE}\\n'; exec cat`;

async function setUp(options = {}) {
  const user = newUser();
  const bin = join(user.root, 'bin');
  mkdirSync(bin);
  user.env.PATH = `${bin}:${user.env.PATH}`;
  const socket = join(user.root, 'tmux.sock');
  const tmux = (...args) => execaSync('tmux', ['-S', socket, ...args], { env: user.env, extendEnv: false }).stdout;
  tmux('new-session', '-d', '-s', 'my work', '-x', '100', '-y', '20', 'cat');
  onTestFinished(() => tmux('kill-server'));
  const app = await testApp({ user, ...options });
  return {
    app,
    user,
    tmux,
    socket,
    install: (name, script) => writeFileSync(join(bin, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 }),
    newPane(script, ...flags) {
      const format = ['-P', '-F', '#{pane_id} #{pane_pid}'];
      const [pane, pid] = tmux('new-window', '-d', ...format, ...flags, '/bin/sh', '-c', script).split(' ');
      const see = (pattern) => until(() => pattern.exec(tmux('capture-pane', '-p', '-t', pane)), String(pattern));
      return { pane, pid: Number(pid), see };
    },
    start({ pane = null, pid, terminalId = null, tmuxSocket = pane && socket, entrypoint = 'cli' }, fields = {}) {
      const terminal = { tmuxSocket, tmuxPane: pane, terminalId };
      return report(app, 'SessionStart', fields, { process: { pid, start: null }, terminal, entrypoint });
    },
    async act(action, body = {}, id = 's') {
      const reply = await app.act(`/api/sessions/${id}/${action}`, body);
      return { code: reply.status, ...(await reply.json()) };
    },
  };
}

const refusal = (cause) => ({ code: 409, status: 'error', message: expect.stringMatching(cause) });

test('a pane is shown as session:window.pane, and can be peeked at and captured', async () => {
  const { app, newPane, start, act } = await setUp();
  const secret = `ghp_${'a'.repeat(36)}`;
  const pane = newPane(`echo héllo ${secret}; exec cat`);
  await pane.see(/héllo/);
  const { session } = await start(pane);

  await expect.poll(() => app.session('s')).toMatchObject({ tmux_pane: 'my work:1.0' });
  expect(Object.keys((await app.session('s')).unavailable)).toEqual(['interrupt']);
  expect(await act('peek')).toEqual({ code: 200, status: 'ok', text: `héllo ${secret}` });
  expect(await app.parts.control.capture(session)).toBe('héllo [masked]');
});

test("with no hook to name the tmux server, it is found in the process's environment", async () => {
  const { newPane, start, act } = await setUp();
  const pane = newPane('echo here; read line');
  await pane.see(/here/);
  await start({ ...pane, tmuxSocket: null });

  expect(await act('peek')).toMatchObject({ text: 'here' });
});

test('a pane or a pid that only a payload named is never acted on', async () => {
  const { app, socket, newPane, act } = await setUp();
  const { pane, pid } = newPane('exec cat');
  const named = { tmux_pane: pane, tmux: `${socket},1,0`, pid, process: { pid }, terminal: { tmuxPane: pane } };
  await app.trustedHook('UserPromptSubmit', { session_id: 's', prompt: 'Go', ...named });
  expect(await app.session('s')).toMatchObject({ pid: null });

  const { unavailable } = await app.session('s');
  for (const action of ['prompt', 'interrupt', 'reload', 'peek', 'focus']) {
    expect(await act(action, action === 'prompt' ? { text: 'Hi' } : {})).toEqual(refusal(/tmux/));
    expect(unavailable[action]).toMatch(/tmux/);
  }
});

test('a session is refused a pane that is another program’s, or gone', async () => {
  const { app, newPane, start, act } = await setUp();
  const [mine, other] = [newPane('exec cat'), newPane('exec cat')];
  await start({ pane: other.pane, pid: mine.pid });
  await start({ pane: '%99', pid: other.pid }, { session_id: 'gone' });

  expect(await act('prompt', { text: 'Hi' })).toEqual(refusal(/not the program in the foreground/));
  expect(await act('peek', {}, 'gone')).toEqual(refusal(/has closed/));
  await expect.poll(async () => (await app.session('s')).unavailable.prompt).toMatch(/foreground/);
});

test('a session that was put in the background of its shell does not own the pane', async () => {
  const { newPane, start, act } = await setUp();
  const pane = newPane(`exec bash -mc 'cat & echo pid $!; read line'`);
  await start({ ...pane, pid: Number((await pane.see(/pid (\d+)/))[1]) });

  expect(await act('prompt', { text: 'Hi' })).toEqual(refusal(/foreground/));
});

test('a session inside another does not own the pane, and one under -p takes no keys', async () => {
  const { newPane, start, act } = await setUp();
  const outer = newPane('sleep 100 & echo pid $!; wait');
  await start(outer, { session_id: 'outer' });
  await start({ ...outer, pid: Number((await outer.see(/pid (\d+)/))[1]) });
  await start({ ...newPane('exec cat'), entrypoint: 'sdk-cli' }, { session_id: 'print' });

  expect(await act('peek')).toEqual(refusal(/inside another/));
  expect(await act('peek', {}, 'outer')).toMatchObject({ code: 200 });
  expect(await act('prompt', { text: 'Hi' }, 'print')).toEqual(refusal(/takes no keys/));
});

test('a prompt waits, and says for what, while keys would go astray', async () => {
  const { app, tmux, newPane, start, act } = await setUp();
  const pane = newPane('echo Do you want to proceed?; exec cat');
  await pane.see(/proceed/);
  await start(pane);
  const waitsFor = (cause) =>
    expect
      .poll(async () => (await app.session('s')).queued_prompts)
      .toMatchObject([{ status: 'queued', detail: expect.stringMatching(cause) }]);

  const { prompt_id } = await act('prompt', { text: 'Carry on' });
  await waitsFor(/a dialog or a menu/);
  tmux('set-option', '-w', '-t', pane.pane, 'synchronize-panes', 'on');
  await waitsFor(/synchronize-panes/);
  tmux('copy-mode', '-t', pane.pane);
  await waitsFor(/copy mode/);

  expect(await act(`prompts/${prompt_id}/cancel`)).toMatchObject({ code: 200 });
  expect((await app.session('s')).queued_prompts).toEqual([]);
  expect(tmux('capture-pane', '-p', '-t', pane.pane)).not.toContain('Carry on');
});

test('Enter is not pressed unless the input box shows the prompt', async () => {
  const clock = new FakeClock();
  const { app, user, newPane, start, act } = await setUp({ clock });
  const submitted = join(user.root, 'submitted');
  const pane = newPane(`${IDLE_BOX} > ${submitted}`);
  await pane.see(/❯/);
  await start(pane);

  await act('prompt', { text: 'Carry on' });
  await pane.see(/Carry on/);
  const failed = async () => {
    await clock.advance(1000);
    return (await app.session('s')).queued_prompts.find(({ status }) => status === 'failed');
  };
  expect((await until(failed, 'the failure')).detail).toMatch(/Enter was not pressed/);
  expect(readFileSync(submitted, 'utf8')).toBe('');
});

test('the queue is bounded, outlasts a restart, and what an end leaves undelivered is marked and logged', async () => {
  const { app, user, newPane, start, act } = await setUp();
  await start(newPane('exec cat'));
  await start(newPane('exec cat'), { session_id: 'ending' });
  for (let n = 0; n < 20; n++) await act('prompt', { text: `Step ${n}` });
  expect(await act('prompt', { text: 'One more' })).toEqual(refusal(/20 prompts/));
  await act('prompt', { text: 'Too late' }, 'ending');

  await report(app, 'SessionEnd', { session_id: 'ending' });
  await expect
    .poll(async () => (await app.session('ending')).queued_prompts)
    .toMatchObject([{ status: 'failed', detail: 'The session ended first.' }]);
  await app.stop();
  const next = await testApp({ user });
  const statuses = async () => (await next.session('s')).queued_prompts.map(({ status }) => status);
  await expect.poll(statuses).toEqual(Array(20).fill('queued'));
  const logged = await next.events({ type: 'Action' });
  expect(logged.filter(({ data }) => data.action === 'prompt-failed')).toHaveLength(1);
});

test('a reload keeps an awkward directory and environment, and a failed start keeps the pane', async () => {
  const { app, user, tmux, install, newPane, start, act } = await setUp();
  const directory = join(user.root, `it's #{pane_id} "é" $HOME;`);
  const value = `a "b" 'c' $HOME \\ ~ #{pane_id} %if ;\n é`;
  const seen = join(user.root, 'seen');
  mkdirSync(directory);
  install(
    'claude',
    `printf '%s|%s|%s|%s' "$*" "$PWD" "$ODD" "$PATH" > ${seen}; until [ -e ${seen}.fail ]; do sleep 0.1; done; echo No conversation found; sleep 0.2; exit 1`,
  );
  const PATH = `${user.env.PATH}:/only/here`;
  const pane = newPane(`PATH=${PATH} exec sh -c 'echo up; read line'`, '-e', `ODD=${value}`);
  await pane.see(/up/);
  await start(pane, { cwd: directory });
  await report(app, 'UserPromptSubmit', { cwd: user.root, prompt: 'Go' });

  const replies = await Promise.all([act('reload'), act('reload')]);
  expect(replies).toContainEqual(refusal(/still reloading|foreground|ended/));
  expect(replies).toContainEqual({ code: 200, status: 'ok', confirmed: false });
  writeFileSync(`${seen}.fail`, '');
  await expect
    .poll(() => app.events({ type: 'Action' }))
    .toContainEqual(
      expect.objectContaining({ summary: expect.stringMatching(/^Reload failed.*No conversation found/) }),
    );
  expect(readFileSync(seen, 'utf8')).toBe(`--resume s|${directory}|${value}|${PATH}`);
  expect(tmux('list-panes', '-a', '-F', '#{pane_id}')).toContain(pane.pane);
});

/** A session that has had a prompt, and a `claude` that writes down how it was started. */
async function reloadable(fields) {
  const parts = await setUp();
  const { app, user, install, newPane, start, act } = parts;
  const seen = join(user.root, 'seen');
  install('claude', `echo "$PWD $*" > ${seen}.new; mv ${seen}.new ${seen}; exec cat`);
  const pane = newPane('echo up; read line');
  await pane.see(/up/);
  await start(pane, { cwd: user.home, ...fields });
  await report(app, 'UserPromptSubmit', { cwd: user.home, prompt: 'Go', ...fields });
  async function reload() {
    expect(await act('reload')).toMatchObject({ code: 200 });
    await until(() => existsSync(seen), 'the new start');
    return readFileSync(seen, 'utf8').trim();
  }
  return { ...parts, reload };
}

test('an event with no token cannot choose the directory, the pane or the process of a reload', async () => {
  const { app, user, newPane, reload } = await reloadable({});
  const other = newPane('echo untouched; exec cat');
  const forged = { session_id: 's', cwd: user.root, tmux_pane: other.pane, pid: other.pid };
  for (const headers of [{}, { 'x-headspace-time': String(Date.now() - 60_000) }])
    expect((await app.post('/hook/session-start', forged, headers)).status).toBe(200);

  expect(await reload()).toBe(`${user.home} --resume s`);
  await other.see(/untouched/);
});

test('a reload finds a transcript that has moved', async () => {
  const { user, reload } = await reloadable({ transcript_path: '/gone/s.jsonl' });
  mkdirSync(join(user.paths.projects, '-elsewhere'), { recursive: true });
  writeFileSync(join(user.paths.projects, '-elsewhere/s.jsonl'), '');

  expect(await reload()).toBe(`${user.home} --resume s`);
});

test('a reload resumes a session whose transcript is under another Claude folder', async () => {
  const transcript_path = join(newUser().root, 's.jsonl');
  writeFileSync(transcript_path, '');
  const { user, reload } = await reloadable({ transcript_path });

  expect(await reload()).toBe(`${user.home} --resume s`);
});

test.each([
  ['its transcript is missing', { transcript_path: '/gone/s.jsonl' }, /transcript is missing/],
  ['its directory is gone', { cwd: '/gone' }, /directory is gone: \/gone/],
])('a session is left running if %s', async (_, fields, cause) => {
  const { app, tmux, install, newPane, start, act } = await setUp();
  install('claude', 'exit 1');
  const pane = newPane('echo up; read line');
  await pane.see(/up/);
  await start(pane, fields);
  await report(app, 'UserPromptSubmit', { prompt: 'Go', ...fields });

  expect(await act('reload')).toEqual(refusal(cause));
  expect(tmux('display', '-p', '-t', pane.pane, '#{pane_pid}')).toBe(String(pane.pid));
});

test('a jump selects the pane, and brings over a client that shows another session', async () => {
  const { tmux, socket, newPane, start, act } = await setUp();
  const pane = newPane('exec cat');
  await start(pane);
  expect(await act('focus')).toMatchObject({ code: 200, detail: expect.stringMatching(/no terminal is attached/) });
  tmux('select-window', '-t', 'my work:0');
  tmux('new-session', '-d', '-s', 'elsewhere', 'cat');
  tmux('new-session', '-d', '-s', 'terminal', 'env', '-u', 'TMUX', 'tmux', '-S', socket, 'attach', '-t', 'elsewhere');
  const inView = () => tmux('list-clients', '-F', '#{session_name} #{pane_id}');
  await until(inView, 'a client');

  expect(await act('focus')).toEqual({ code: 200, status: 'ok' });
  expect(inView()).toBe(`my work ${pane.pane}`);
});

test("a jump to iTerm2 hands osascript the tab's id as an argument, and passes its error on", async () => {
  const { app, user, install, newPane, start, act } = await setUp();
  const seen = join(user.root, 'seen');
  install('osascript', `echo "$@" > ${seen}; /bin/cat > ${seen}.script`);
  await start({ pid: newPane('exec cat').pid, terminalId: `w0t1p0:${ITERM_ID}` });
  await start({ pid: newPane('exec cat').pid, terminalId: '" & quit & "' }, { session_id: 'odd' });

  await expect.poll(async () => (await app.session('s')).unavailable).not.toHaveProperty('focus');
  expect(await act('focus')).toMatchObject({ code: 200 });
  expect(readFileSync(seen, 'utf8')).toBe(`- ${ITERM_ID}\n`);
  expect(readFileSync(`${seen}.script`, 'utf8')).toContain('tell application id "com.googlecode.iterm2"');
  expect(await act('focus', {}, 'odd')).toEqual(refusal(/neither tmux nor iTerm2/));
  install('osascript', 'echo Not authorized >&2; exit 1');
  expect(await act('focus')).toEqual(refusal(/Not authorized/));
});

const TABLES = Object.entries(existsSync('/proc/self/stat') ? { ps: psReader, '/proc': procReader } : { ps: psReader });

test.each(TABLES)('%s tells the foreground job and the environment', async (_, table) => {
  const { newPane } = await setUp();
  // macOS hides the environment of its own programs, such as /bin/sh.
  const pane = newPane(
    `exec '${process.execPath}' -e 'console.log("up"); process.stdin.resume()'`,
    '-e',
    'GREETING=two words',
  );
  await pane.see(/up/);

  expect((await table.read()).get(pane.pid)).toMatchObject({ group: pane.pid, foreground: pane.pid, running: true });
  expect(await table.originOf(pane.pid)).toMatchObject({
    args: expect.arrayContaining([process.execPath]),
    env: { GREETING: 'two words', TMUX_PANE: pane.pane },
  });
});
