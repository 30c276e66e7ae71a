import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { broker, publishingTo, readingFrom } from '../features/relay/broker/support.ts';
import { freePort, relayingTo } from '../features/relay/support.ts';
import { testApp } from '../support/app.ts';
import { claudeCode } from '../support/claude.ts';
import { desk, touch } from '../support/desk.ts';
import { installHooks } from '../support/hooks.ts';
import { scriptedModel } from '../support/model.ts';
import { bearer, connect } from '../support/socket.ts';
import { newUser } from '../support/user.ts';
import { until } from '../support/wait.ts';

const PATIENCE_MS = 90_000;

test('a real Claude Code on a relay is answered, prompted and reloaded from the hub', {
  timeout: 300_000,
}, async () => {
  const model = await scriptedModel({
    'make the file': [{ tools: [['Bash', { command: 'touch made.txt' }]] }, { text: 'It is made.' }],
    'say goodbye': [{ text: 'Goodbye then.' }],
  });
  const door = `127.0.0.1:${await freePort()}`;
  const hub = await testApp({ env: { HEADSPACE_SERVER_INGEST_LISTEN: door } });
  const user = newUser();
  const claude = claudeCode(user, model);
  await installHooks(user);
  const env = { ...relayingTo(hub, 'box', `http://${door}`), HEADSPACE_RELAY_ALLOW_CONTROL: 'true' };
  const relay = await testApp({ user, env });
  const [sessionsOnRelay, eventsOnRelay] = await Promise.all(
    ['sessions', 'events'].map((feed) => connect(`${relay.url}/ws/${feed}`)),
  );
  const eventsOnHub = await connect(`${hub.url}/ws/events`, bearer(hub.token()));
  const card = (what: string, matches) => until(async () => (await hub.agents()).find(matches), what, PATIENCE_MS);

  const terminal = await claude.open();
  const target = claude.tmux('display-message', '-p', '-t', terminal.pane, '#S:#I.#P');
  await terminal.type('make the file');
  const { session_id, requests } = await card('a request', ({ requests }) => requests[0]?.answerable);
  const session = `/api/sessions/${session_id}`;
  expect(requests).toMatchObject([{ tool_name: 'Bash', tool_input: { command: 'touch made.txt' } }]);
  const asking = await sessionsOnRelay.next((message) => message.session?.attention_level === 2);
  expect(asking.session.pane_capture).toContain('make the file');
  expect(await eventsOnRelay.next(({ hookEventName }) => hookEventName === 'PermissionRequest')).toMatchObject({
    sessionId: target,
    matcher: 'Bash',
  });
  expect(existsSync(join(claude.project, 'made.txt'))).toBe(false);

  const answer = () => hub.act(`${session}/requests/${requests[0].id}`, { decision: 'allow' });
  expect(await (await answer()).json()).toEqual({ status: 'ok' });
  await card('the end of the turn', ({ last_turn }) => last_turn?.message === 'It is made.');
  expect(existsSync(join(claude.project, 'made.txt'))).toBe(true);
  expect((await answer()).status).toBe(409);

  expect((await hub.act(`${session}/prompt`, { text: 'say goodbye' })).status).toBe(200);
  await card('the reply to the prompt', ({ last_turn }) => last_turn?.message === 'Goodbye then.');
  await expect.poll(async () => (await hub.get('/api/usage?machine=box')).totals.output_tokens).toBe(150);

  eventsOnHub.send({ type: 'reload_session', machineId: 'box', sessionId: target });
  const result = await eventsOnHub.next(({ type }) => type === 'reload_session_result', PATIENCE_MS);
  expect(result).toEqual({ type: 'reload_session_result', machineId: 'box', sessionId: target, success: true });
  await card('the new process', ({ pid, state }) => pid !== terminal.pid && state === 'idle');
  expect(await hub.agents()).toMatchObject([{ session_id, agent_id: 1, machine: 'box' }]);

  const actions = (await relay.events({ type: 'Action' })).filter(({ data }) => data.door);
  expect(actions.map(({ data }) => `${data.action} ${data.door}`)).toEqual([
    'answer relay',
    'answer relay',
    'prompt relay',
    'reload relay',
  ]);
});

test('a permission on the real Claude Code is answered from a hub, through a broker', async () => {
  const { url } = await broker();
  const hub = await testApp({ env: readingFrom(url) });
  const serverEnv = publishingTo(url, 'box', { HEADSPACE_RELAY_ALLOW_CONTROL: 'true' });
  const { terminal, id, exists } = await desk({ 'Make it': [touch('made'), { text: 'It is made.' }] }, { serverEnv });
  await terminal.type('Make it');
  const request = await until(
    async () => (await hub.session(id)).requests?.find((it) => it.answerable),
    'the request',
    PATIENCE_MS,
  );
  expect((await hub.act(`/api/sessions/${id}/requests/${request.id}`, { decision: 'allow' })).status).toBe(200);
  await expect.poll(() => hub.session(id)).toMatchObject({ machine: 'box', last_turn: { message: 'It is made.' } });
  expect(exists('made')).toBe(true);
  await expect.poll(async () => (await hub.get('/api/usage?machine=box')).totals.output_tokens).toBe(100);
});
