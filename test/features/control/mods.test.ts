import { expect, test } from 'vitest';
import { testApp } from '../../support/app.ts';
import { FakeClock } from '../../support/clock.ts';
import { standInMod } from '../../support/mod.ts';
import { report } from '../../support/requests.ts';
import { standIn } from '../../support/stand-in.ts';
import { until } from '../../support/wait.ts';

async function connected(options = {}) {
  const app = await testApp(options);
  await report(app, 'SessionStart');
  const mod = standInMod(app.user);
  const order = mod.poll();
  await until(async () => !(await app.session('s')).unavailable.prompt, 'the mod');
  return { app, mod, order };
}

const queueOf = (app) => expect.poll(async () => (await app.session('s')).queued_prompts);
const prompt = (app, text, when = undefined) => app.act('/api/sessions/s/prompt', { text, when });

test('orders are given only with the token, and taken only by the socket', async () => {
  const { app, order } = await connected();
  for (const [action, body] of Object.entries({
    prompt: { text: 'a' },
    command: { command: 'compact' },
    interrupt: {},
  }))
    expect((await app.post(`/api/sessions/s/${action}`, body)).status).toBe(401);
  const asMod = { instance: 'x', session_id: 's', isInteractive: true, outcomes: {} };
  expect((await app.post('/mod/1/poll', asMod)).status).toBe(401);
  expect((await app.act('/mod/1/poll', asMod)).status).toBe(403);

  expect((await app.act('/api/sessions/s/command', { command: '../x' })).status).toBe(400);
  await app.act('/api/sessions/s/command', { command: 'compact keep the plan' });
  expect(await order).toMatchObject({ kind: 'command', text: '/compact keep the plan', session_id: 's' });
});

test('with the setting off a mod is turned away, and the card says what would help', async () => {
  const app = await testApp({ env: { HEADSPACE_HOOKS_MOD: 'false' } });
  await report(app, 'SessionStart');
  expect(await standInMod(app.user).poll()).toMatchObject({ message: 'The mod is turned off (hooks.mod).' });
  expect((await (await prompt(app, 'a')).json()).message).toMatch(/not known to run in tmux.*install-hooks/);
});

test('a prompt for now overtakes one that waits for the turn to end, which can still be withdrawn', async () => {
  const { app, order } = await connected();
  await report(app, 'UserPromptSubmit', { prompt: 'Work' });
  const { prompt_id } = await (await prompt(app, 'Later')).json();
  await prompt(app, 'At once', 'now');
  expect(await order).toMatchObject({ text: 'At once', when: 'now' });
  expect((await app.act(`/api/sessions/s/prompts/${prompt_id}/cancel`)).status).toBe(200);
  await queueOf(app).toMatchObject([{ text: 'At once', status: 'sent' }]);
});

test('an order under way at a restart is not given again, and its outcome still counts', async () => {
  const { app, mod, order } = await connected();
  await prompt(app, 'First');
  await prompt(app, 'Second');
  const { id } = await order;
  await app.stop();

  const next = await testApp({ user: app.user });
  const second = mod.poll();
  await queueOf(next).toMatchObject([{ status: 'sent' }, { status: 'queued' }]);
  mod.outcomes[id] = { status: 'done' };
  await mod.report();
  expect(await second).toMatchObject({ text: 'Second' });
  await queueOf(next).toMatchObject([{ status: 'delivered' }, { status: 'sent' }]);
});

test('an order that nothing confirms is not repeated, and a late report of it takes its Resend away', async () => {
  const clock = new FakeClock();
  const { app, order } = await connected({ clock });
  await prompt(app, 'Deploy');
  const { id, expiresAt } = await order;
  await clock.advance(expiresAt - clock.now());
  await queueOf(app).toMatchObject([{ status: 'sent' }]);
  await clock.advance(3000);
  await queueOf(app).toMatchObject([{ status: 'failed', detail: expect.stringContaining('never confirmed') }]);
  expect((await app.session('s')).unavailable.prompt).toMatch(/not known to run in tmux/);

  await report(app, 'UserPromptSubmit', { prompt: 'Deploy' });
  await queueOf(app).toMatchObject([{ id, status: 'delivered' }]);
});

test('a failed prompt is sent again whole, and once for two clicks', async () => {
  const { app, mod, order } = await connected();
  const text = `Use ghp_${'a'.repeat(36)} ${'and more '.repeat(200)}now`;
  await prompt(app, text);
  const { id } = await order;
  mod.outcomes[id] = { status: 'failed', detail: 'a hook blocked it' };
  const again = mod.poll();
  await queueOf(app).toMatchObject([{ status: 'failed', detail: 'A hook blocked it.' }]);
  expect(JSON.stringify([await app.agents(), await app.events()])).not.toContain('ghp_a');

  const replies = await Promise.all([1, 2].map(() => app.act(`/api/sessions/s/prompts/${id}/resend`)));
  expect(replies.map(({ status }) => status).sort()).toEqual([200, 409]);
  expect(await again).toMatchObject({ text });
  await queueOf(app).toHaveLength(1);
});

test("a mod that has gone takes no more orders, and a run beside the terminal gets none of the terminal's", async () => {
  const { app, mod, order } = await connected();
  const beside = standInMod(app.user, { instance: 'two', isInteractive: false });
  expect(await beside.poll({ waits: false })).toEqual({ status: 204 });
  await prompt(app, 'For the terminal');
  mod.outcomes[(await order).id] = { status: 'done' };

  const held = [mod.poll(), beside.poll()];
  await queueOf(app).toMatchObject([{ status: 'delivered' }]);
  await beside.report();
  mod.die();
  beside.die();
  await Promise.all(held);
  await expect.poll(async () => (await app.session('s')).unavailable.prompt).toMatch(/not known to run in tmux/);
});

test('a poll is let go when its mod asks, so that it holds up no exit', async () => {
  const { mod, order } = await connected();
  await mod.report({ releases: true });
  expect(await order).toEqual({ status: 204 });
});

test('a retry reads as one until the model has answered', async () => {
  const { app, mod } = await connected();
  const board = async () => (await fetch(app.url)).text();
  await report(app, 'UserPromptSubmit', { prompt: 'Work' });
  await mod.report({ retries: 3 });
  await expect.poll(board).toContain('Retrying after 3 API errors…');
  await report(app, 'PreToolUse', { tool_name: 'Read', tool_use_id: 'a' });
  await report(app, 'PostToolUse', { tool_name: 'Read', tool_use_id: 'a' });
  expect(await board()).toContain('Thinking…');
});

test('a prompt that a hook blocks has failed, though it was reported', async () => {
  const { app, mod, order } = await connected();
  await prompt(app, 'The secret');
  const { id } = await order;
  await report(app, 'UserPromptSubmit', { prompt: 'The secret' });
  mod.outcomes[id] = { status: 'failed', detail: 'no secrets' };
  await mod.report();
  await queueOf(app).toMatchObject([{ status: 'failed', detail: 'No secrets.' }]);
  expect((await app.act(`/api/sessions/s/prompts/${id}/resend`)).status).toBe(200);
});

test('a prompt that was typed after the mod refused it is not typed again by the next server', async () => {
  const { app, mod } = await connected();
  const [text, at] = ['Deploy', Date.now()];
  const typed = {
    id: 'p',
    text,
    message: { text, when: 'next' },
    status: 'sent',
    refusedByMod: true,
    detail: null,
    at,
    sentAt: at,
  };
  const { tracker } = app.parts;
  await tracker.applyFacts(tracker.states()[0], { kind: 'noted', notes: { prompts: [typed] } });
  await app.stop();
  const next = await testApp({ user: app.user });
  mod.outcomes.p = { status: 'refused' };
  await mod.report();
  await queueOf(next).toMatchObject([{ status: 'failed', detail: expect.stringContaining('never confirmed') }]);
});

test('a question is asked at once while subagents go on, which Interrupt would not stop', async () => {
  const { app } = await connected();
  await report(app, 'UserPromptSubmit', { prompt: 'Work' });
  await report(app, 'SubagentStart', { agent_id: 'a', agent_type: 'Explore' });
  const background_tasks = [{ id: 'a', type: 'subagent', status: 'running' }];
  await report(app, 'Stop', { last_assistant_message: 'Started it. Which database do you want?', background_tasks });
  expect(await app.session('s')).toMatchObject({
    state: 'processing',
    needs_you: 'question',
    unavailable: { interrupt: expect.stringContaining('Only subagents') },
  });
  await app.act('/api/sessions/s/dismiss');
  expect((await app.session('s')).needs_you).toBe(null);
});

test('a prompt behind a command that has opened a menu says what it waits for', async () => {
  const { app, mod, order } = await connected();
  await app.act('/api/sessions/s/command', { command: 'model' });
  await order;
  mod.poll();
  await prompt(app, 'Next');
  const times = { startedAt: Date.now(), statusUpdatedAt: Date.now() };
  (await standIn(app.user)).register({
    sessionId: 's',
    cwd: '/work',
    status: 'waiting',
    waitingFor: 'dialog open',
    ...times,
  });
  await app.parts.poller.reconcile();
  await queueOf(app).toMatchObject([
    { status: 'sent' },
    { status: 'queued', detail: 'A dialog is open in the terminal.' },
  ]);
});
