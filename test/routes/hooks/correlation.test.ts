import { execa } from 'execa';
import { expect, test } from 'vitest';
import { testApp } from '../../support/app.ts';

const SHOP = '/work/shop';

async function board() {
  const app = await testApp();
  const tell = (name, session_id, cwd = SHOP) => app.hook(name, { session_id, cwd });
  const cards = async () =>
    Object.fromEntries((await app.agents()).map(({ agent_id, session_id }) => [agent_id, session_id]));
  return { app, tell, cards };
}

test('plain curl walks the four states', async () => {
  const app = await testApp();
  const states = [];
  for (const slug of ['session-start', 'user-prompt-submit', 'permission-request', 'stop', 'session-end']) {
    const args = ['-s', '-H', 'Content-Type: application/json', '-d', `{"session_id":"s","cwd":"${SHOP}"}`];
    const { stdout } = await execa('curl', [...args, `${app.url}/hook/${slug}`], {
      env: app.user.env,
      extendEnv: false,
    });
    expect(JSON.parse(stdout)).toMatchObject({ status: 'ok', agent_id: 1, state_changed: true });
    states.push((await app.agents()).map(({ state }) => state).join());
  }
  expect(states).toEqual(['idle', 'processing', 'waiting', 'idle', 'ended']);
});

test('a session keeps its agent, wherever it moves', async () => {
  const { app, tell } = await board();
  await tell('SessionStart', 'a');

  expect(await tell('Stop', 'a', '/work/blog')).toMatchObject({ agent_id: 1, correlation_method: 'session_id' });
  expect(await app.agents()).toMatchObject([{ cwd: '/work/blog' }]);
});

test('two live sessions in one directory are two cards, also when they start at once', async () => {
  const { tell, cards } = await board();
  for (const name of ['SessionStart', 'SessionEnd']) await tell(name, 'old');

  const replies = await Promise.all([tell('SessionStart', 'a'), tell('SessionStart', 'b')]);

  expect(replies.map(({ correlation_method }) => correlation_method).sort()).toEqual(['created', 'working_directory']);
  expect(Object.values(await cards()).sort()).toEqual(['a', 'b']);
});

test('a new session takes over the agent that ended last in its directory, and no other', async () => {
  const { app, tell, cards } = await board();
  for (const id of ['a', 'b']) await tell('SessionStart', id);
  for (const id of ['b', 'a']) await tell('SessionEnd', id);

  expect(await tell('SessionStart', 'elsewhere', '/other/shop')).toMatchObject({ agent_id: 3, is_new_agent: true });
  const remote = await app.post(
    '/hook/session-start',
    { session_id: 'far', cwd: SHOP },
    { 'x-headspace-machine': 'box' },
  );
  expect(await remote.json()).toMatchObject({ agent_id: 4, correlation_method: 'created' });
  expect(await app.hook('SessionStart', { session_id: 'c', working_directory: SHOP })).toMatchObject({
    agent_id: 1,
    is_new_agent: false,
    correlation_method: 'working_directory',
  });
  expect(await cards()).toEqual({ 1: 'c', 2: 'b', 3: 'elsewhere', 4: 'far' });
  expect(await app.session('a')).toMatchObject({ state: 'ended', agent_id: 1 });
});

test('sessions with no directory share no agent', async () => {
  const { tell } = await board();
  for (const name of ['SessionStart', 'SessionEnd']) await tell(name, 'a', null);
  expect(await tell('SessionStart', 'b', null)).toMatchObject({ correlation_method: 'created' });
});

test('a resumed session gets its agent back, unless a live session has taken it', async () => {
  const { tell, cards } = await board();
  for (const id of ['a', 'b']) for (const name of ['SessionStart', 'SessionEnd']) await tell(name, id);

  expect(await tell('SessionStart', 'a')).toMatchObject({
    agent_id: 1,
    state: 'idle',
    correlation_method: 'session_id',
  });
  expect(await tell('SessionStart', 'b')).toMatchObject({ agent_id: 2, state: 'idle', correlation_method: 'created' });
  expect(await cards()).toEqual({ 1: 'a', 2: 'b' });
});

test('after /clear a process keeps its agent, though another in its directory ended later', async () => {
  const { app, tell, cards } = await board();
  const fromProcess = (name, payload) =>
    app.parts.receive({
      name,
      payload: { cwd: SHOP, ...payload },
      machineId: app.parts.machines.localId,
      trusted: true,
      origin: { process: { pid: process.pid, start: null } },
    });
  await fromProcess('SessionStart', { session_id: 'a' });
  await tell('SessionStart', 'neighbour');
  await fromProcess('SessionEnd', { session_id: 'a', reason: 'clear' });
  for (const name of ['SessionStart', 'SessionEnd']) await tell(name, 'neighbour');

  expect(await fromProcess('SessionStart', { session_id: 'b', source: 'clear' })).toMatchObject({
    correlation: 'process',
  });
  expect(await cards()).toEqual({ 1: 'b', 2: 'neighbour' });
});
