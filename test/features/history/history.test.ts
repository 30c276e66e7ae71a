import { expect, test } from 'vitest';
import { marked } from '../../../src/features/history/passage.ts';
import { withFenceClosed } from '../../../src/lib/markdown-blocks.ts';
import { dayOf } from '../../../src/state/usage.ts';
import { FakeClock } from '../../support/clock.ts';
import { transcriptLines } from '../../support/lines.ts';
import { report } from '../../support/requests.ts';
import { transcriptApp } from '../../support/transcripts.ts';

async function withConversations(count: number) {
  const clock = new FakeClock(Date.parse('2026-06-01T12:00Z'));
  const app = await transcriptApp({ clock });
  async function say(session_id, prompt, reply, cwd = '/work/shop') {
    const fields = { session_id, cwd, prompt_id: String(clock.now()) };
    await report(app, 'UserPromptSubmit', { ...fields, prompt });
    clock.jump(1000);
    await report(app, 'Stop', { ...fields, last_assistant_message: reply });
    clock.jump(1000);
  }
  for (let n = 0; n < count; n++) {
    await say(`c${n}`, `Task ${n}`, 'Some common words', n % 2 ? '/work/api' : '/work/shop');
    if (n % 3) await report(app, 'SessionEnd', { session_id: `c${n}` });
  }
  async function all(query) {
    const found = [];
    for (let before = ''; before !== null; ) {
      const page = await app.get(`/api/sessions?${new URLSearchParams({ limit: '2', ...query, before })}`);
      found.push(...page.sessions.map(({ session_id }) => session_id));
      before = page.next;
    }
    return found;
  }
  return { app, clock, say, all };
}

test('conversations are listed latest first, live or ended, each once however they are paged or filtered', async () => {
  const { app, clock, say, all } = await withConversations(7);
  await report(app, 'SessionStart', { session_id: 'empty' });
  clock.jump(2 * 3_600_000 + 86_400_000);
  await say('c0', 'Again', 'More common words');

  const latestFirst = ['c0', 'c6', 'c5', 'c4', 'c3', 'c2', 'c1'];
  for (const q of ['', 'common', 'task', 'words comm']) expect([q, await all({ q })]).toEqual([q, latestFirst]);
  for (const q of ['', 'common']) {
    expect(await all({ q, project: 'api' })).toEqual(['c5', 'c3', 'c1']);
    expect(await all({ q, since: dayOf(clock.now()) })).toEqual(['c0']);
    expect(await all({ q, until: dayOf(clock.now() - 86_400_000) })).toEqual(latestFirst.slice(1));
    expect([await all({ q, cli: 'other' }), await all({ q, machine: 'none' })]).toEqual([[], []]);
  }
  expect(await all({ q: 'processing' })).toEqual([]);
  expect((await app.get('/api/sessions')).sessions.map(({ turns }) => turns)).toEqual([2, 1, 1, 1, 1, 1, 1]);
});

test('a search gives the passage, marked as text, and opens at its turn', async () => {
  const { app, say } = await withConversations(1);
  await say('c0', 'Why?', `${'Before. '.repeat(40)}The <b>Café</b> timed out. ${'After. '.repeat(60)}`);
  const [{ id: turnId }] = (await app.events({ type: 'UserPromptSubmit' })).slice(-1);
  for (let n = 0; n < 25; n++) await say('c0', `More ${n}`, 'Done');

  const { sessions } = await app.get('/api/sessions?q=cafe');
  expect(sessions).toMatchObject([
    { session_id: 'c0', match: expect.stringMatching(/^….*The <b>Café<\/b> timed out.*…$/) },
  ]);
  const html = await (await fetch(`${app.url}/history?q=cafe`)).text();
  expect(html).toContain('&lt;b&gt;<mark>Café</mark>&lt;/b&gt;');
  const opened = await fetch(app.url + /href="(\/sessions\/c0\/events[^"]+)"/.exec(html)[1], { redirect: 'manual' });
  expect(opened.headers.get('location')).toMatch(new RegExp(`#turn-${turnId}$`));
  expect(await (await fetch(app.url + opened.headers.get('location'))).text()).toContain(`id="turn-${turnId}"`);

  await app.act('/api/sessions/c0/rename', { title: 'Renamed Étude' });
  expect((await app.get('/api/sessions?q=etude')).sessions).toMatchObject([{ match: 'Renamed Étude' }]);
});

test.each([
  ['请修复登录页面', '登录', ['请修复', '登录', '页面']],
  ['call getUserProfile()', 'userprofile', ['call get', 'UserProfile', '()']],
  ['see src/cart.js (a+', 'cart.js (a+', ['see src/', 'cart.js', ' (', 'a', '+']],
])('in %j, %j is marked', (passage, search, parts) => {
  expect(marked(passage, search)).toEqual(parts);
});

test.each([
  ['```js\nopen', '```js\nopen\n```'],
  ['~~~\nclosed\n~~~', '~~~\nclosed\n~~~'],
])('in an export, %j takes in nothing that follows it', (reply, exported) => {
  expect(withFenceClosed(reply)).toBe(exported);
});

test('a conversation is exported whole and in order', async () => {
  let at = Date.parse('2026-06-01T12:00Z');
  const app = await transcriptApp({ clock: new FakeClock(at + 3_600_000) });
  const { prompt, call, result, reply } = transcriptLines(() => (at += 1000));
  const turns = Array.from({ length: 45 }, (_, n) => [
    prompt(`Step ${n}\n# two`),
    call(`t${n}`, 'Bash', { command: 'echo `id`' }),
    result(`t${n}`, ''),
    reply(`Did ${n}`),
  ]);
  await app.write('s', turns.flat());
  const text = await (await fetch(`${app.url}/api/sessions/s/export`)).text();
  expect(text).toContain(
    '## You, 2026-06-01T12:00:01.000Z\n\n> Step 0\n> # two\n\n## Claude Code\n\n- `` Bash: echo `id` ``\n\nDid 0\n',
  );
  expect(text.match(/^Did \d+$/gm)).toEqual(turns.map((_, n) => `Did ${n}`));
});
