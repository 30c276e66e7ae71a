import { describe, expect, test } from 'vitest';
import { testApp } from '../../support/app.ts';
import { FakeClock } from '../../support/clock.ts';
import { ask, bash, report } from '../../support/requests.ts';
import { until } from '../../support/wait.ts';

const ALLOW = { decision: 'allow' };

test('of many answers at once one wins, and the hook prints that one', async () => {
  const app = await testApp();
  const request = await ask(app, bash('make'));
  const outcome = request.outcome();

  const replies = await Promise.all([0, 1, 2, 3, 4].map((n) => request.answer({ decision: 'deny', message: `${n}` })));
  const statuses = replies.map(({ status }) => status);
  expect(statuses.toSorted()).toEqual([200, 409, 409, 409, 409]);
  expect(await outcome).toEqual({ behavior: 'deny', message: `${statuses.indexOf(200)}` });
});

test('a repeated answer does not land on the next request, even for the same command', async () => {
  const app = await testApp();
  const first = await ask(app, bash('make'));
  await Promise.all([first.outcome(), first.answer(ALLOW)]);
  const second = await ask(app, bash('make'));
  const outcome = second.outcome();

  expect((await first.answer(ALLOW)).status).toBe(409);
  await second.answer({ decision: 'deny' });
  expect(await outcome).toMatchObject({ behavior: 'deny' });
});

test("a request cannot be answered through another session's address", async () => {
  const app = await testApp();
  const request = await ask(app, bash('make'));
  await ask(app, bash('ls', { session_id: 'other' }));

  expect((await app.act(`/api/sessions/other/requests/${request.id}`, ALLOW)).status).toBe(409);
});

test('of two open requests, only the one that was answered is let through', async () => {
  const app = await testApp();
  const [first, second] = [await ask(app, bash('make a')), await ask(app, bash('make b'))];
  const outcomes = Promise.all([first.outcome(), second.outcome()]);

  await second.answer(ALLOW);
  expect(await first.shown()).toMatchObject({ answerable: true });
  await report(app, 'Interrupt');
  expect(await outcomes).toEqual([null, { behavior: 'allow' }]);
});

test.each([
  ['PostToolUse', bash('make')],
  ['Stop', {}],
  ['SessionEnd', {}],
])('a hold ends in silence when %s closes its request', async (name, fields) => {
  const app = await testApp();
  const request = await ask(app, bash('make'));
  const outcome = request.outcome();

  await report(app, name, fields);
  expect(await outcome).toBeNull();
  expect((await request.answer(ALLOW)).status).toBe(409);
});

test('requests that cannot be told apart are left to the terminal', async () => {
  const app = await testApp();
  const first = await ask(app, bash('make'));
  const outcome = first.outcome();

  const twin = await ask(app, bash('make'));
  expect([await outcome, twin.holdId]).toEqual([null, undefined]);
  expect((await twin.answer(ALLOW)).status).toBe(409);
});

test('a poll is bounded, and a script that does not come back loses its hold', async () => {
  const clock = new FakeClock();
  const app = await testApp({ clock });
  const request = await ask(app, bash('make'));
  const replies = [];
  const reply = async (told) => replies.push(told) > 0;
  app.parts.control.poll(request.holdId, { machineId: app.parts.machines.localId, reply, onClose() {} });

  await clock.advance(4000);
  expect(replies).toEqual(['again']);
  expect(await request.shown()).toMatchObject({ answerable: true });
  await clock.advance(3000);
  expect(await request.shown()).toMatchObject({ answerable: false });
  expect((await request.poll()).status).toBe(204);
});

test('an answer that no script collects is a 409, and the request stays on the card', async () => {
  const clock = new FakeClock();
  const app = await testApp({ clock });
  const request = await ask(app, bash('make'));
  const session = app.parts.tracker.session(app.parts.machines.localId, 's');

  const answering = app.parts.perform(session, { kind: 'answer', requestId: request.id, answer: ALLOW }, 'api');
  await Promise.all([expect(answering).rejects.toMatchObject({ statusCode: 409 }), clock.advance(3000)]);
  expect(await request.shown()).toMatchObject({ answerable: false });
});

test('a poll with no token, or for another machine, gets no answer and leaves the hold alone', async () => {
  const app = await testApp();
  const request = await ask(app, bash('make'));
  const ingest = { authorization: `Bearer ${app.ingestToken()}` };

  for (const headers of [{}, ingest, { ...ingest, 'x-headspace-machine': 'box' }])
    expect((await app.post(`/hook/hold/${request.holdId}`, {}, headers)).status).toBe(204);
  expect((await Promise.all([request.outcome(), request.answer(ALLOW)]))[0]).toEqual({ behavior: 'allow' });
});

test('after a restart the request is still shown, and can be answered once its script is back', async () => {
  const app = await testApp();
  const request = await ask(app, bash('make'));
  const outcome = request.outcome();
  await app.stop();
  expect(await outcome).toBeNull();

  const next = await testApp({ user: app.user });
  expect((await next.session('s')).requests).toMatchObject([{ id: request.id, answerable: false }]);
  expect((await next.act(request.path, ALLOW)).status).toBe(409);
  expect((await next.act('/hook/hold/wait-another')).status).toBe(204);

  const poll = next.act(`/hook/hold/${request.holdId}`);
  await expect.poll(async () => (await next.session('s')).requests).toMatchObject([{ answerable: true }]);
  await next.act(request.path, ALLOW);
  expect((await (await poll).json()).hookSpecificOutput.decision).toEqual({ behavior: 'allow' });
  expect((await next.act(`/hook/hold/${request.holdId}`)).status).toBe(204);
});

test('a stop does not wait for a poll that is being held', async () => {
  const app = await testApp({ clock: new FakeClock() });
  const request = await ask(app, bash('make'));
  const polls = [request.poll(), request.poll()].map((poll) => poll.then(({ status }) => status).catch(() => 'cut'));
  // One poll is turned away only once the other is held.
  await Promise.race(polls);

  await app.stop();
  expect((await Promise.all(polls)).sort()).toEqual([204, expect.toBeOneOf([503, 'cut'])]);
});

test('with hooks.hold_requests off nothing is held, Away or not', async () => {
  const app = await testApp({ env: { HEADSPACE_HOOKS_HOLD_REQUESTS: 'false' } });
  await app.act('/api/away', { away: true });
  const request = await ask(app, bash('make'));

  expect(request.holdId).toBeUndefined();
  expect((await (await request.answer(ALLOW)).json()).message).toMatch(/in the terminal/);
});

test('no more than 128 requests are held at once', async () => {
  const app = await testApp({ clock: new FakeClock() });
  const hooks = await Promise.all(
    Array.from({ length: 130 }, (_, n) => report(app, 'PermissionRequest', bash('make', { session_id: `s${n}` }))),
  );

  expect(hooks.filter((hook) => app.parts.control.hold(hook))).toHaveLength(128);
});

test('a request that is too large to keep is shown in brief, and never held', async () => {
  const app = await testApp();
  const write = { tool_name: 'Write', tool_input: { file_path: 'huge.txt', content: 'x'.repeat(7_000_000) } };
  await report(app, 'PreToolUse', { ...write, tool_use_id: 'call' });
  const request = await ask(app, write);

  expect(request.holdId).toBeUndefined();
  expect((await request.shown()).tool_input).toEqual({ subject: 'huge.txt', note: expect.stringMatching(/too large/) });
});

describe.each([
  ["a background subagent's request", { agent_id: 'helper' }, undefined],
  ['a request under -p', {}, { entrypoint: 'sdk-cli' }],
  ['a request of an unattended session', {}, { headless: true }],
  ['a request of a version that cannot mark subagents', { prompt_id: undefined }, undefined],
])('%s', (_, fields, origin) => {
  test('is not held', async () => {
    const request = await ask(await testApp(), bash('make', fields), origin);

    expect(request.holdId).toBeUndefined();
    expect(await request.shown()).toMatchObject({ answerable: false });
  });

  test('is held in Away mode, and released when that is turned off', async () => {
    const app = await testApp();
    await app.act('/api/away', { away: true });
    const request = await ask(app, bash('make', fields), origin);
    const ordinary = await ask(app, bash('ls', { session_id: 'other' }));
    const outcomes = [request.outcome(), ordinary.outcome()];
    expect(await request.shown()).toMatchObject({ answerable: true });

    await app.act('/api/away', { away: false });
    expect(await outcomes[0]).toBeNull();
    await until(async () => (await request.shown()).answerable === false, 'the release');
    expect((await ordinary.answer(ALLOW)).status).toBe(200);
  });
});

test("a foreground subagent's request is held until the subagent turns out to run in the background", async () => {
  const app = await testApp();
  const delegation = { tool_name: 'Agent', tool_use_id: 'call', tool_input: { prompt: 'Look around' } };
  await report(app, 'PreToolUse', delegation);
  await report(app, 'SubagentStart', { agent_id: 'helper', agent_type: 'Explore' });
  const request = await ask(app, bash('make', { agent_id: 'helper' }));
  const outcome = request.outcome();
  expect(await request.shown()).toMatchObject({ answerable: true });

  const launched = { isAsync: true, status: 'async_launched', agentId: 'helper' };
  await report(app, 'PostToolUse', { ...delegation, tool_response: launched });
  expect(await outcome).toBeNull();
});

test('Away mode outlasts a restart', async () => {
  const app = await testApp();
  await app.act('/api/away', { away: true });
  await app.stop();

  expect(await (await testApp({ user: app.user })).get('/api/away')).toEqual({ away: true });
});

test("the card of a background subagent's request says that Away would bring it here", async () => {
  const app = await testApp();
  const request = await ask(app, { ...bash('make'), agent_id: 'helper' });
  expect(request.holdId).toBeUndefined();
  expect(await (await fetch(app.url)).text()).toContain('come here only with Away on');
});
