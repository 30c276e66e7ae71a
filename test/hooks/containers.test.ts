import * as fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { shippedFile } from '../../src/config/paths.ts';
import { SenderClocks } from '../../src/hooks/sender-clocks.ts';
import { testApp } from '../support/app.ts';
import { addProgram, heldRequest, hooksIn, SILENT, waiting } from '../support/hooks.ts';
import { stranger } from '../support/stranger.ts';
import { newUser } from '../support/user.ts';
import { until } from '../support/wait.ts';

const REQUEST = { prompt_id: 'p', tool_name: 'Bash', tool_input: { command: 'ls' } };

/** Another machine, which has nothing of Headspace's but the script as it is shipped. */
function container(hub, name = 'böx') {
  const user = newUser({
    env: { HEADSPACE_URL: `${hub.url}/`, HEADSPACE_TOKEN: hub.ingestToken(), HEADSPACE_MACHINE: name },
  });
  const fire = (slug: string, payload = {}, env = {}) =>
    execa(shippedFile('bin/notify.sh'), [slug], {
      input: JSON.stringify({ session_id: 'a', cwd: '/work/shop', ...payload }),
      env: { ...user.env, ...env },
      extendEnv: false,
    });
  return { ...user, fire };
}
const messagesIn = async (hub) => (await hooksIn(hub)).map(({ data }) => data.message);
const unreachable = async () => {
  const { url, close } = await stranger(() => {});
  close();
  return { HEADSPACE_URL: url };
};

test('every event is POSTed under its machine, past any proxy, with the token on no command line', async () => {
  const hub = await testApp({ env: { HEADSPACE_SERVER_REQUIRE_TOKEN: 'true' } });
  const box = container(hub);
  const proxy = await stranger((_, response) => response.end());
  addProgram(box, 'curl', `echo "$*" >>'${box.root}/calls'; exec curl "$@"`);
  // As an env file that was saved on Windows gives it.
  const env = { HEADSPACE_TOKEN: `${hub.ingestToken()}\r`, http_proxy: proxy.url, TMUX_PANE: '%1' };
  for (const slug of ['user-prompt-submit', 'pre-tool-use'])
    expect(await box.fire(slug, REQUEST, env)).toMatchObject(SILENT);

  const [session] = hub.parts.tracker.cards();
  expect([hub.parts.machines.labelOf(session.machineId), session.status.state, session.calls.length]).toEqual([
    'böx',
    'processing',
    1,
  ]);
  expect([session.attributes.process, session.attributes.terminal]).toEqual([undefined, undefined]);
  expect([waiting(box), proxy.requests]).toEqual([[], []]);
  expect(fs.readFileSync(join(box.root, 'calls'), 'utf8')).not.toContain(hub.ingestToken());
});

test('a user with no home to write to is served from the temporary folder', async () => {
  const hub = await testApp();
  const box = container(hub);
  const env = { HOME: '/dev/null', TMPDIR: box.root };
  for (const message of ['1', '2']) expect(await box.fire('notification', { message }, env)).toMatchObject(SILENT);
  expect([await messagesIn(hub), (await hub.agents()).length]).toEqual([['1', '2'], 1]);
});

test('two machines with one name stay apart', async () => {
  const hub = await testApp();
  for (const box of [container(hub, 'dev'), container(hub, 'dev')]) await box.fire('session-start');
  expect((await hub.agents()).map(({ machine }) => machine).sort()).toEqual(['dev', 'dev (2)']);
});

test('after an outage a later hook sends the rest on: once, in order, at their own times and holding nothing', async () => {
  const hub = await testApp();
  const box = container(hub);
  const down = await unreachable();
  const slugs = ['session-start', 'user-prompt-submit', 'permission-request'];
  for (const slug of slugs) expect(await box.fire(slug, { ...REQUEST, message: slug }, down)).toMatchObject(SILENT);
  const recovery = Date.now();
  // As if the reply to this one had been lost on its way back.
  const first = join(box.paths.outbox, waiting(box)[0]);
  const bytes = fs.readFileSync(first);
  const sendOn = () =>
    until(async () => (await box.fire('notification')) && waiting(box).length === 0, 'an empty outbox');
  await sendOn();
  fs.writeFileSync(first, bytes);
  await sendOn();

  const backlog = (await hooksIn(hub)).filter(({ type }) => type !== 'Notification');
  expect(backlog.map(({ data }) => data.message)).toEqual(slugs);
  expect(Date.parse(backlog.at(-1).at)).toBeLessThanOrEqual(recovery);
  expect((await hub.session('a')).requests).toMatchObject([{ answerable: false }]);
});

test('a long backlog takes several hooks, each of which still reports its own event', async () => {
  const hub = await testApp();
  const box = container(hub);
  const down = await unreachable();
  for (const message of ['1', '2', '3']) await box.fire('notification', { message }, down);
  addProgram(box, 'curl', 'sleep 1.1; exec curl "$@"');
  await box.fire('notification', { message: 'own' });
  expect([await messagesIn(hub), waiting(box).length]).toEqual([['1', 'own'], 2]);
});

test('a clock that is a day behind, and counts whole seconds, still gives live events in order', async () => {
  const hub = await testApp();
  const box = container(hub);
  addProgram(box, 'date', 'echo "$(($(date +%s) - 86400)).%N"');
  const messages = ['1', '2', '3', '4'];
  for (const message of messages) await box.fire('notification', { message });
  expect(await messagesIn(hub)).toEqual(messages);
  expect(Date.now() - Date.parse((await hooksIn(hub))[0].at)).toBeLessThan(3_600_000);
});

test("noise in a machine's skew swaps no events, and a clock that is set is followed", () => {
  const clocks = new SenderClocks();
  expect([clocks.toLocal('a', 1000, 40), clocks.toLocal('a', 1001, 5)]).toEqual([1000, 1001]);
  expect([clocks.toLocal('a', 1000, 60_040), clocks.toLocal('a', 1001, 60_005)]).toEqual([61_040, 61_041]);
  expect(clocks.toLocal('b', 1000, 0)).toBe(1000);
});

test("a container's request is answered from the dashboard, while its other hooks go on", async () => {
  const hub = await testApp();
  const box = container(hub);
  const hook = box.fire('permission-request', REQUEST);
  const { id } = await heldRequest(hub);
  expect(await box.fire('notification')).toMatchObject(SILENT);
  await hub.act(`/api/sessions/a/requests/${id}`, { decision: 'allow' });
  expect(JSON.parse((await hook).stdout).hookSpecificOutput.decision).toEqual({ behavior: 'allow' });
});

test('a container gets its brief after a compaction, and another machine gets nothing of it', async () => {
  const hub = await testApp();
  const box = container(hub);
  await box.fire('user-prompt-submit', { prompt: 'Never touch the tax tables' });
  expect((await container(hub).fire('session-start', { source: 'compact' })).stdout).not.toContain('tax tables');
  const { stdout } = await box.fire('session-start', { source: 'compact' });
  expect(JSON.parse(stdout).hookSpecificOutput.additionalContext).toContain('Never touch the tax tables');
});

test.each([
  ['with no token', { HEADSPACE_TOKEN: '' }],
  ['under -p', { CLAUDE_CODE_ENTRYPOINT: 'sdk-cli' }],
  ['with nobody at the terminal', { CLAUDE_CODE_ENTRYPOINT: 'cli', CLAUDE_CODE_SESSION_ATTENDED: '0' }],
])('%s a request shows, but is not held', async (_, env) => {
  const hub = await testApp();
  expect(await container(hub).fire('permission-request', REQUEST, env)).toMatchObject(SILENT);
  expect((await hub.session('a')).requests).toMatchObject([{ answerable: false }]);
});

test('a wrong token, or a stranger at the address, loses nothing and prints nothing', async () => {
  const hub = await testApp();
  const box = container(hub);
  const other = await stranger(({ headers }, response) => response.end(JSON.stringify(headers)));
  expect(await box.fire('notification', { message: '1' }, { HEADSPACE_URL: other.url })).toMatchObject(SILENT);
  expect(await box.fire('notification', { message: '2' }, { HEADSPACE_TOKEN: 'wrong' })).toMatchObject(SILENT);
  expect([other.requests.length, waiting(box).length, await hub.agents()]).toEqual([1, 2, []]);
});

test('an event that is refused holds up no other, and the server is told of it', async () => {
  const hub = await testApp();
  const box = container(hub);
  expect(await box.fire('stop', { session_id: '../x' })).toMatchObject(SILENT);
  expect(hub.parts.machines.all()).toHaveLength(1);
  await box.fire('notification', { message: 'next' });
  expect([await messagesIn(hub), waiting(box)]).toEqual([['next'], []]);
  expect((await hub.get('/hook/status')).problems).toEqual([
    expect.stringMatching(/^böx dropped 1 of its hook events/),
  ]);
  expect(fs.readFileSync(join(box.paths.home, 'last-refused.json'), 'utf8')).toContain('../x');
});

test('a frozen server costs one wait: later hooks send in the background until it answers', async () => {
  const hub = await testApp();
  const box = container(hub);
  const frozen = await stranger(() => {});
  expect(await box.fire('notification', { message: '1' }, { HEADSPACE_URL: frozen.url })).toMatchObject(SILENT);
  expect(await box.fire('notification', { message: '2' }, { HEADSPACE_URL: frozen.url })).toMatchObject(SILENT);
  // The hook has returned, and its request is still open.
  await until(() => frozen.requests.length === 2, 'the second request');
  expect(frozen.requests[1].socket.destroyed).toBe(false);
  frozen.close();

  await until(async () => (await box.fire('stop')) && waiting(box).length === 0, 'an empty outbox');
  expect((await messagesIn(hub)).filter(Boolean)).toEqual(['1', '2']);
  expect(fs.existsSync(join(box.paths.home, 'stalled'))).toBe(false);
});
