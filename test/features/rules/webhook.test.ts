import { expect, test } from 'vitest';
import { ASK, rulesApp, target } from './support.ts';

const rule = (webhook: string, when: object = { event: 'Stop' }, more = {}) => ({
  name: 'out',
  when,
  do: { webhook, ...more },
});
const messages = ({ requests }) => requests.map(({ body }) => body.message);
const stop = (app, last_assistant_message: string) => app.claude().report('Stop', { last_assistant_message });

test("each format has its own shape, and in each a session's text stays text with its credentials masked", async () => {
  const hook = await target();
  const when = { state: 'waiting' };
  const app = await rulesApp([
    { name: 'json', when: { event: 'PermissionRequest' }, do: { webhook: `${hook.url}/json` } },
    { name: 'slack', when, do: { webhook: `${hook.url}/slack`, format: 'slack' } },
    {
      name: 'ntfy',
      when,
      do: { webhook: `${hook.url}/ntfy/agents?auth=x`, format: 'ntfy', headers: { Authorization: 'Bearer t' } },
    },
  ]);
  const command = `echo <!channel> & ghp_${'a'.repeat(36)}\r\nX-Attach: 日本`;
  await app.claude().report('PermissionRequest', { cwd: '/<@U1>', tool_name: 'Bash', tool_input: { command } });
  await app.settle();

  const to = Object.fromEntries(hook.requests.map((request) => [request.path, request]));
  const [title, message] = ['<@U1> needs permission', 'Bash: echo <!channel> & [masked] X-Attach: 日本'];
  const { requests, machine_id } = await app.session('a');
  const url = `${app.url}/sessions/a/requests/${requests[0].id}?machine=${machine_id}`;
  expect(to['/json'].body).toMatchObject({
    url,
    version: 1,
    rule: 'json',
    message,
    session: { session_id: 'a', state: 'waiting', waiting_reason: 'permission_prompt' },
    event: { type: 'PermissionRequest', data: { tool_name: 'Bash' } },
  });
  expect(to['/slack'].body).toMatchObject({
    text: `&lt;@U1&gt; needs permission\nBash: echo &lt;!channel&gt; &amp; [masked] X-Attach: 日本\n${url}`,
    mrkdwn: false,
    link_names: false,
  });
  expect(to['/ntfy/?auth=x'].body).toEqual({ topic: 'agents', title, message, priority: 4, click: url });
  expect(to['/ntfy/?auth=x'].headers).toMatchObject({ authorization: 'Bearer t', 'content-type': 'application/json' });
  expect(JSON.stringify(hook.requests)).not.toContain('ghp_');
});

test('a failing webhook backs off, keeps its order and its id, and shows as a problem until it works', async () => {
  const hook = await target([[500], [503], [502]]);
  const app = await rulesApp([rule(`${hook.url}/secret`)]);
  await stop(app, 'one');
  await app.settle();
  const counts = [];
  for (const ms of [999, 1, 1999, 1]) {
    await app.settle(ms);
    counts.push(hook.requests.length);
  }
  expect(counts).toEqual([1, 2, 2, 3]);
  expect(app.problems()).toEqual([
    `Rule "out" failed: ${new URL(hook.url).host} answered 502. It tries again after 4s.`,
  ]);
  expect(await (await fetch(`${app.url}/logging`)).text()).toContain('answered 502');

  await stop(app, 'two');
  await app.settle(4000);
  expect(messages(hook)).toEqual(['one', 'one', 'one', 'one', 'two']);
  expect(new Set(hook.requests.map(({ body }) => body.id)).size).toBe(2);
  expect(app.problems()).toEqual([]);
});

test.each(['seconds', 'a date'])('Retry-After as %s is honoured', async (form) => {
  const replies = [];
  const hook = await target(replies);
  const app = await rulesApp([rule(hook.url)]);
  replies.push([429, { 'retry-after': form === 'seconds' ? '90' : new Date(app.clock.now() + 90_000).toUTCString() }]);
  await stop(app, 'one');
  await app.settle();
  await app.settle(88_000);
  expect(messages(hook)).toEqual(['one']);
  await app.settle(2000);
  expect(messages(hook)).toEqual(['one', 'one']);
});

test('what a dead target missed goes to its new address, except a wait that has been answered since', async () => {
  const [dead, alive] = [await target(), await target()];
  dead.close();
  const app = await rulesApp([rule(dead.url, { state: 'waiting' })]);
  for (const id of ['answered', 'open']) await app.claude(id).report('PermissionRequest', ASK);
  await app.settle();
  expect(app.problems()).toEqual([expect.stringContaining('could not be reached (ECONNREFUSED)')]);
  await app.claude('answered').report('PostToolUse', ASK);
  await app.stop();

  const again = await rulesApp([rule(alive.url, { state: 'waiting' })], { user: app.user, clock: app.clock });
  await again.settle(1000);
  expect(alive.requests.map(({ body }) => body.session.session_id)).toEqual(['open']);
});

test("the retry of an answered request's event is not sent because a later request waits", async () => {
  const hook = await target([[503]]);
  const app = await rulesApp([rule(hook.url, { event: 'PermissionRequest' })]);
  await app.claude().report('PermissionRequest', ASK);
  await app.settle();
  await app.claude().report('PostToolUse', ASK);
  await app.claude().report('PermissionRequest', { tool_name: 'Bash', tool_input: { command: 'git push' } });
  await app.settle(1000);
  expect(messages(hook)).toEqual(['Bash: npm publish', 'Bash: git push']);
});

test('"after" goes on counting across a restart', async () => {
  const hook = await target();
  const rules = [rule(hook.url, { state: 'waiting', after: 60 })];
  const app = await rulesApp(rules);
  await app.claude().report('PermissionRequest', ASK);
  await app.settle(50_000);
  await app.stop();
  await (await rulesApp(rules, { user: app.user, clock: app.clock })).settle(10_000);
  expect(messages(hook)).toEqual(['Bash: npm publish']);
});

test('a refusal or a redirect is not retried, and is logged without the secret part of the address', async () => {
  const hook = await target([
    [404, {}, 'Cannot POST /secret'],
    [302, { location: '/elsewhere' }],
  ]);
  const app = await rulesApp([rule(`${hook.url}/secret`)]);
  for (const text of ['one', 'two', 'three']) await stop(app, text);
  await app.settle();
  expect(messages(hook)).toEqual(['one', 'two', 'three']);
  expect((await app.events({ type: 'RuleFailure' })).map(({ summary }) => summary)).toEqual([
    expect.stringMatching(/answered 404 \(Cannot POST \/…\)/),
    expect.stringMatching(/answered 302/),
  ]);
});

test('a target that never answers holds up no hook and no other rule, and is sent to again after a restart', async () => {
  const [stuck, other] = [await target(['hang']), await target()];
  const rules = [rule(stuck.url, undefined, { timeout: 3600 }), { ...rule(other.url), name: 'other' }];
  const app = await rulesApp(rules);
  for (const text of ['one', 'two']) await stop(app, text);
  await app.runUntil(() => stuck.requests.length === 1 && other.requests.length === 2);
  await app.stop();
  await (await rulesApp(rules, { user: app.user, clock: app.clock })).settle();
  expect(messages(stuck)).toEqual(['one', 'one', 'two']);
});

test('a silent target times out, and a full queue drops its oldest and says so', async () => {
  const hook = await target(['hang']);
  const app = await rulesApp([rule(hook.url, undefined, { timeout: 0.2 })]);
  await stop(app, 'first');
  await app.settle();
  const arrival = { name: 'Stop', payload: { session_id: 'a' }, machineId: app.parts.machines.localId, trusted: true };
  await Promise.all(Array.from({ length: 1004 }, () => app.parts.receive(arrival)));
  await app.settle();
  expect(app.problems()).toEqual([
    expect.stringContaining('no answer in 0.2 s'),
    expect.stringContaining('dropped its 5 oldest'),
  ]);
  await app.stop();
  const without = await rulesApp([], { user: app.user });
  expect(without.problems()).toEqual(['Dropped 1000 unsent notice(s) of rules that are no longer set.']);
});
