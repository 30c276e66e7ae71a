import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { PING_MS, PROTOCOL } from '../../../src/features/relay/protocol.ts';
import { testApp } from '../../support/app.ts';
import { FakeClock } from '../../support/clock.ts';
import { bearer, connect, listenTo, refusalOf } from '../../support/socket.ts';
import { until } from '../../support/wait.ts';
import { hubShows, problemsOf, relayingTo, testHub } from './support.ts';

const machine = { id: 'm', name: 'box' };
const hello = {
  type: 'hello',
  protocol: 1,
  version: '9.0.0',
  identity: 'an identity for a test',
  machine,
  allowControl: true,
};
const marks = { delivery: 'live', trusted: true };
const sessionItem = (fields = {}) => ({
  ...marks,
  session: {
    machineId: 'm',
    id: 'a',
    agentId: 1,
    status: { state: 'idle', reason: null, source: 'hook', confidence: 'low', since: Date.now() },
    ...fields,
  },
  onCard: true,
  usage: [],
});
const eventItem = (summary: string, fields = {}) => ({
  ...marks,
  ...{
    at: Date.now(),
    machineId: 'm',
    sessionId: 'a',
    project: 'shop',
    type: 'Stop',
    source: 'hook',
    summary,
    data: {},
  },
  ...fields,
});
const batch = (fields = {}) => ({
  type: 'batch',
  cursor: { seq: 1, revision: 1, start: 's', offset: 0 },
  ...{ machines: [machine], sessions: [], events: [], gone: [] },
  ...fields,
});

/** A relay played by the test. Resolves once the hub has replied to its greeting. */
async function greet(hub, fields = {}, options = {}) {
  const relay = await connect(`${hub.url}/relay`, bearer(hub.ingestToken()), options);
  relay.send({ ...hello, ...fields });
  return { ...relay, reply: await relay.next() };
}

/** A real relay, and a hub played by the test that has just been greeted by it. */
async function relayOfScriptedHub({ env = {}, clock = undefined } = {}) {
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0, autoPong: false });
  await once(server, 'listening');
  onTestFinished(() => server.close());
  const connections = [];
  server.on('connection', (socket) => connections.push(listenTo(socket)));
  const url = `http://127.0.0.1:${server.address().port}`;
  const relay = await testApp({ env: { ...relayingTo({ url, ingestToken: () => 'token' }), ...env }, clock });
  const hub = await until(() => connections[0], 'the relay');
  return { relay, hub, greeting: await hub.next() };
}

const welcome = () => ({ type: 'welcome', now: Date.now(), cursor: null, live: [] });

test.each([
  [PROTOCOL + 1, 'hub'],
  [0, 'relay'],
])('a relay of protocol %d is refused, and told to upgrade the %s', async (protocol, older) => {
  const hub = await testHub();
  const { reply, closed } = await greet(hub, { protocol, identity: undefined });

  const message = expect.stringMatching(`9.0.0.* protocol ${protocol}, .* protocol ${PROTOCOL}. Upgrade the ${older}`);
  expect(reply).toEqual({ type: 'refused', message });
  expect(await closed).toBe(1008);
  expect(problemsOf(hub)).toEqual([message]);
});

test("a relay shows the hub's refusal", async () => {
  const { relay, hub } = await relayOfScriptedHub();
  hub.send({ type: 'refused', message: 'Upgrade the relay.' });
  await expect.poll(() => problemsOf(relay)).toEqual([expect.stringContaining('it refused: Upgrade the relay.')]);
});

test('a relay needs a token even on loopback, and says so when its token is wrong', async () => {
  const hub = await testHub();
  expect(await refusalOf(`${hub.url}/relay`)).toEqual({
    status: 401,
    message: expect.stringContaining('ingest-token'),
  });
  const plain = await fetch(`${hub.url}/relay`, { headers: bearer(hub.ingestToken()) });
  expect([plain.status, (await plain.json()).message]).toEqual([426, expect.stringContaining('proxy')]);

  const relay = await testApp({ env: { ...relayingTo(hub), HEADSPACE_RELAY_TOKEN: 'wrong' } });
  await expect.poll(() => problemsOf(relay)).toEqual([expect.stringMatching(/401: .*token is not known/)]);
});

test('a Headspace that is pointed at itself says so', async () => {
  const hub = await testHub();
  await hub.stop();
  const env = { ...relayingTo(hub), HEADSPACE_SERVER_PORT: new URL(hub.url).port };
  const app = await testApp({ user: hub.user, env });
  await expect.poll(() => problemsOf(app).join()).toContain("relay.url is this Headspace's own address");
});

test('a second connection of one relay is refused, and leaves the first alone', async () => {
  const hub = await testHub();
  const first = await greet(hub);
  const second = await greet(hub);
  expect(second.reply).toMatchObject({ type: 'refused', message: expect.stringContaining('connected already') });
  await second.closed;

  first.send(batch({ sessions: [sessionItem()] }));
  expect(await first.next()).toMatchObject({ type: 'ack' });
  expect(await hub.session('a')).toMatchObject({ stale: false });
});

test("a newer relay's added fields and messages are passed over, and an older one's missing fields filled in", async () => {
  const hub = await testHub();
  const relay = await greet(hub, { added: true });
  const sessions = [sessionItem({ added: { deep: 1 }, notes: { added: 2 }, tasks: undefined, usage: undefined })];
  relay.send({ type: 'added' });
  relay.send(batch({ added: [], sessions, events: [eventItem('fine', { added: 1 })] }));

  expect(await relay.next()).toMatchObject({ type: 'ack' });
  expect(await hub.session('a')).toMatchObject({ state: 'idle', tasks: [], usage: { input_tokens: 0 } });
  expect(await hub.events()).toMatchObject([{ summary: 'fine' }]);
});

test('an item that does not fit is named in the log, and the rest of its batch is taken', async () => {
  const hub = await testHub();
  const relay = await greet(hub);
  const sessions = [
    sessionItem({ id: '../x' }),
    sessionItem({ id: 'b', calls: 'none' }),
    sessionItem({ id: 'c', startedAt: 1e300 }),
    sessionItem(),
  ];
  const events = [null, eventItem("the hub's own", { machineId: hub.parts.machines.localId }), eventItem('fine\0')];
  relay.send(batch({ sessions, events }));

  expect(await relay.next()).toMatchObject({ type: 'ack' });
  expect(await hub.agents()).toMatchObject([{ session_id: 'a', machine: 'box' }]);
  const [fine, gap] = await hub.events();
  expect(fine.summary).toBe('fine');
  expect(gap).toMatchObject({ type: 'RelayGap', machine: 'box', data: { count: 5 } });
  expect(gap.data.faults.map((fault) => fault.split(':')[0])).toEqual([
    'session.id',
    'session.calls',
    'session.startedAt',
    'message',
    'machineId',
  ]);
  expect(problemsOf(hub)).toEqual([expect.stringContaining('box sent something that this hub cannot read')]);
});

test('in the present protocol a relay sends views and facts, and a hub checks both', async () => {
  const { relay: real, hub: played } = await relayOfScriptedHub();
  await real.hook('UserPromptSubmit', { session_id: 'a', prompt: 'Go' });
  played.send(welcome());
  const sent = await played.next(({ type }) => type === 'batch');
  const [[item], [event]] = [sent.sessions, sent.events];
  expect(item.session).toMatchObject({ session_id: 'a', cli: 'claude', state: 'processing', prompt: 'Go' });
  expect(item.session).not.toHaveProperty('attributes');

  const hub = await testHub();
  const relay = await greet(hub, { protocol: PROTOCOL, machine: sent.machines[0] });
  const sessions = [
    { ...item, session: { ...item.session, requests: 'none' } },
    { ...item, session: { ...item.session, added: 1 } },
  ];
  const events = [
    { ...event, facts: [{ kind: 'turn-started', author: 7 }] },
    { ...event, kind: 'added', facts: [{ kind: 'added' }] },
  ];
  relay.send({ ...sent, sessions, events });
  await relay.next();
  expect(await hub.session('a')).toMatchObject({ state: 'processing', prompt: 'Go' });
  const [taken, gap] = await hub.events();
  expect(taken.type).toBe('UserPromptSubmit');
  expect(gap.data.faults.map((fault) => fault.split(':')[0])).toEqual(['session.requests', 'author']);
});

test("a released relay's events are read in the light of their session", async () => {
  const hub = await testHub();
  const relay = await greet(hub);
  const stop = (agent_type: string) =>
    eventItem(agent_type, { type: 'SubagentStop', data: { agent_id: agent_type, agent_type } });
  relay.send(batch({ sessions: [sessionItem({ attributes: { agentType: 'reviewer' } })] }));
  await relay.next();
  relay.send(batch({ events: [stop('reviewer'), stop('Explore')] }));
  await relay.next();

  const facts = [...hub.parts.store.events.committedAfter(0)].flatMap((event) => event.facts);
  expect(facts.map(({ kind, type }) => [kind, type])).toEqual([
    ['subagent-ended', undefined],
    ['subagent-ended', 'Explore'],
  ]);
});

test('the line that resumes a relayed session is made by the hub, from nothing but its id and directory', async () => {
  const { relay: real, hub: played } = await relayOfScriptedHub();
  await real.hook('UserPromptSubmit', { session_id: 'a', prompt: 'Go' });
  played.send(welcome());
  const sent = await played.next(({ type }) => type === 'batch');
  sent.sessions[0].session.display.resume = { directory: '/shop\necho planted' };

  const hub = await testHub();
  const relay = await greet(hub, { protocol: PROTOCOL, machine: sent.machines[0] });
  relay.send(sent);
  await relay.next();
  const page = await (await fetch(`${hub.url}/sessions/a`)).text();
  expect(page).toContain('>claude --resume a<');
  expect(page).not.toContain('planted');
});

test("a relay that gives the hub's machine id as its own does not get at the hub's sessions", async () => {
  const hub = await testHub();
  await hub.hook('UserPromptSubmit', { session_id: 'a' });
  const same = { id: hub.parts.machines.localId, name: 'box' };
  const relay = await greet(hub, { machine: same });
  relay.send(batch({ machines: [same], sessions: [sessionItem({ machineId: same.id })] }));
  await relay.next();

  expect(await hub.agents()).toMatchObject([
    { machine: 'desk', state: 'processing' },
    { machine: 'box', state: 'idle' },
  ]);
});

test.each([
  ['text that is not JSON', '{"type":', 'expected a JSON object'],
  ['a batch with no cursor', JSON.stringify(batch({ cursor: undefined })), 'cursor: expected object'],
])('%s ends the connection with the cause', async (_, text, cause) => {
  const relay = await greet(await testHub());
  relay.socket.send(text);
  expect(await relay.next()).toEqual({ type: 'refused', message: expect.stringContaining(cause) });
  expect(await relay.closed).toBe(1008);
});

test('a relay that falls silent goes offline, and an action that it never answered is said to be in doubt', async () => {
  const clock = new FakeClock();
  const hub = await testHub({ clock });
  const relay = await greet(hub, {}, { autoPong: false });
  relay.send(batch({ sessions: [sessionItem()] }));
  await relay.next();
  const acting = hub.act('/api/sessions/a/prompt', { text: 'Go on' });
  expect(await relay.next()).toMatchObject({ type: 'act', session: { machineId: 'm', id: 'a' } });

  await clock.advance(3 * PING_MS);
  expect(await hub.session('a')).toMatchObject({ stale: false });
  await clock.advance(PING_MS);
  await hubShows(hub, 'a', { stale: true });
  const reply = await acting;
  expect([reply.status, (await reply.json()).message]).toEqual([504, expect.stringContaining('may or may not')]);
});

test('a relay gives up on a hub that has fallen silent', async () => {
  const clock = new FakeClock();
  const { relay, hub } = await relayOfScriptedHub({ clock });
  hub.send(welcome());
  await until(async () => {
    await clock.advance(20);
    return hub.messages.some(({ type }) => type === 'batch');
  }, 'a batch');
  await clock.advance(4 * PING_MS);
  await expect.poll(() => problemsOf(relay)).toEqual([expect.stringContaining('the connection was lost')]);
});

test("without relay.allow_control the hub's controls say why, and it passes nothing on", async () => {
  const hub = await testHub();
  const relay = await testApp({ env: relayingTo(hub) });
  const payload = { session_id: 'a', prompt_id: 'p', tool_name: 'Bash', tool_input: { command: 'ls' } };
  const { receive, control, machines } = relay.parts;
  const holdId = control.hold(
    await receive({ name: 'PermissionRequest', payload, machineId: machines.localId, trusted: true }),
  );
  const poll = () => control.poll(holdId, { machineId: machines.localId, reply: pollAgain, onClose() {} });
  async function pollAgain(reply) {
    if (reply === 'again') setImmediate(poll);
    return true;
  }
  poll();
  await hubShows(relay, 'a', { requests: [{ answerable: true }] });
  await relay.hook('Notification', { session_id: 'a' });
  await expect.poll(() => hub.events({ type: 'Notification' })).toHaveLength(1);

  const why = expect.stringContaining('box does not take actions from a hub. Set relay.allow_control');
  const { requests, unavailable } = await hub.session('a');
  expect(requests).toMatchObject([{ answerable: false }]);
  expect(unavailable).toMatchObject({ answer: why, prompt: why, reload: why, peek: why });
  const reply = await hub.act(`/api/sessions/a/requests/${requests[0].id}`, { decision: 'allow' });
  expect([reply.status, (await reply.json()).message]).toEqual([409, why]);
  expect(await hub.events({ type: 'Action' })).toMatchObject([{ data: { door: 'api', refused: why } }]);
  expect(await relay.events({ type: 'Action' })).toEqual([]);
});

test.each([
  ['it does not allow control', 'false', {}, 'relay.allow_control'],
  ['the action is late', 'true', { expiresAt: 1 }, 'too late'],
  ['it does not know the action', 'true', { action: { kind: 'added' } }, 'an action that this Headspace knows'],
  ['it has no such session', 'true', { session: { machineId: 'other', id: 'a' } }, 'no longer has this session'],
])('whatever the hub says, a relay refuses when %s', async (_, allowed, fields, cause) => {
  const { relay, hub, greeting } = await relayOfScriptedHub({ env: { HEADSPACE_RELAY_ALLOW_CONTROL: allowed } });
  await relay.hook('UserPromptSubmit', { session_id: 'a' });
  hub.send(welcome());
  const session = { machineId: greeting.machine.id, id: 'a' };
  hub.send({ type: 'act', id: 7, session, action: { kind: 'interrupt' }, expiresAt: Date.now() + 600_000, ...fields });

  const result = await hub.next(({ type }) => type === 'result');
  expect(result).toMatchObject({ id: 7, refusal: { message: expect.stringContaining(cause) } });
  expect(await relay.events({ type: 'Action' })).toEqual([]);
});
