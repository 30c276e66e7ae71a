import { expect, test } from 'vitest';
import { testApp } from '../../support/app.ts';
import { FakeClock } from '../../support/clock.ts';
import { transcriptLines } from '../../support/lines.ts';
import { bash, report } from '../../support/requests.ts';
import { transcriptApp } from '../../support/transcripts.ts';
import { hubShows, pair, relayingTo, testHub } from '../relay/support.ts';

const ASKING = { needs_you: 'question', closing_question: 'Keep the old column?', state: 'idle' };
const SETTLED = { needs_you: null, closing_question: null, state: 'idle' };

async function turn(app, session_id: string, last_assistant_message = 'Added. Keep the old column?') {
  await app.hook('UserPromptSubmit', { session_id, prompt: 'Migrate' });
  await app.hook('Stop', { session_id, last_assistant_message });
}
const groupsOn = async (app) =>
  [...(await (await fetch(app.url)).text()).matchAll(/data-group="(\w+)"/g)].map(([, group]) => group);

test('a closing question needs the user until it is answered or dismissed, also after a restart', async () => {
  const first = await testApp();
  await turn(first, 's', `${'A long report. '.repeat(300)}\n\nKeep the old column?`);
  await first.stop();
  const app = await testApp({ user: first.user });
  expect(await app.session('s')).toMatchObject(ASKING);
  expect(await (await fetch(app.url)).text()).toContain('<title>(1) Agents');

  await app.act('/api/sessions/s/dismiss');
  expect([await app.session('s'), await groupsOn(app)]).toMatchObject([SETTLED, ['idle']]);
  await app.act('/api/sessions/s/unread');
  expect(await app.session('s')).toMatchObject(ASKING);
  await app.act('/api/sessions/s/dismiss');
  await turn(app, 's');
  expect(await app.session('s')).toMatchObject(ASKING);
  await turn(app, 's', 'Kept.');
  expect(await app.session('s')).toMatchObject(SETTLED);
});

test('requests come before questions, and those before failures', async () => {
  const app = await testApp();
  await app.hook('StopFailure', { session_id: 'failed', error: 'rate_limit' });
  await turn(app, 'asking');
  await app.hook('PermissionRequest', { session_id: 'waiting', ...bash('make') });
  expect((await app.agents()).map(({ needs_you }) => needs_you)).toEqual(['request', 'question', 'error']);

  const dismiss = async (id: string) => (await app.act(`/api/sessions/${id}/dismiss`)).status;
  expect([await dismiss('waiting'), await dismiss('failed')]).toEqual([409, 200]);
  expect(await app.session('failed')).toMatchObject({ needs_you: null, last_turn: { outcome: 'error' } });
});

test('a dismissed card that has ended is folded away, and one that is marked unread is among the finished', async () => {
  const app = await testApp();
  await turn(app, 's', 'Done.');
  await app.act('/api/sessions/s/dismiss');
  await app.act('/api/sessions/s/unread');
  expect(await groupsOn(app)).toEqual(['finished']);
  await app.post('/seen', { cards: await app.agents() });
  expect(await groupsOn(app)).toEqual(['idle']);

  await app.hook('SessionEnd', { session_id: 's' });
  expect((await app.act('/api/sessions/s/unread')).status).toBe(409);
  await app.act('/api/sessions/s/dismiss');
  expect(await (await fetch(app.url)).text()).toMatch(/data-place="folded">.*data-session-id="s"/s);
});

test('a title is given and taken back, only with the token', async () => {
  const app = await testApp();
  await turn(app, 's');
  for (const action of ['rename', 'dismiss', 'unread'])
    expect((await app.post(`/api/sessions/s/${action}`, { title: 'No' })).status).toBe(401);
  expect((await app.act('/api/sessions/s/rename', { title: 'x'.repeat(121) })).status).toBe(400);
  await app.act('/api/sessions/s/rename', { title: ' Tax\n<b>fix</b>' });
  expect((await app.session('s')).title).toBe('Tax <b>fix</b>');
  expect(await (await fetch(app.url)).text()).toContain('data-opens>Tax &lt;b&gt;fix&lt;/b&gt;</a>');
  await app.act('/api/sessions/s/rename', { title: '' });
  expect((await app.session('s')).title).toBe('Migrate');
});

test.each([
  ['true', 200, SETTLED],
  ['false', 409, ASKING],
])('through a hub, with relay.allow_control %s, a dismissal gets a %i', async (allowed, status, shown) => {
  const hub = await testHub();
  const relay = await testApp({ env: { ...relayingTo(hub), HEADSPACE_RELAY_ALLOW_CONTROL: allowed } });
  await turn(relay, 's');
  await hubShows(hub, 's', ASKING);
  expect((await hub.act('/api/sessions/s/dismiss')).status).toBe(status);
  await hubShows(hub, 's', shown);
});

test('the card of a machine that is offline can be dismissed, and comes back with it', async () => {
  const { hub, relay, tunnel } = await pair();
  await turn(relay, 's');
  await hubShows(hub, 's', ASKING);
  tunnel.cut();
  await hubShows(hub, 's', { stale: true });
  await hub.act('/api/sessions/s/dismiss');
  await hubShows(hub, 's', { state: 'ended', needs_you: null });
  tunnel.mend();
  await hubShows(hub, 's', ASKING);
});

test('a request has what was said just before it, and a card its permission mode', async () => {
  const app = await transcriptApp();
  const { prompt, line, call, result } = transcriptLines();
  const said = (text: string) =>
    line('assistant', { message: { content: [{ type: 'text', text }], stop_reason: 'tool_use' } });
  const asks = async (id: string) => {
    await report(app, 'PermissionRequest', bash(id, { prompt_id: undefined, permission_mode: 'acceptEdits' }));
    return (await app.session('s')).requests.map(({ said_before }) => said_before);
  };
  await app.write('s', [
    prompt('Go'),
    said('This would **replace** the database.'),
    call('a', 'Bash', { command: 'a' }),
  ]);
  expect(await asks('a')).toEqual(['This would **replace** the database.']);
  expect(await app.page('/')).toMatch(/This would replace the database\..* accepts edits/);

  await app.write('s', [result('a', 'done')]);
  await app.write('s', [call('b', 'Bash', { command: 'b' })]);
  expect(await asks('b')).toEqual([null]);
});

test('a question outlasts a compaction and a turn of the CLI’s own, and a click on an older card leaves it', async () => {
  const app = await testApp();
  await turn(app, 's');
  for (const name of ['PreCompact', 'PostCompact']) await app.hook(name, { session_id: 's', trigger: 'manual' });
  expect(await app.session('s')).toMatchObject(ASKING);
  await app.hook('UserPromptSubmit', { session_id: 's', prompt: '<task-notification>built</task-notification>' });
  await app.hook('Stop', { session_id: 's', last_assistant_message: 'The build is done.' });
  expect(await app.session('s')).toMatchObject(ASKING);

  expect((await app.act('/sessions/s/dismiss', { since: '2020-01-01T00:00:00.000Z' })).status).toBe(409);
  expect(await app.session('s')).toMatchObject(ASKING);
});

test('a resume does not make a reply unread again', async () => {
  const clock = new FakeClock();
  const app = await testApp({ clock });
  await turn(app, 's', 'Done.');
  await app.act('/api/sessions/s/dismiss');
  for (const [name, fields] of [['SessionEnd'], ['SessionStart', { source: 'resume' }]]) {
    clock.jump(5000);
    await app.hook(name, { session_id: 's', ...fields });
  }
  expect(await groupsOn(app)).toEqual(['idle']);
  clock.jump(5000);
  await turn(app, 's', 'More.');
  expect(await groupsOn(app)).toEqual(['finished']);
});

test('End closes the card of a session that only its transcript has told of, until that goes on', async () => {
  const app = await transcriptApp();
  const { prompt, reply } = transcriptLines();
  expect(await app.write('s', [prompt('Go'), reply('Done')])).toMatchObject({ ended_at: null });
  expect(await (await app.act('/api/sessions/s/end')).json()).toMatchObject({
    confirmed: false,
    detail: expect.stringMatching(/only its card/),
  });
  expect(await app.session('s')).toMatchObject({ state: 'ended', cut_off: false });
  const later = transcriptLines(() => Date.now() + 1000);
  await expect.poll(() => app.write('s', [later.prompt('More')])).toMatchObject({ state: 'processing' });
});
