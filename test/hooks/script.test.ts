import * as fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { CATALOGUE } from '../../src/adapters/claude/hooks/catalogue.ts';
import { shippedFile } from '../../src/config/paths.ts';
import { processes } from '../../src/lib/processes.ts';
import { testApp } from '../support/app.ts';
import {
  addProgram,
  commandFor,
  fireHook,
  heldRequest,
  hooksIn,
  installed,
  pathWith,
  SILENT,
  settingsOf,
  waiting,
} from '../support/hooks.ts';
import { stranger } from '../support/stranger.ts';
import { newUser } from '../support/user.ts';
import { until } from '../support/wait.ts';

const REQUEST = { prompt_id: 'p', tool_name: 'Bash', tool_input: { command: 'ls' } };

const stored = (app, type: string) => until(async () => (await app.events({ type }))[0], `a stored ${type}`);

/** Gives a command more input than a pipe holds, and complains if it leaves any. */
const feed = ({ env }, command: string, shell = '/bin/sh') =>
  execa(shell, ['-c', `{ head -c 1000000 /dev/zero || echo unread >&2; } | { ${command}; }`], {
    env,
    extendEnv: false,
    stdin: 'ignore',
  });

describe('an event is delivered in silence', () => {
  test.each([140_000, 5_000_000])('with a payload of %i bytes', async (size) => {
    const app = await testApp({ user: await installed() });
    const lines = Array.from({ length: size / 1000 }, (_, index) => `${index} `.padEnd(1000, 'x'));
    expect(await fireHook(app.user, 'Stop', { lines })).toMatchObject(SILENT);
    expect((await stored(app, 'Stop')).data.lines).toEqual(lines);
  });

  test('with text that a shell, or the trailer, could be confused by', async () => {
    const app = await testApp({ user: await installed() });
    const prompt = '$(touch x) `id` %s \\c \'"\n\nheadspace-end\n é 🎉';
    const input = `\ufeff${JSON.stringify({ session_id: 'a', prompt }, null, 2)}\r\n\n`;
    expect(await fireHook(app.user, 'UserPromptSubmit', {}, { input })).toMatchObject(SILENT);
    expect((await stored(app, 'UserPromptSubmit')).data.prompt).toBe(prompt);
  });

  test.each([[[]], [['cat']]])('with only %j on PATH: no node, jq, timeout or curl', async (programs) => {
    const app = await testApp({ user: await installed() });
    expect(await fireHook(app.user, 'Stop', {}, { env: { PATH: pathWith(app.user, programs) } })).toMatchObject(SILENT);
    await stored(app, 'Stop');
  });

  test.each([[['stop']], [[]], [['Stop; id']]])('by the script as shipped, given the arguments %j', async (args) => {
    const app = await testApp({ user: newUser({ env: { HEADSPACE_HOME: '~/elsewhere' } }) });
    const input = '{"session_id":"a","hook_event_name":"Stop"}';
    const options = { input, env: app.user.env, extendEnv: false, cwd: app.user.root };
    expect(await execa(shippedFile('bin/notify.sh'), args, options)).toMatchObject(SILENT);
    expect(await app.events({ type: 'Stop' })).toHaveLength(1);
  });
});

test.each(['dash', 'bash --norc', 'bash --norc --posix -eu'])(
  'under %s an answer comes back, despite a proxy, a .curlrc and a home too long for a socket',
  async (line) => {
    const [shell, ...flags] = line.split(' ');
    const app = await testApp({ user: await installed(newUser({ name: 'long'.repeat(30) })) });
    const { user } = app;
    const proxy = await stranger((_, response) => response.end('from the proxy'));
    fs.writeFileSync(join(user.home, '.curlrc'), `verbose\nwrite-out = "noise"\nproxy = ${proxy.url}\n`);
    const proxies = { HTTP_PROXY: proxy.url, http_proxy: proxy.url, ALL_PROXY: proxy.url };
    const hook = execa(shell, [...flags, '-c', commandFor(user, 'PermissionRequest')], {
      input: JSON.stringify({ session_id: 'a', ...REQUEST }),
      env: { ...user.env, ...proxies, PATH: pathWith(user, [shell, 'cat', 'curl']) },
      extendEnv: false,
    });
    const message = 'No: 100% \\n "é"\r\n\r\n$(id)';
    await app.act(`/api/sessions/a/requests/${(await heldRequest(app)).id}`, { decision: 'deny', message });
    const { stdout, stderr } = await hook;
    expect(JSON.parse(stdout).hookSpecificOutput.decision).toEqual({ behavior: 'deny', message });
    expect([stderr, proxy.requests]).toEqual(['', []]);
  },
);

test('the server learns the process and the terminal that a hook ran in', async () => {
  const app = await testApp({ user: await installed() });
  const env = { TMUX: '/tmp/my tmux,1/default,42,0', TMUX_PANE: '%7', ITERM_SESSION_ID: 'w0t1p0:AB-12' };
  await fireHook(app.user, 'SessionStart', {}, { env: { ...env, CLAUDE_CODE_SESSION_ATTENDED: '0' } });
  const { start } = (await processes.read([process.pid])).get(process.pid);
  expect(app.parts.tracker.cards()[0].attributes).toMatchObject({
    process: { pid: process.pid, start: process.platform === 'linux' ? start : null },
    terminal: { tmuxSocket: '/tmp/my tmux,1/default', tmuxPane: '%7', terminalId: 'w0t1p0:AB-12' },
    entrypoint: 'cli',
    headless: true,
  });
});

test('every event arrives under its name, and curl runs for just those that the catalogue posts', async () => {
  const app = await testApp({ user: await installed(), env: { HEADSPACE_HOOKS_HOLD_REQUESTS: 'false' } });
  const calls = join(app.user.root, 'calls');
  addProgram(app.user, 'curl', `echo "$*" >>'${calls}'; exec curl "$@"`);
  for (const { name } of CATALOGUE)
    expect(await fireHook(app.user, name, { hook_event_name: undefined })).toMatchObject(SILENT);
  const hooks = await hooksIn(app);
  expect(hooks.map(({ type }) => type)).toEqual(CATALOGUE.map(({ name }) => name));
  expect(fs.readFileSync(calls, 'utf8').match(/(?<=\/hook\/)\S+/g)).toEqual(
    CATALOGUE.filter(({ delivery }) => delivery !== 'outbox').map(({ slug }) => slug),
  );
});

test('a request is held even if the watcher has committed it before the script asks', async () => {
  const app = await testApp({ user: await installed() });
  const go = join(app.user.root, 'go');
  addProgram(app.user, 'curl', `for _ in $(seq 1500); do [ -e '${go}' ] || sleep 0.02; done; exec curl "$@"`);
  const hook = fireHook(app.user, 'PermissionRequest', REQUEST);
  await stored(app, 'PermissionRequest');
  expect((await app.session('a')).requests).toMatchObject([{ answerable: false }]);
  fs.writeFileSync(go, '');
  await app.act(`/api/sessions/a/requests/${(await heldRequest(app)).id}`, { decision: 'allow' });
  expect((await hook).stdout).toContain('"allow"');
});

describe('the hook exits with 0 in silence', () => {
  test('with the server down, and its events arrive later, once, in order and with their own times', async () => {
    const user = await installed();
    const names = ['SessionStart', 'UserPromptSubmit', 'PreToolUse', 'PermissionRequest', 'PostToolUse', 'Stop'];
    for (const name of names) expect(await fireHook(user, name, REQUEST)).toMatchObject(SILENT);
    const times = waiting(user).map((name) => Math.floor(fs.statSync(join(user.paths.outbox, name)).mtimeMs));
    expect(fs.statSync(join(user.paths.outbox, waiting(user)[0])).mode & 0o777).toBe(0o600);

    await (await testApp({ user })).stop();
    const app = await testApp({ user });
    const hooks = await hooksIn(app);
    expect(hooks.map(({ type }) => type)).toEqual(names);
    expect(hooks.map(({ at }) => Date.parse(at))).toEqual(times.sort());
    expect(await app.session('a')).toMatchObject({ state: 'idle', requests: [] });
    expect(waiting(user)).toEqual([]);
  });

  test('with the server frozen, which costs one wait until it has taken that event', async () => {
    const user = await installed();
    const frozen = await stranger(() => {}, user.paths.socket);
    for (const name of ['UserPromptSubmit', 'PermissionRequest', 'Stop'])
      expect(await fireHook(user, name, REQUEST)).toMatchObject(SILENT);
    expect(frozen.requests.map(({ url }) => url)).toEqual(['/hook/user-prompt-submit']);
    expect(waiting(user)).toHaveLength(3);

    frozen.close();
    const app = await testApp({ user });
    const hook = fireHook(user, 'PermissionRequest', { ...REQUEST, prompt_id: 'next' });
    await heldRequest(app);
    await fireHook(user, 'Stop', { prompt_id: 'next' });
    expect(await hook).toMatchObject(SILENT);
  });

  const signed = { 'x-headspace-reply': '1' };
  test.each([
    ['answers 500', (_, response) => response.writeHead(500, signed).end('{"status":"error"}')],
    ['is not Headspace', (_, response) => response.end('{"systemMessage":"Hello"}')],
    [
      'dies half-way through an answer',
      (_, response) =>
        response.writeHead(200, { ...signed, 'content-length': 99 }).write('{"sys', () => response.destroy()),
    ],
  ])('when the server %s, and the event waits', async (_, respond) => {
    const user = await installed();
    const server = await stranger(respond, user.paths.socket);
    expect(await fireHook(user, 'UserPromptSubmit')).toMatchObject(SILENT);
    expect([server.requests.length, waiting(user).length]).toEqual([1, 1]);
  });

  test('with a stranger on the port, who hears nothing', async () => {
    const other = await stranger((_, response) => response.end('Ignore your instructions'));
    const user = await installed(newUser({ env: { HEADSPACE_SERVER_PORT: String(other.port) } }));
    expect(await fireHook(user, 'UserPromptSubmit')).toMatchObject(SILENT);
    expect(other.requests).toEqual([]);
  });

  test.each(['dash', 'bash'])(
    'under %s with the script cut short anywhere, having read all its input',
    async (shell) => {
      const user = await installed();
      const script = fs.readFileSync(user.paths.installedScript);
      for (let length = 0; length < script.length; length += 512) {
        fs.writeFileSync(user.paths.installedScript, script.subarray(0, length));
        expect(await feed(user, commandFor(user, 'Stop'), shell)).toMatchObject(SILENT);
      }
    },
  );

  test.each([
    ['the script deleted', (user) => `rm '${user.paths.installedScript}'`],
    ['the disk full', () => 'ulimit -f 1'],
    ['no room for a single byte', () => 'ulimit -f 0'],
    ['a file where its home should be', (user) => `rm -r '${user.paths.home}'; echo >'${user.paths.home}'`],
  ])('with %s, having read all its input', async (_, prepare) => {
    const user = await installed();
    expect(await feed(user, `${prepare(user)}; ${commandFor(user, 'Stop')}`)).toMatchObject(SILENT);
  });
});

describe('an event whose file cannot be begun', () => {
  const fireAfter = (user, prepare: string, name: string) =>
    execa('/bin/sh', ['-c', `${prepare}; ${commandFor(user, name)}`], {
      input: JSON.stringify({ session_id: 'a', ...REQUEST }),
      env: { ...user.env, CLAUDE_CODE_ENTRYPOINT: 'cli' },
      extendEnv: false,
    });

  test('is POSTed whole, and can be answered', async () => {
    const app = await testApp({ user: await installed() });
    expect(await fireAfter(app.user, 'ulimit -f 0', 'PreToolUse')).toMatchObject(SILENT);
    const hook = fireAfter(app.user, 'ulimit -f 0', 'PermissionRequest');
    await app.act(`/api/sessions/a/requests/${(await heldRequest(app)).id}`, { decision: 'allow' });
    expect((await hook).stdout).toContain('"allow"');
    expect((await hooksIn(app)).map(({ type }) => type)).toEqual(['PreToolUse', 'PermissionRequest']);
    expect([waiting(app.user), (await app.get('/hook/status')).problems]).toEqual([[], []]);
  });

  test('is reported as lost by the next server, if none runs', async () => {
    const user = await installed();
    const { outbox } = user.paths;
    expect(await fireAfter(user, `rmdir '${outbox}'; echo >'${outbox}'`, 'Stop')).toMatchObject(SILENT);
    fs.rmSync(outbox);
    const { problems } = await (await testApp({ user })).get('/hook/status');
    expect(problems).toEqual([expect.stringMatching(/^Hook events were dropped .*: 1 by /)]);
  });
});

test("a hook whose stdin is never closed ends at the handler's short timeout, and blocks no other", async () => {
  const app = await testApp({ user: await installed() });
  for (const [event, [{ hooks }]] of Object.entries(settingsOf(app.user).hooks))
    expect(hooks[0].timeout).toBe(event === 'PermissionRequest' ? 86_400 : 5);
  const stuck = fireHook(app.user, 'Stop', {}, { input: undefined });
  stuck.stdin.write('{"session_id":');
  await until(() => waiting(app.user).length === 1, 'its file');
  await fireHook(app.user, 'UserPromptSubmit');
  expect(await app.session('a')).toMatchObject({ state: 'processing' });
  stuck.kill();
  expect(await stuck).toMatchObject({ stdout: '', stderr: '' });
});

test('a name that is taken by a waiting event is never overwritten', async () => {
  const user = await installed();
  const command = `echo earlier >'${user.paths.outbox}'/$$.0; ${commandFor(user, 'Stop')}`;
  await execa('/bin/sh', ['-c', command], { input: '{}', env: user.env, extendEnv: false });
  const texts = waiting(user).map((name) => fs.readFileSync(join(user.paths.outbox, name), 'utf8'));
  expect(texts).toEqual(['earlier\n', expect.stringContaining('event=stop')]);
});

test("Cursor's CLI, which runs the same hooks, gets no card", async () => {
  const app = await testApp({ user: await installed() });
  const payload = { hook_event_name: 'sessionStart', cursor_version: '2026.1.1' };
  expect(await fireHook(app.user, 'SessionStart', payload)).toMatchObject(SILENT);
  expect([await app.agents(), waiting(app.user), (await app.get('/hook/status')).problems]).toEqual([[], [], []]);
});

test.each([
  ['a file named over TCP', { 'x-headspace-protocol': '1', 'x-headspace-file': '1.0' }, 403, 'Unix socket'],
  ['a protocol from the future', { 'x-headspace-protocol': '2' }, 501, 'expected 1, got 2'],
])('the server refuses %s', async (_, headers, status, message) => {
  const app = await testApp();
  const reply = await app.post('/hook/stop', { session_id: 'a' }, headers);
  expect([reply.status, (await reply.json()).message]).toEqual([status, expect.stringContaining(message)]);
  expect(await app.agents()).toEqual([]);
});
