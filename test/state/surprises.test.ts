// Things that happen around a session, and that must not make its state wrong.
import { expect, test } from 'vitest';
import { FakeClock } from '../support/clock.ts';
import { transcriptLines } from '../support/lines.ts';
import { ask, bash, report } from '../support/requests.ts';
import { standIn } from '../support/stand-in.ts';
import { transcriptApp } from '../support/transcripts.ts';

test.each([15_000, 7_200_000])(
  'after the clock is set back by %i ms a request waits, and turns stay in order',
  async (ms) => {
    const clock = new FakeClock(new Date().setHours(12));
    const app = await transcriptApp({ clock });
    await report(app, 'UserPromptSubmit', { prompt: 'Before', prompt_id: 'first' });
    await clock.advance(2000);
    await report(app, 'Stop', { prompt_id: 'first' });
    clock.jump(-ms);

    await report(app, 'UserPromptSubmit', { prompt: 'After' });
    await app.write('s', [transcriptLines(() => clock.now()).prompt('After')]);
    await clock.advance(1000);
    const request = await ask(app, bash('make'));
    expect(await app.session('s')).toMatchObject({
      state: 'waiting',
      prompt: 'After',
      requests: [{ id: request.id, answerable: true }],
    });
    await clock.advance(2000);
    await report(app, 'Stop');
    expect((await app.session('s')).state).toBe('idle');
    expect((await app.turns('s')).map(({ prompt }) => prompt)).toEqual(['Before', 'After']);
    expect(await app.get('/api/insights')).toMatchObject({ waits: 1, waiting_seconds: 2 });
  },
);

test('with no hooks, a process that returns at once to the session that it left makes it live again', async () => {
  const app = await transcriptApp();
  const cli = await standIn(app.user);
  for (const sessionId of ['first', 'second', 'first']) {
    cli.register({ sessionId, status: 'idle', statusUpdatedAt: Date.now() - 5000 });
    await app.parts.poller.reconcile();
  }
  await expect
    .poll(async () => [(await app.session('first')).state, (await app.session('second')).state])
    .toEqual(['idle', 'ended']);
});

test('a lone SessionEnd is logged, and neither makes a card nor takes one', async () => {
  const app = await transcriptApp();
  const end = (session_id: string) => app.hook('SessionEnd', { session_id, cwd: '/work/shop' });
  expect(await end('plugin')).toMatchObject({ status: 'ok', agent_id: null, is_new_agent: false });
  expect([await app.agents(), await app.events()]).toMatchObject([[], [{ type: 'SessionEnd', session_id: 'plugin' }]]);

  await app.hook('UserPromptSubmit', { session_id: 'real', cwd: '/work/shop' });
  await end('real');
  await end('update');
  expect(await app.agents()).toMatchObject([{ session_id: 'real' }]);
});

test('a session that is killed while no server runs has lasted as long as it was last seen to', async () => {
  const clock = new FakeClock(Date.now() + 3_600_000);
  const before = await transcriptApp({ clock });
  const cli = await standIn(before.user);
  await report(before, 'SessionStart', {}, { process: cli.process });
  await clock.advance(240_000);
  await before.stop();
  await cli.kill();
  await clock.advance(600_000);

  const app = await transcriptApp({ clock, user: before.user });
  expect(await app.session('s')).toMatchObject({ state: 'ended', duration_ms: 240_000 });
  expect(await app.page('/')).toContain('up 4m');
});

test("a resume's note of a background task that was cut off is no turn", async () => {
  const app = await transcriptApp();
  const { prompt, reply } = transcriptLines();
  const note = { ...prompt('<task-notification>killed</task-notification>'), queueTranscriptOnly: true };
  await app.write('s', [prompt('Serve it'), reply('It runs.'), note]);
  expect(await app.session('s')).toMatchObject({ state: 'idle', last_turn: { message: 'It runs.' } });
  expect(await app.turns('s')).toHaveLength(1);
});

test('a prompt that was queued before an interrupt, and then runs to its end, is done', async () => {
  const clock = new FakeClock();
  const app = await transcriptApp({ clock });
  for (const [name, fields] of [
    ['UserPromptSubmit', { prompt: 'Think' }],
    ['UserPromptSubmit', { prompt: 'Then this' }],
    ['Interrupt', {}],
    ['Stop', { last_assistant_message: 'Did this.', prompt_id: 'queued' }],
  ]) {
    await report(app, name, fields);
    await clock.advance(1000);
  }
  expect((await app.session('s')).last_turn).toMatchObject({ outcome: 'done', message: 'Did this.' });
});

test('background work that a crash cut off is not there after a resume, and leaves the session unfinished', async () => {
  const clock = new FakeClock();
  const app = await transcriptApp({ clock });
  const tasks = [{ id: 'helper', type: 'subagent', status: 'running', description: 'Read it' }];
  const [before, after] = [await standIn(app.user), await standIn(app.user)];
  const fires = (name, fields, { process } = before) =>
    clock.advance(3000).then(() => report(app, name, fields, { process }));
  await fires('UserPromptSubmit', { prompt: 'Hand over' });
  await fires('SubagentStart', { agent_id: 'helper', agent_type: 'Explore' });
  await fires('Stop', { background_tasks: tasks });
  expect(await app.session('s')).toMatchObject({ state: 'processing', background_tasks: [{ id: 'helper' }] });
  await before.kill();
  await expect.poll(() => clock.advance(1000).then(() => app.session('s'))).toMatchObject({ state: 'ended' });
  await fires('SessionStart', { source: 'resume' }, after);
  expect(await app.session('s')).toMatchObject({ state: 'idle', background_tasks: [], unfinished: true });
  await fires('UserPromptSubmit', { prompt: 'Go on', prompt_id: 'next' }, after);
  await fires('Stop', { prompt_id: 'next' }, after);
  expect(await app.session('s')).toMatchObject({ state: 'idle', unfinished: false });
});
