import { copyFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { eventNamed } from '../../src/adapters/claude/hooks/catalogue.ts';
import { createReporter } from '../../src/sdk/index.js';
import { testApp } from '../support/app.ts';
import { newUser } from '../support/user.ts';
import { delivery, fakeServer, fire, OK, reported, runAgent, SDK_FILE } from './support.ts';

const CALL = { tool_name: 'Bash', tool_input: { command: 'make' }, tool_use_id: 'toolu_1' };
const TURN = ['SessionStart', 'UserPromptSubmit', 'Stop', 'SessionEnd'];

async function turn(reporter, fields = {}) {
  await fire(reporter, 'UserPromptSubmit', { prompt: 'Go', ...fields });
  await fire(reporter, 'Stop', fields);
}

async function readAll(messages) {
  const all = [];
  for await (const message of messages) all.push(message);
  return all;
}

describe('a session', () => {
  test('gets a start and an end, and its events keep their order', async () => {
    const app = await testApp();
    const options = delivery(app.user);
    const reporter = createReporter(options);

    expect(await fire(reporter, 'UserPromptSubmit', { prompt: 'Go' })).toEqual({});
    await expect.poll(() => app.session('s')).toMatchObject({ state: 'processing', project: 'shop', prompt: 'Go' });
    await fire(reporter, 'Stop');

    expect(await reporter.close()).toEqual({ dropped: 0 });
    await reporter.close();
    expect(await reported(app)).toEqual(TURN);
    expect(await app.session('s')).toMatchObject({ state: 'ended' });
    expect(options.complaints).toEqual([]);
  });

  test('comes back when it is resumed, but not for a straggler', async () => {
    const app = await testApp();
    const reporter = createReporter(delivery(app.user));
    await turn(reporter);
    await reporter.close();

    await fire(reporter, 'PostToolUse', CALL);
    await expect.poll(() => reported(app)).toContain('PostToolUse');
    expect(await app.session('s')).toMatchObject({ state: 'ended' });

    await fire(reporter, 'UserPromptSubmit', { prompt: 'Again' });
    await expect.poll(() => app.session('s')).toMatchObject({ state: 'processing', agent_id: 1 });
    await reporter.close();
  });

  test('is ended by watching its query, which leaves the sessions of other queries running', async () => {
    const app = await testApp();
    const reporter = createReporter(delivery(app.user));
    await fire(reporter, 'UserPromptSubmit', { session_id: 'other' });
    await turn(reporter);
    const messages = [{ type: 'system', session_id: 's' }, null, { type: 'result', session_id: 's' }];

    expect(await readAll(reporter.watch(messages))).toEqual(messages);

    expect(await app.session('s')).toMatchObject({ state: 'ended' });
    expect(await app.session('other')).toMatchObject({ state: 'processing' });
    await reporter.close();
  });

  test('keeps working when the result of its last turn is read after the next has begun', async () => {
    const app = await testApp();
    const reporter = createReporter(delivery(app.user));
    await turn(reporter);
    await fire(reporter, 'UserPromptSubmit', { prompt: 'Next' });
    const result = { type: 'result', subtype: 'success', terminal_reason: 'completed', num_turns: 1, session_id: 's' };

    await readAll(reporter.watch([result]));

    expect(await reported(app, { type: 'Stop' })).toHaveLength(1);
  });

  test('shows the error that its query threw, and the app gets that error as it was', async () => {
    const app = await testApp();
    const reporter = createReporter(delivery(app.user));
    const error = new Error('Claude Code process exited with code 3');
    async function* failing() {
      await fire(reporter, 'UserPromptSubmit');
      yield { session_id: 's' };
      throw error;
    }

    await expect(readAll(reporter.watch(failing()))).rejects.toBe(error);

    const last_turn = { outcome: 'error', message: error.message };
    expect(await app.session('s')).toMatchObject({ state: 'ended', last_turn });
  });

  test.each(['before', 'after'])('stops waiting when canUseTool answers %s the request is reported', async (when) => {
    const app = await testApp();
    const reporter = createReporter(delivery(app.user));
    const answer = { behavior: 'allow' };
    const { canUseTool } = reporter.options({ canUseTool: async () => answer });
    const ask = () => fire(reporter, 'PermissionRequest', { ...CALL, tool_use_id: undefined });
    await fire(reporter, 'PreToolUse', CALL);

    if (when === 'after') await ask();
    expect(await canUseTool('Bash', CALL.tool_input, { toolUseID: 'toolu_1' })).toBe(answer);
    if (when === 'before') await ask();

    await expect.poll(() => reported(app)).toHaveLength(4);
    expect(await app.session('s')).toMatchObject({ state: 'processing', running_tools: [{ name: 'Bash' }] });
    await reporter.close();
  });
});

test("options() keeps the app's own hooks first, and changes nothing that it was given", () => {
  const reporter = createReporter(delivery(newUser()));
  const theirs = { matcher: 'Bash', hooks: [async () => ({})] };
  const given = { model: 'opus', hooks: { PreToolUse: [theirs], Setup: [theirs] } };

  expect(reporter.options(given)).toEqual({
    model: 'opus',
    hooks: { ...reporter.hooks, PreToolUse: [theirs, ...reporter.hooks.PreToolUse], Setup: [theirs] },
  });
  expect(given.hooks).toEqual({ PreToolUse: [theirs], Setup: [theirs] });
});

test('only catalogued events are hooked, since hooking some others changes what Claude Code does', () => {
  expect(Object.keys(createReporter().hooks).filter((name) => !eventNamed(name))).toEqual([]);
});

describe('the address', () => {
  test('of a remote server takes a token, and the session is under the name of its machine', async () => {
    const app = await testApp({ env: { HEADSPACE_SERVER_REQUIRE_TOKEN: 'true' } });
    const env = { HEADSPACE_URL: `${app.url}/`, HEADSPACE_TOKEN: `${app.ingestToken()}\n`, HEADSPACE_MACHINE: 'box' };
    const reporter = createReporter(delivery(newUser({ env })));
    await turn(reporter);

    expect(await reporter.close()).toEqual({ dropped: 0 });
    const reply = await fetch(`${app.url}/api/sessions/s`, { headers: { authorization: `Bearer ${app.token()}` } });
    expect(await reply.json()).toMatchObject({ machine: 'box', state: 'ended' });
  });

  test('on loopback means this machine, unless it came from HEADSPACE_URL', async () => {
    const { url, posts } = await fakeServer();
    for (const options of [delivery(newUser(), { url }), delivery(newUser({ env: { HEADSPACE_URL: url } }))]) {
      const reporter = createReporter(options);
      await fire(reporter, 'Stop');
      await reporter.close();
    }
    expect(posts.map(({ headers }) => headers['x-headspace-machine'])).toEqual([undefined, hostname()]);
  });

  test('is found for a home whose path is too long for a socket', async () => {
    const app = await testApp({ user: newUser({ name: 'long'.repeat(30) }) });
    const reporter = createReporter(delivery(app.user));
    await turn(reporter);
    await reporter.close();
    expect(await reported(app)).toEqual(TURN);
  });

  test.each(['localhost:5055', 'not a url'])('"%s" is complained of, and nothing is thrown', async (url) => {
    const options = delivery(newUser(), { url });
    const reporter = createReporter(options);
    await turn(reporter);
    expect(await reporter.close()).toEqual({ dropped: 4 });
    expect(options.complaints[0]).toContain('bad URL');
  });
});

test('a remote event that was slow on its way is not taken for newer than those behind it', async () => {
  const app = await testApp();
  const post = (name, time, now) =>
    app.post(
      '/hooks',
      { session_id: 's', hook_event_name: name },
      { 'x-headspace-road': 'sdk', 'x-headspace-machine': 'box', 'x-headspace-time': time, 'x-headspace-now': now },
    );
  await post('UserPromptSubmit', 1000, 1000);
  await post('Stop', 1100, 6000);

  expect(await reported(app)).toEqual(['UserPromptSubmit', 'Stop']);
  expect(await app.session('s')).toMatchObject({ state: 'idle' });
});

describe('a server that', () => {
  test('starts late gets every event, each with its own time', async () => {
    const user = newUser();
    const options = delivery(user);
    const reporter = createReporter(options);
    await turn(reporter);
    await expect.poll(() => options.complaints).toEqual([expect.stringMatching(/^Events are waiting: cannot reach/)]);
    const startedAt = Date.now();

    const app = await testApp({ user });

    await expect.poll(() => reported(app)).toEqual(TURN.slice(0, 3));
    const [stop] = await app.events({ type: 'Stop' });
    expect(Date.parse(stop.at)).toBeLessThanOrEqual(startedAt);
    expect(await reporter.close()).toEqual({ dropped: 0 });
  });

  test('stays down costs the events, which is said', async () => {
    const options = delivery(newUser());
    const reporter = createReporter(options);
    await turn(reporter);

    expect(await reporter.close()).toEqual({ dropped: 4 });
    expect(options.complaints.at(-1)).toMatch(/^Dropped 4 events: cannot reach Headspace .*hooks\.sock/);
  });

  test('is frozen holds up no hook, and the end of a run for one timeout', async () => {
    const { url, posts } = await fakeServer(() => undefined);
    const options = delivery(newUser(), { url, timeoutMs: 300 });
    const reporter = createReporter(options);

    await turn(reporter);
    expect(posts).toEqual([]);

    expect(await reporter.close()).toEqual({ dropped: 4 });
    expect(posts.length).toBeLessThanOrEqual(1);
    expect(options.complaints.at(-1)).toBe('Dropped 4 events: cannot reach Headspace (no answer in 300 ms).');
  });

  test('is busy gets the event again, under the id and the time by which it counts once', async () => {
    const { url, posts } = await fakeServer((count) => (count === 1 ? [503, { message: 'disk full' }] : OK));
    const reporter = createReporter(delivery(newUser(), { url }));
    await fire(reporter, 'Stop');

    await expect.poll(() => posts).toHaveLength(2);
    expect(posts[1]).toEqual(posts[0]);
    expect(await reporter.close()).toEqual({ dropped: 0 });
  });

  test.each([
    [401, { status: 'error', message: 'no token' }, '401 (no token)'],
    [500, { status: 'error', message: 'a fault' }, '500 (a fault)'],
    [200, { status: 'ignored', reason: 'hooks_disabled' }, '200 (hooks_disabled)'],
    [200, '<html>', '200 (not as Headspace does)'],
  ])('answers %i %j costs that event alone', async (status, body, said) => {
    const { url, posts } = await fakeServer((count) => (count === 2 || count === 3 ? [status, body] : OK));
    const options = delivery(newUser(), { url });
    const reporter = createReporter(options);
    await turn(reporter);

    expect(await reporter.close()).toEqual({ dropped: 2 });
    expect(posts.map(({ body }) => body.hook_event_name)).toEqual(TURN);
    expect(options.complaints).toEqual([`Dropped an event: the server answered ${said}.`, 'Dropped 2 events in all.']);
  });
});

test('a full queue drops its oldest events, and says so', async () => {
  const { url, posts } = await fakeServer();
  const options = delivery(newUser(), { url });
  const reporter = createReporter(options);
  const tool_response = 'x'.repeat(20 * 1024 * 1024);

  for (const number of [1, 2, 3, 4, 5]) await fire(reporter, 'PostToolUse', { number, tool_response });

  expect(options.complaints).toEqual(['Dropped an event: 64 MB of newer events are waiting.']);
  expect(await reporter.close()).toEqual({ dropped: 2 });
  expect(posts.map(({ body }) => body.number)).toEqual([3, 4, 5]);
});

test('an event that cannot be sent costs only itself', async () => {
  const app = await testApp();
  const options = delivery(app.user);
  const reporter = createReporter(options);

  expect(await fire(reporter, 'PostToolUse', { tool_response: 1n })).toEqual({});
  expect(await fire(reporter, 'PostToolUse', { tool_response: 'é'.repeat(17 * 1024 * 1024) })).toEqual({});
  await turn(reporter);

  expect(await reporter.close()).toEqual({ dropped: 2 });
  expect(options.complaints).toEqual([expect.stringContaining('BigInt'), expect.stringContaining('larger than 32 MB')]);
  expect(await reported(app)).toEqual(TURN);
});

describe("an agent's process", () => {
  const AGENT = "const reporter = createReporter(OPTIONS); await fire(reporter, 'UserPromptSubmit');";
  const agent = (options: string, rest = '') => AGENT.replace('OPTIONS', options) + rest;

  test('needs only a copy of the one file, and ends its session without a call to close()', async () => {
    const app = await testApp();
    const copy = join(app.user.root, 'headspace.mjs');
    copyFileSync(SDK_FILE, copy);

    const result = await runAgent(app.user, agent('{ timeoutMs: 60000 }'), copy);

    expect(result).toMatchObject({ exitCode: 0, stdout: '', stderr: '' });
    expect(await reported(app)).toEqual(['SessionStart', 'UserPromptSubmit', 'SessionEnd']);
  });

  test('exits by itself, with its own code, when the server is down or frozen and onError throws', async () => {
    const { url } = await fakeServer(() => undefined);
    for (const address of ['', `url: '${url}'`]) {
      const options = `{ timeoutMs: 100, onError() { throw new Error('mine'); }, ${address} }`;
      const { exitCode, stderr } = await runAgent(newUser(), agent(options));
      expect(stderr).toMatch(/headspace: Dropped 3 events: cannot reach Headspace .*onError failed: mine/);
      expect(exitCode).toBe(0);
    }
  });

  test('says what process.exit() has cost', async () => {
    const { exitCode, stderr } = await runAgent(newUser(), agent('', 'process.exit(0)'));
    expect(stderr).toBe('headspace: Dropped 3 events: the process exited before close() had finished.');
    expect(exitCode).toBe(0);
  });

  test('prints one line an event, and even at a crash the end of its session', async () => {
    const { stdout } = await runAgent(newUser(), agent('{ stdout: true }', "throw new Error('Crash')"));
    const headspace = { id: expect.any(String), at: expect.any(Number) };
    expect(stdout.split('\n').map((line) => JSON.parse(line))).toMatchObject(
      ['SessionStart', 'UserPromptSubmit', 'StopFailure', 'SessionEnd'].map((hook_event_name) => ({
        headspace,
        session_id: 's',
        hook_event_name,
      })),
    );
  });

  test('lives on when nobody reads its stdout any more', async () => {
    const running = runAgent(
      newUser(),
      `for await (const _ of process.stdin); ${agent('{ stdout: true }', 'await reporter.close();')}`,
    );
    running.stdout.destroy();
    running.stdin.end();

    const { exitCode, stderr } = await running;
    expect(stderr).toContain('headspace: Dropped an event: cannot write to stdout');
    expect(exitCode).toBe(0);
  });
});
