import { copyFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DAY_MS, systemClock } from '../../../src/lib/clock.ts';
import { testApp } from '../../support/app.ts';
import { FakeClock } from '../../support/clock.ts';
import { transcriptLines } from '../../support/lines.ts';
import { bearer } from '../../support/socket.ts';
import { appendTranscript, standIn } from '../../support/stand-in.ts';
import { newUser } from '../../support/user.ts';
import { target, writeRules } from '../rules/support.ts';
import { hubShows, pair, problemsOf, relayingTo, testHub } from './support.ts';

const HOUR_MS = 3_600_000;
const a = { session_id: 'a', cwd: '/work/shop' };
const bash = { tool_name: 'Bash', tool_input: { command: 'npm test' } };

const notices = async (app) => (await app.events({ type: 'Notification' })).map(({ summary }) => summary);

/** Each entry and each change of state that a hub publishes, with its marks. */
function publishedBy(hub) {
  const published = {};
  hub.parts.tracker.subscribe(({ session, previous, entries, delivery, trusted }) => {
    for (const { summary } of entries) published[summary] = { delivery, trusted };
    if (session?.status.state !== previous?.status.state)
      published[`${session.id} ${session.status.state}`] = { delivery, trusted };
  });
  return published;
}

test("the hub shows a relay's session and events as the relay does, under the relay's name", async () => {
  const { hub, relay } = await pair();
  await hub.hook('SessionStart', { session_id: 'own', cwd: '/work/shop' });
  await relay.hook('UserPromptSubmit', { ...a, prompt: 'Run the tests' });
  await relay.hook('PreToolUse', { ...a, ...bash, tool_use_id: 't1' });
  await relay.hook('PermissionRequest', { ...a, ...bash });

  const { machine_id, agent_id, unavailable, ...shown } = await relay.session('a');
  await hubShows(hub, 'a', { ...shown, machine: 'box', agent_id: 2, stale: false, state: 'waiting' });
  const gist = ({ at, type, summary, source, project }) => ({ at, type, summary, source, project });
  await expect
    .poll(async () => (await hub.events({ machine: 'box' })).map(gist))
    .toEqual((await relay.events()).map(gist));
  expect((await hub.events({ machine: 'box', type: 'StateChange' })).map(({ data }) => data.agent_id)).toEqual([2, 2]);
  expect(await hub.events({ q: 'tests' })).toMatchObject([{ machine: 'box', type: 'UserPromptSubmit' }]);
});

test('sessions succeed one another on the same cards as on the relay, also in an outage', async () => {
  const { hub, relay, tunnel } = await pair();
  await relay.hook('SessionStart', a);
  await hubShows(hub, 'a', { state: 'idle' });

  tunnel.cut();
  await relay.hook('SessionEnd', a);
  await relay.hook('SessionStart', { ...a, session_id: 'b' });
  await relay.hook('SessionEnd', { ...a, session_id: 'b' });
  await relay.hook('UserPromptSubmit', { ...a, session_id: 'c' });
  await relay.hook('Notification', { ...a, session_id: 'b' });
  tunnel.mend();

  await hubShows(hub, 'b', { state: 'ended', agent_id: 1 });
  expect(await hub.agents()).toMatchObject([{ session_id: 'c', agent_id: 1, state: 'processing' }]);
  expect(await hub.session('a')).toMatchObject({ state: 'ended', agent_id: 1 });
});

test('a card that the hub has pruned is made anew when the relay uses it again, and the others stay', async () => {
  const { hub, relay } = await pair();
  for (const name of ['SessionStart', 'SessionEnd']) await relay.hook(name, a);
  await hubShows(hub, 'a', { agent_id: 1, state: 'ended' });
  await relay.hook('SessionStart', { session_id: 'live' });
  await hubShows(hub, 'live', { agent_id: 2 });
  const { tracker, store } = hub.parts;
  await tracker.commit((batch) => batch.forgetEnded(Date.now() + 1000, 100));
  expect(await tracker.commit(() => store.relay.prune(Date.now(), 100))).toBe(1);

  await relay.hook('SessionStart', { ...a, session_id: 'b' });
  await relay.hook('UserPromptSubmit', { session_id: 'live' });
  await expect
    .poll(() => hub.agents())
    .toMatchObject([
      { session_id: 'live', agent_id: 2, state: 'processing' },
      { session_id: 'b', agent_id: 3 },
    ]);
});

test('two machines with one name, and one session id, stay apart across a restart of the hub', async () => {
  const hub = await testHub();
  const [first, second] = [await testApp({ env: relayingTo(hub, 'desk') }), newUser()];
  await first.hook('UserPromptSubmit', a);
  await hubShows(hub, 'a', { machine: 'desk (2)' });
  await (await testApp({ env: relayingTo(hub, 'desk'), user: second })).hook('Stop', a);
  const cards = async (app) => (await app.agents()).map(({ machine, state }) => `${machine} ${state}`).sort();
  await expect.poll(() => cards(hub)).toEqual(['desk (2) processing', 'desk (3) idle']);
  expect((await fetch(`${hub.url}/api/sessions/a`)).status).toBe(409);

  await hub.stop();
  const again = await testHub({ user: hub.user });
  expect(await cards(again)).toEqual(['desk (2) processing', 'desk (3) idle']);
  expect(await again.get('/api/sessions/a?machine=desk (3)')).toMatchObject({ state: 'idle', stale: true });
});

test('a machine that is cut off is offline with stale cards, and is never shown fresh with its old state', async () => {
  const { hub, relay, tunnel } = await pair();
  await relay.hook('PermissionRequest', { ...a, ...bash });
  await hubShows(hub, 'a', { state: 'waiting', stale: false });

  tunnel.cut();
  await hubShows(hub, 'a', { state: 'waiting', stale: true });
  expect((await hub.get('/api/machines')).machines).toMatchObject([
    { machine: 'desk', kind: 'local', online: true },
    { machine: 'box', kind: 'relay', online: false },
  ]);
  expect(await (await hub.act('/api/sessions/a/interrupt')).json()).toMatchObject({ message: 'box is offline.' });
  await expect
    .poll(() => problemsOf(relay))
    .toEqual([expect.stringContaining(`Cannot relay to the hub at ${tunnel.url}`)]);

  // More than one batch of other sessions is ahead of it in the order of change.
  await Promise.all(Array.from({ length: 120 }, (_, n) => relay.hook('SessionStart', { session_id: `old-${n}` })));
  await Promise.all(Array.from({ length: 120 }, (_, n) => relay.hook('SessionEnd', { session_id: `old-${n}` })));
  await relay.hook('SessionEnd', a);
  const stateOnceOnline = new Promise((resolve) =>
    hub.parts.machines.changed.subscribe(({ id }) =>
      queueMicrotask(() => resolve(hub.parts.tracker.session(id, 'a').status.state)),
    ),
  );
  tunnel.mend();
  expect(await stateOnceOnline).toBe('ended');
  await expect.poll(() => problemsOf(relay)).toEqual([]);
  await expect.poll(() => hub.events({ type: 'StateChange' })).toHaveLength(242);
  expect((await hub.events({ type: 'StateChange' })).filter(({ data }) => data.agent_id === null)).toEqual([]);
});

test("a machine's sessions end once it has been offline for hooks.session_timeout, and come back with it", async () => {
  const clock = new FakeClock();
  const { hub, relay, tunnel } = await pair({ hub: { clock, env: { HEADSPACE_HOOKS_SESSION_TIMEOUT: '900' } } });
  await relay.hook('PermissionRequest', { ...a, ...bash });
  await hubShows(hub, 'a', { state: 'waiting' });
  tunnel.cut();
  await hubShows(hub, 'a', { stale: true });

  await clock.advance(HOUR_MS / 6);
  expect(await hub.session('a')).toMatchObject({ state: 'waiting' });
  await clock.advance(HOUR_MS / 6);
  await hubShows(hub, 'a', { state: 'ended', end_reason: 'machine_offline', confidence: 'low', requests: [] });

  tunnel.mend();
  await hubShows(hub, 'a', { state: 'waiting', stale: false, agent_id: 1 });
});

test.each([-3 * HOUR_MS, 400 * DAY_MS])(
  "times from a clock that is off by %d ms are shown on the hub's",
  async (skew) => {
    const clock = { ...systemClock, now: () => Date.now() + skew };
    const { hub, relay, tunnel } = await pair({ relay: { clock } });
    const published = publishedBy(hub);
    const before = Date.now();
    await relay.hook('UserPromptSubmit', { ...a, prompt: 'Go' });
    await relay.hook('PermissionRequest', { ...a, tool_name: 'Remind', tool_input: { at: 5, dueAt: 6 } });
    await hubShows(hub, 'a', { state: 'waiting', requests: [{ tool_input: { at: 5, dueAt: 6 } }] });
    await expect.poll(() => published.Go?.delivery).toBe('live');

    const session = await hub.session('a');
    const { started_at, state_since, last_active_at, requests } = session;
    for (const time of [started_at, state_since, last_active_at, requests[0].since, (await hub.events())[0].at]) {
      expect(Date.parse(time)).toBeGreaterThan(before - 10_000);
      expect(Date.parse(time)).toBeLessThan(Date.now() + 10_000);
    }

    tunnel.cut();
    await hubShows(hub, 'a', { stale: true });
    tunnel.mend();
    await hubShows(hub, 'a', session);
  },
);

test('events and changes of state keep their trust, and are live only while they are news', async () => {
  let ahead = 0;
  const clock = { ...systemClock, now: () => Date.now() + ahead };
  const { hub, relay, tunnel } = await pair({ hub: { clock }, relay: { clock } });
  const published = publishedBy(hub);
  await relay.trustedHook('UserPromptSubmit', { ...a, prompt: 'with a token' });
  await relay.hook('UserPromptSubmit', { session_id: 'b', prompt: 'with none' });
  await expect
    .poll(() => published)
    .toMatchObject({
      'with a token': { delivery: 'live', trusted: true },
      'a processing': { delivery: 'live', trusted: true },
      'with none': { delivery: 'live', trusted: false },
      'b processing': { delivery: 'live', trusted: false },
    });

  tunnel.cut();
  await relay.trustedHook('Stop', { ...a, last_assistant_message: 'in the outage' });
  ahead = 60_000;
  await relay.trustedHook('Notification', { ...a, message: 'as it ends' });
  await relay.hook('UserPromptSubmit', { session_id: 'mixed' });
  await relay.trustedHook('Stop', { session_id: 'mixed' });
  const late = { 'x-headspace-time': '1000', 'x-headspace-now': '31000' };
  await relay.post('/hook/stop', { session_id: 'b', last_assistant_message: 'late' }, late);
  tunnel.mend();
  await expect
    .poll(() => published)
    .toMatchObject({
      'in the outage': { delivery: 'backlog', trusted: true },
      'a idle': { delivery: 'backlog' },
      'as it ends': { delivery: 'live' },
      late: { delivery: 'backlog' },
      'b idle': { delivery: 'backlog' },
      'mixed idle': { delivery: 'live', trusted: false },
    });
});

test("the hub's rules fire for what happens on a relay now, and not for what an outage held back", async () => {
  let ahead = 0;
  const clock = { ...systemClock, now: () => Date.now() + ahead };
  const [user, webhook] = [newUser(), await target()];
  writeRules(user, [{ name: 'waits', when: { state: 'waiting', machine: 'box' }, do: { webhook: webhook.url } }]);
  const { hub, relay, tunnel } = await pair({ hub: { user, clock }, relay: { clock } });
  tunnel.cut();
  await relay.hook('PermissionRequest', { ...bash, session_id: 'held-back' });
  await relay.hook('Stop', { session_id: 'held-back' });
  ahead = 60_000;
  tunnel.mend();
  await hubShows(hub, 'held-back', { state: 'idle' });

  await relay.hook('PermissionRequest', { ...bash, session_id: 'just-now' });
  await expect.poll(() => JSON.stringify(webhook.requests)).toContain('just-now');
  expect(webhook.requests).toHaveLength(1);
});

test("the hub's rules do not tell of a wait that was answered while its relay was offline", async () => {
  const [user, webhook, clock] = [newUser(), await target(), new FakeClock()];
  writeRules(user, [{ name: 'slow', when: { state: 'waiting', after: 60 }, do: { webhook: webhook.url } }]);
  const { hub, relay, tunnel } = await pair({ hub: { user, clock } });
  for (const session_id of ['answered', 'open']) {
    await relay.hook('PermissionRequest', { ...bash, session_id });
    await hubShows(hub, session_id, { state: 'waiting' });
  }
  tunnel.cut();
  await hubShows(hub, 'open', { stale: true });
  await relay.hook('PostToolUse', { ...bash, session_id: 'answered' });
  await hub.hook('PermissionRequest', { ...bash, session_id: 'own' });
  const told = () => clock.advance(0).then(() => webhook.requests.map(({ body }) => body.session.session_id));
  await clock.advance(60_000);
  await expect.poll(told).toEqual(['own']);

  tunnel.mend();
  await expect.poll(told).toEqual(['own', 'open']);
});

test("a subagent's result, with its tokens, and a tool's use count once on the hub", async () => {
  const { hub, relay } = await pair();
  const subagent = { ...a, agent_id: 'sub', agent_type: 'Explore' };
  await relay.trustedHook('SubagentStart', subagent);
  await relay.trustedHook('PostToolUse', { ...subagent, ...bash, tool_use_id: 't' });
  const reply = transcriptLines(Date.now).call('t', 'Bash', {}, { usage: { input_tokens: 700, output_tokens: 30 } });
  appendTranscript(
    join(relay.user.paths.projects, 'shop', 'a.jsonl'),
    [{ ...reply, isSidechain: true, agentId: 'sub' }],
    Date.now(),
  );
  await relay.parts.poller.reconcile();
  await expect.poll(async () => (await relay.session('a')).usage.output_tokens).toBe(30);
  await relay.trustedHook('SubagentStop', { ...subagent, last_assistant_message: 'Found it' });

  await expect.poll(() => hub.events({ type: 'SubagentResult' })).toHaveLength(1);
  expect((await hub.get('/api/sessions/a/results')).results).toMatchObject([
    { type: 'Explore', summary: 'Found it', tokens: 730 },
  ]);
  expect((await hub.get('/api/tools')).tools).toMatchObject([{ name: 'Bash', calls: 1 }]);
});

test('history imported before there was a hub reaches it as history, with its usage and no card', async () => {
  const alone = await testApp();
  const lines = transcriptLines(() => Date.now() - 2 * DAY_MS);
  const turn = [lines.prompt('Long ago'), lines.reply('Done', { usage: { input_tokens: 700, output_tokens: 30 } })];
  appendTranscript(join(alone.user.paths.projects, 'shop', 'old.jsonl'), turn, Date.now() - 2 * DAY_MS);
  await (await alone.act('/api/import')).text();
  const usage = await alone.get('/api/usage?by=model');
  await alone.stop();

  const hub = await testHub();
  const published = publishedBy(hub);
  await testApp({ user: alone.user, env: relayingTo(hub) });

  await expect
    .poll(() => published)
    .toMatchObject({ 'Long ago': { delivery: 'import' }, 'old ended': { delivery: 'import' } });
  expect(usage.totals).toMatchObject({ input_tokens: 700, output_tokens: 30 });
  expect(await hub.get('/api/usage?by=model&machine=box')).toEqual(usage);
  expect(await hub.session('old')).toMatchObject({ usage: usage.totals, agent_id: null });
  expect(await hub.agents()).toEqual([]);
});

test('a batch whose acknowledgement is lost is not taken twice', async () => {
  const { hub, relay, tunnel } = await pair();
  await relay.hook('Notification', { ...a, message: 'one' });
  await expect.poll(() => notices(hub)).toEqual(['one']);
  await expect.poll(() => relay.parts.store.meta.get('relay_starts')).toEqual([]);
  hub.parts.tracker.subscribe(() => tunnel.loseReplies());
  await relay.hook('Notification', { ...a, message: 'two' });
  await expect.poll(() => notices(hub)).toEqual(['one', 'two']);

  tunnel.cut();
  await relay.hook('Notification', { ...a, message: 'three' });
  tunnel.mend();
  await expect.poll(() => notices(hub)).toEqual(['one', 'two', 'three']);
});

test('a batch that the hub cannot store is sent again, and the relay says why it waits', async () => {
  const { hub, relay } = await pair();
  await relay.hook('Notification', { ...a, message: 'one' });
  await expect.poll(() => notices(hub)).toEqual(['one']);

  hub.parts.store.sql.exec('PRAGMA query_only = ON');
  await relay.hook('Notification', { ...a, message: 'two' });
  await expect.poll(() => problemsOf(relay).join()).toContain('it is read-only');
  hub.parts.store.sql.exec('PRAGMA query_only = OFF');

  await expect.poll(() => notices(hub)).toEqual(['one', 'two']);
  await expect.poll(() => [...problemsOf(hub), ...problemsOf(relay)]).toEqual([]);
});

test('a relay restored from a backup loses no new event, and the hub ends the session that it has forgotten', async () => {
  const { hub, relay, tunnel, restart } = await pair();
  const { database } = relay.user.paths;
  await relay.hook('Notification', { ...a, message: 'before the backup' });
  await expect.poll(() => relay.parts.store.meta.get('relay_starts')).toEqual([]);
  await expect.poll(() => notices(hub)).toHaveLength(1);
  await relay.stop();
  copyFileSync(database, `${database}.backup`);
  const later = await restart();
  await later.hook('Notification', { session_id: 'b', message: 'after the backup' });
  await expect.poll(() => notices(hub)).toHaveLength(2);
  await later.stop();

  tunnel.cut();
  for (const suffix of ['-wal', '-shm']) rmSync(database + suffix, { force: true });
  copyFileSync(`${database}.backup`, database);
  const restored = await restart();
  for (const message of ['1', '2', '3']) await restored.hook('Notification', { ...a, message });
  tunnel.mend();

  await expect.poll(() => notices(hub)).toEqual(['before the backup', 'after the backup', '1', '2', '3']);
  expect(await hub.session('b')).toMatchObject({ state: 'ended', end_reason: 'forgotten' });
});

test('a relay says so, once and in both logs, when pruning has taken events that the hub never got', async () => {
  const { hub, relay, tunnel } = await pair();
  const prune = () => relay.parts.tracker.commit(() => relay.parts.store.retention.prune(Date.now() + 1000, 1000));
  await relay.hook('Notification', { ...a, message: 'sent' });
  await expect.poll(() => notices(hub)).toEqual(['sent']);
  await prune();
  await relay.hook('Notification', { ...a, message: 'sent too' });
  await expect.poll(() => notices(hub)).toEqual(['sent', 'sent too']);
  expect(await relay.events({ type: 'RelayGap' })).toEqual([]);

  tunnel.cut();
  await relay.hook('Notification', { ...a, message: 'lost' });
  await prune();
  tunnel.mend();
  await expect
    .poll(() => hub.events({ type: 'RelayGap' }))
    .toMatchObject([{ machine: 'box', data: { cause: 'pruned' } }]);
  await relay.hook('Notification', { ...a, message: 'kept' });
  await expect.poll(() => notices(hub)).toEqual(['sent', 'sent too', 'kept']);
  expect(await relay.events({ type: 'RelayGap' })).toHaveLength(1);
  expect(problemsOf(relay)).toEqual([expect.stringContaining('pruned')]);
});

test('the largest and the deepest payloads that a relay takes do not hold up what follows them', async () => {
  const { hub, relay } = await pair();
  const deep = JSON.parse(`${'{"a":'.repeat(199)}1${'}'.repeat(199)}`);
  const huge = { lines: Array.from({ length: 160 }, () => 'x '.repeat(30_000)) };
  await relay.hook('PermissionRequest', { session_id: 'deep', tool_name: 'Deep', tool_input: deep });
  await relay.hook('PermissionRequest', { session_id: 'huge', tool_name: 'Huge', tool_input: huge });
  for (const tool_name of ['Half', 'Rest'])
    await relay.hook('PermissionRequest', {
      session_id: 'full',
      tool_name,
      tool_input: { lines: huge.lines.slice(80) },
    });
  await relay.hook('Notification', { ...a, message: 'after \0 and \ud800' });

  await expect
    .poll(() => hub.events({ type: 'Notification' }))
    .toMatchObject([{ data: { message: 'after \0 and \ud800' } }]);
  const cut = { cut: expect.stringContaining('MB is too much to relay') };
  expect(await hub.events({ type: 'PermissionRequest' })).toMatchObject([
    { data: { tool_input: deep } },
    { data: cut },
    { data: { tool_name: 'Half' } },
    { data: { tool_name: 'Rest' } },
  ]);
  await hubShows(hub, 'full', { requests: Array(2).fill({ tool_input: cut, answerable: false }) });
  await hubShows(hub, 'deep', { requests: [{ tool_input: deep }] });
});

test("the hub takes a relay's pid, pane and transcript for none of its own", async () => {
  const { hub, relay, tunnel } = await pair();
  const cli = await standIn(relay.user);
  const path = join(hub.user.paths.projects, 'shop', 'a.jsonl');
  const origin = {
    process: cli.process,
    terminal: { tmuxSocket: join(relay.user.root, 'no.sock'), tmuxPane: '%3', terminalId: null },
  };
  const payload = { ...a, transcript_path: path };
  await relay.parts.receive({
    name: 'UserPromptSubmit',
    payload,
    machineId: relay.parts.machines.localId,
    trusted: true,
    origin,
  });
  await hubShows(hub, 'a', { state: 'processing', pid: cli.process.pid, tmux_pane: '%3' });
  expect(JSON.stringify(hub.parts.tracker.cards())).not.toMatch(/\.jsonl|tmuxSocket/);

  // The hub's own session with that pid ends, which shows that the hub has probed it.
  tunnel.cut();
  const own = { name: 'UserPromptSubmit', payload: { session_id: 'own' }, origin: { process: cli.process } };
  await hub.parts.receive({ ...own, machineId: hub.parts.machines.localId, trusted: true });
  await cli.kill();
  await hubShows(hub, 'own', { state: 'ended' });
  expect(await hub.session('a')).toMatchObject({ state: 'processing' });
});

test('a container that reports to a relay reaches the hub, and two hubs that relay to each other do not echo', async () => {
  const user = newUser();
  const first = await testHub({ user });
  await first.stop();
  const relay = await testApp({ env: relayingTo(first) });
  const port = new URL(first.url).port;
  const hub = await testApp({ user, env: { ...relayingTo(relay, 'desk'), HEADSPACE_SERVER_PORT: port } });

  const fromContainer = { ...bearer(relay.ingestToken()), 'x-headspace-machine': 'sandbox' };
  await relay.post('/hook/notification', { ...a, message: 'from the container' }, fromContainer);
  await hubShows(hub, 'a', { machine: 'sandbox', stale: false });
  await hub.hook('Notification', { session_id: 'b', message: 'from the desk' });

  await expect.poll(() => notices(relay)).toEqual(['from the container', 'from the desk']);
  await relay.stop();
  await hubShows(hub, 'a', { stale: true });
  expect(await notices(hub)).toEqual(['from the container', 'from the desk']);
});
