import { join } from 'node:path';
import { expect, test } from 'vitest';
import { testApp } from '../../support/app.ts';
import { transcriptLines } from '../../support/lines.ts';
import { bearer, connect } from '../../support/socket.ts';
import { appendTranscript } from '../../support/stand-in.ts';

const a = { session_id: 'a', cwd: '/work/shop' };
const env = { HEADSPACE_SERVER_MACHINE: 'desk' };

test('the snapshot has each machine with its live sessions and its last hook events, oldest first', async () => {
  const app = await testApp({ env: { ...env, HEADSPACE_SERVER_RECENT_EVENTS: '2' } });
  await app.hook('SessionStart', { ...a, tmux_pane: 'dev:1.0' });
  await app.hook('UserPromptSubmit', a);
  await app.hook('Stop', a);
  await app.post(
    '/hook/session-end',
    { session_id: 'b' },
    { ...bearer(app.ingestToken()), 'x-headspace-machine': 'box' },
  );

  const event = (machineId, sessionId, hookEventName) => ({ type: 'hook_event', machineId, sessionId, hookEventName });
  expect(await (await connect(`${app.url}/ws/events`)).next()).toMatchObject({
    type: 'snapshot',
    machines: [
      {
        machineId: 'desk',
        lastSeen: expect.any(Number),
        sessions: [{ session_id: 'a', sessionId: 'dev:1.0', status: 'waiting_input' }],
        recentEvents: [event('desk', 'dev:1.0', 'UserPromptSubmit'), event('desk', 'dev:1.0', 'Stop')],
      },
      { machineId: 'box', sessions: [], recentEvents: [event('box', null, 'SessionEnd')] },
    ],
  });
});

test('each hook event is sent once, and neither imported history nor a change of state is', async () => {
  const app = await testApp({ env });
  const feed = await connect(`${app.url}/ws/events`);
  const longAgo = Date.now() - 2 * 86_400_000;
  appendTranscript(
    join(app.user.paths.projects, 'shop', 'old.jsonl'),
    [transcriptLines(() => longAgo).prompt('Old')],
    longAgo,
  );
  await (await app.act('/api/import')).text();
  expect(await app.events({ session_id: 'old' })).not.toEqual([]);
  const sent = [
    ['SessionStart', { source: 'startup' }, 'startup'],
    ['PreToolUse', { tool_name: 'Bash', tool_input: { command: 'ls' } }, 'Bash'],
    ['SubagentResult', { summary: 'Anyone can post this' }, null],
  ] as const;
  for (const [name, payload] of sent) await app.hook(name, { ...a, ...payload });
  await feed.next(({ hookEventName }) => hookEventName === 'SubagentResult');

  expect(feed.messages.slice(1)).toEqual(
    sent.map(([hookEventName, payload, matcher]) => ({
      type: 'hook_event',
      machineId: 'desk',
      sessionId: null,
      hookEventName,
      matcher,
      data: { hook_event_name: hookEventName, ...a, ...payload },
      timestamp: expect.closeTo(Date.now(), -6),
    })),
  );
});

test("a subagent's result is sent as agent_completed", async () => {
  const app = await testApp({ env });
  const feed = await connect(`${app.url}/ws/events`);
  const subagent = { ...a, agent_id: 'sub', agent_type: 'Explore' };
  await app.trustedHook('SubagentStart', subagent);
  await app.trustedHook('SubagentStop', { ...subagent, last_assistant_message: 'Found it' });

  const completed = await feed.next(({ type }) => type === 'agent_completed');
  const [result] = (await app.get('/api/sessions/a/results')).results;
  expect(result).toMatchObject({ type: 'Explore', summary: 'Found it' });
  expect(completed).toEqual({
    type: 'agent_completed',
    machineId: 'desk',
    sessionId: null,
    data: { session_id: 'a', ...result },
    timestamp: expect.any(Number),
  });
});

test.each([
  ['without the token', false, { sessionId: 'a' }, 'Authorization'],
  ['for an unknown machine', true, { machineId: 'nowhere', sessionId: 'a' }, 'machineId'],
  ['for a pane that a payload only named', true, { sessionId: 'dev:1.0' }, 'sessionId'],
  ['for no session', true, { sessionId: null }, 'sessionId'],
])('reload_session %s fails with the cause, and nothing is attempted', async (_, withToken, fields, cause) => {
  const app = await testApp({ env });
  await app.hook('UserPromptSubmit', { ...a, prompt: 'Go', tmux_pane: 'dev:1.0' });
  const feed = await connect(`${app.url}/ws/events`, withToken ? bearer(app.token()) : {});
  feed.send({ type: 'reload_session', machineId: 'desk', ...fields });

  expect(await feed.next(({ type }) => type !== 'snapshot')).toEqual({
    type: 'reload_session_result',
    machineId: 'desk',
    ...fields,
    success: false,
    error: expect.stringMatching(`^${cause}: `),
  });
  expect(await app.events({ type: 'Action' })).toEqual([]);
});

test('a message that makes no sense gets an error, and a reload that cannot work is logged with its door', async () => {
  const app = await testApp({ env });
  await app.hook('UserPromptSubmit', { ...a, prompt: 'Go' });
  const feed = await connect(`${app.url}/ws/events`, bearer(app.token()));
  await feed.next();
  for (const text of ['{', 'null', '{"type":"other"}']) {
    feed.socket.send(text);
    expect(await feed.next()).toMatchObject({ type: 'error' });
  }

  feed.send({ type: 'reload_session', machineId: 'desk', sessionId: 'a' });
  expect(await feed.next()).toMatchObject({ success: false, error: expect.stringContaining('tmux') });
  expect(await app.events({ type: 'Action' })).toMatchObject([{ data: { action: 'reload', door: 'websocket' } }]);
});
