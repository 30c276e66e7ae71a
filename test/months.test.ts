import { mkdirSync, readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { shippedFile } from '../src/config/paths.ts';
import { readServerInfo } from '../src/config/server-info.ts';
import { processes } from '../src/lib/processes.ts';
import { testApp } from './support/app.ts';
import { clientFor } from './support/client.ts';
import { FakeClock } from './support/clock.ts';
import { agent } from './support/fleet.ts';
import { installHooks } from './support/hooks.ts';
import { transcriptLines } from './support/lines.ts';
import { product } from './support/product.ts';
import { bash } from './support/requests.ts';
import { appendTranscript } from './support/stand-in.ts';
import { newUser } from './support/user.ts';
import { until } from './support/wait.ts';

const { prompt, reply } = transcriptLines();
const spending = (output_tokens: number) => [prompt('Go'), reply('Done', { usage: { output_tokens } })];

test('after 1,100 old project folders, a new session is counted', async () => {
  const user = newUser();
  for (let n = 0; n < 1100; n++) {
    mkdirSync(join(user.paths.projects, `old-${n}`), { recursive: true });
    utimesSync(join(user.paths.projects, `old-${n}`), 1e9, 1e9);
  }
  const app = await testApp({ user });
  const path = join(user.paths.projects, 'zz-new', 's.jsonl');
  await app.trustedHook('SessionStart', { session_id: 's', transcript_path: path });
  for (const total of [7, 14]) {
    appendTranscript(path, spending(7));
    await expect.poll(() => app.session('s')).toMatchObject({ usage: { output_tokens: total } });
  }
});

test('the board keeps the 200 cards that ended last, and the others keep their addresses', async () => {
  const clock = new FakeClock();
  const first = await testApp({ clock });
  for (let n = 0; n < 620; n++) {
    clock.jump(10);
    await Promise.all([agent(first, `a${n}`).prompt('Go'), agent(first, `a${n}`).fire('SessionEnd')]);
  }
  await agent(first, 'zebra').prompt('Go');
  const kept = ['zebra', ...Array.from({ length: 200 }, (_, n) => `a${619 - n}`)];
  const idsOn = async (app) => (await app.agents()).map(({ session_id }) => session_id);
  expect(await idsOn(first)).toEqual(kept);
  await first.stop();

  const app = await testApp({ user: first.user, clock });
  const page = async (path: string) => (await fetch(app.url + path)).text();
  expect(await idsOn(app)).toEqual(kept);
  for (const path of ['/logging', '/history']) expect(await page(path)).toContain('<option value="zebra"');
  expect(await page('/agents/1')).toContain('data-session-id="a0"');
  clock.jump(10);
  await agent(app, 'a0').fire('SessionStart', { source: 'resume' });
  expect(await app.agents()).toContainEqual(expect.objectContaining({ session_id: 'a0', agent_id: 1, state: 'idle' }));
});

test('a card that needs the user stays, and a restart goes by when the others ended, not by when they were saved', async () => {
  const clock = new FakeClock();
  const first = await testApp({ clock });
  const { tracker, machines } = first.parts;
  const note = (id, notes) => tracker.applyFacts(tracker.session(machines.localId, id), { kind: 'noted', notes });
  const names = Array.from({ length: 420 }, (_, n) => `a${n}`);
  for (const name of ['failed', ...names]) {
    clock.jump(10);
    await Promise.all([agent(first, name).prompt('Go'), agent(first, name).fire('SessionEnd')]);
    if (name === 'failed')
      await note(name, { start: { status: 'failed', detail: 'No', at: clock.now(), attach: null } });
  }
  await Promise.all(names.toReversed().map((name) => note(name, { title: name })));
  const idsOn = async (app) => (await app.agents()).map(({ session_id }) => session_id);
  const kept = ['failed', ...names.slice(-200).reverse()];
  expect(await idsOn(first)).toEqual(kept);
  await first.stop();
  expect(await idsOn(await testApp({ user: first.user, clock }))).toEqual(kept);
});

test('the budget counts what a request takes in memory, with its suggestions', async () => {
  const app = await testApp();
  const ask = async (session_id, fields) => {
    await app.trustedHook('PermissionRequest', { session_id, ...bash('make'), ...fields });
    return 'note' in (await app.session(session_id)).requests[0].tool_input;
  };
  expect(await ask('values', { tool_input: { rows: Array(100_000).fill({}) } })).toBe(true);
  const rules = [{ toolName: 'Bash', ruleContent: 'x'.repeat(5_500_000) }];
  const permission_suggestions = [{ type: 'addRules', behavior: 'allow', destination: 'localSettings', rules }];
  const refused = [];
  for (let n = 0; n < 5; n++) refused.push(await ask(`grants${n}`, { permission_suggestions }));
  expect(refused).toEqual([false, false, false, false, true]);
});

test('huge requests share one budget, so a small heap takes them and starts again', async () => {
  const [server, env] = [product(), { NODE_OPTIONS: '--max-old-space-size=256' }];
  await server.start(env);
  const huge = (session_id: string) =>
    server.trustedHook('PermissionRequest', {
      session_id,
      tool_name: 'Write',
      tool_input: { file_path: '/a', content: 'x'.repeat(5_500_000) },
    });
  await server.trustedHook('Elicitation', { session_id: 'form', mcp_server_name: 'm', message: 'x'.repeat(1e7) });
  for (let n = 0; n < 16; n++) await Promise.all(['a', 'b', 'c'].map((name) => huge(name + n)));
  await server.trustedHook('PermissionRequest', { session_id: 'small', ...bash('make') });
  for (const _ of ['before', 'after']) {
    const inputs = (await server.agents()).map(({ requests }) => Object.keys(requests[0].tool_input).at(-1));
    expect(['content', 'note', 'command'].map((key) => inputs.filter((it) => it === key).length)).toEqual([4, 45, 1]);
    await server.stop('SIGKILL');
    await server.start(env);
  }
});

test('with 20,000 files in the outbox it serves at once, says so, and holds a new request', async () => {
  const user = newUser();
  await installHooks(user);
  mkdirSync(user.paths.outbox, { recursive: true });
  for (let n = 0; n < 20_000; n++) {
    const payload = JSON.stringify({ session_id: `s${n % 20}`, prompt: `${n}` });
    writeFileSync(
      join(user.paths.outbox, `${n + 1}.0`),
      `headspace-outbox 1\nevent=user-prompt-submit\n\n${payload}\nheadspace-end\n`,
    );
  }
  const app = await testApp({ user });
  expect(await (await fetch(app.url)).text()).toContain('Catching up on 20000 hook events');

  const input = JSON.stringify({ session_id: 'new', ...bash('make') });
  const hook = execa('sh', [user.paths.installedScript, 'permission-request'], {
    input,
    env: user.env,
    extendEnv: false,
  });
  const { id } = await until(async () => (await app.session('new')).requests?.find((it) => it.answerable), 'the hold');
  expect(readdirSync(user.paths.outbox).length).toBeGreaterThan(0);
  await app.act(`/api/sessions/new/requests/${id}`, { decision: 'allow' });
  expect((await hook).stdout).toContain('"allow"');

  await until(() => app.parts.problems.all().length === 0, 'the end of the backlog', 90_000);
  expect(app.parts.store.sql.get("SELECT count(*) AS n FROM events WHERE kind = 'prompt'").n).toBe(20_000);
});

/** For tests of order. On a busy machine the script would rightly give up, and leave the request to the terminal. */
async function installPatientHooks(user) {
  await installHooks(user);
  const script = user.paths.installedScript;
  writeFileSync(script, readFileSync(script, 'utf8').replace('--max-time "$seconds"', '--max-time 60'));
}

test.each([0, 600])(
  'a request that passes a backlog keeps its place after %i more events of its process',
  async (more) => {
    const user = newUser();
    await installPatientHooks(user);
    mkdirSync(user.paths.outbox, { recursive: true });
    const own = `pid=${process.pid}\nstart=${(await processes.read([process.pid])).get(process.pid).start}\n`;
    let count = 0;
    const leave = (event: string, payload: object, origin = own) => {
      const file = join(user.paths.outbox, `${++count}.0`);
      writeFileSync(file, `headspace-outbox 1\nevent=${event}\n${origin}\n${JSON.stringify(payload)}\nheadspace-end\n`);
      const at = Date.now() / 1000 - 600 + count / 100;
      utimesSync(file, at, at);
    };
    for (let n = 0; n < 2500; n++) leave('user-prompt-submit', { session_id: 'other', prompt: `${n}` }, '');
    leave('session-start', { session_id: 'old', source: 'resume' });
    leave('session-end', { session_id: 'old', reason: 'clear' });
    leave('session-start', { session_id: 'new', source: 'clear' });
    for (let n = 0; n < more; n++) leave('notification', { session_id: 'new', message: `${n}` });
    leave('user-prompt-submit', { session_id: 'new', prompt: 'one', prompt_id: '1' });
    leave('stop', { session_id: 'new', prompt_id: '1' });
    leave('user-prompt-submit', { session_id: 'new', prompt: 'two', prompt_id: '2' });
    const app = await testApp({ user });
    const input = JSON.stringify({ session_id: 'new', prompt_id: '2', ...bash('make') });
    const options = { input, env: user.env, extendEnv: false };
    const hook = execa('sh', [user.paths.installedScript, 'permission-request'], options);
    await app.parts.outbox.catchingUp;

    const { id } = await until(
      async () => (await app.session('new')).requests?.find((it) => it.answerable),
      'the hold',
    );
    expect(await app.session('new')).toMatchObject({ state: 'waiting', prompt: 'two', title: 'one' });
    expect(await app.session('old')).toMatchObject({ state: 'ended' });
    await app.act(`/api/sessions/new/requests/${id}`, { decision: 'allow' });
    expect((await hook).stdout).toContain('"allow"');
  },
);

test('requests that one process makes together are all held during a backlog', async () => {
  const user = newUser();
  await installPatientHooks(user);
  mkdirSync(user.paths.outbox, { recursive: true });
  for (let n = 0; n < 4000; n++)
    writeFileSync(
      join(user.paths.outbox, `${n + 1}.7`),
      'headspace-outbox 1\nevent=notification\n\n{"session_id":"other"}\nheadspace-end\n',
    );
  const app = await testApp({ user });
  for (const command of ['a', 'b', 'c', 'd']) {
    const input = JSON.stringify({ session_id: 's', prompt_id: '1', ...bash(command) });
    const hook = execa('sh', [user.paths.installedScript, 'permission-request'], {
      input,
      env: user.env,
      extendEnv: false,
      reject: false,
    });
    onTestFinished(() => void hook.kill());
  }
  await expect.poll(async () => (await app.session('s')).requests).toMatchObject(Array(4).fill({ answerable: true }));
});

test('when file descriptors run out it says so, and then catches up', async () => {
  const user = newUser();
  mkdirSync(user.paths.projects, { recursive: true });
  const script = 'ulimit -n 200; exec "$0" "$1" serve';
  const options = { env: user.env, extendEnv: false, reject: false, all: true, buffer: false };
  const server = execa('sh', ['-c', script, process.execPath, shippedFile('bin/headspace.js')], options);
  onTestFinished(() => server.kill('SIGKILL') && server.then(() => {}));
  let log = '';
  server.all.on('data', (chunk) => (log += chunk));
  const { url } = await until(() => readServerInfo(user.paths), 'the server');

  const sockets = Array.from({ length: 300 }, () =>
    connect(Number(new URL(url).port), '127.0.0.1')
      .on('error', () => {})
      .resume(),
  );
  await Promise.any(sockets.map((socket) => new Promise((resolve) => socket.once('close', resolve))));
  appendTranscript(join(user.paths.projects, 'shop', 's.jsonl'), spending(7));
  await until(() => log.includes('short of file descriptors'), 'the report');
  for (const socket of sockets) socket.destroy();

  const api = clientFor(user.paths, () => url);
  await expect.poll(() => api.session('s').catch(() => undefined)).toMatchObject({ usage: { output_tokens: 7 } });
  expect(await (await fetch(`${url}/logging`)).text()).toContain('short of file descriptors');
});
