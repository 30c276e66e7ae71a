import fc from 'fast-check';
import { expect, test } from 'vitest';
import { testApp } from '../../support/app.ts';
import { FakeClock } from '../../support/clock.ts';

async function history() {
  const app = await testApp({ env: { HEADSPACE_SERVER_MACHINE: 'desk' } });
  const prompt = (session_id, cwd, prompt, headers = {}) =>
    app.post('/hook/user-prompt-submit', { session_id, cwd, prompt }, headers);
  await prompt('a', '/work/shop', 'Fix the café menu');
  await prompt('b', '/work/blog', 'Fix src/feed.ts AND NOT "the rest"');
  await prompt('a', '/work/shop', 'Ship it', { 'x-headspace-machine': 'box' });
  await app.hook('PreToolUse', {
    session_id: 'b',
    tool_name: 'Bash',
    tool_input: { command: 'npm run deploy --force' },
  });
  const found = async (filter) =>
    (await app.events(filter)).flatMap(({ type, summary }) => (type === 'StateChange' ? [] : summary.slice(0, 7)));
  return { app, found };
}

test('an event has the fields of the contract, and the newest comes first', async () => {
  const { app } = await history();
  const { events, next } = await app.get('/api/events');

  expect(events[0]).toMatchObject({
    id: expect.any(Number),
    at: expect.stringMatching(/^\d{4}-\d\d-\d\dT[\d:.]+Z$/),
    machine: 'desk',
    session_id: 'b',
    type: 'PreToolUse',
    summary: 'Bash: npm run deploy --force',
    data: { tool_input: { command: 'npm run deploy --force' } },
  });
  expect(next).toBeNull();
});

test('filters narrow the log, alone and together', async () => {
  const { found } = await history();
  expect(await found({ session_id: 'a' })).toEqual(['Fix the', 'Ship it']);
  expect(await found({ type: 'PreToolUse' })).toEqual(['Bash: n']);
  expect(await found({ machine: 'box' })).toEqual(['Ship it']);
  expect(await found({ project: 'blog' })).toEqual(['Fix src', 'Bash: n']);
  expect(await found({ session_id: 'a', machine: 'desk', project: 'shop', q: 'fix' })).toEqual(['Fix the']);
  expect(await found({ session_id: '', type: '', machine: '', project: '', q: ' ' })).toHaveLength(4);
  for (const name of ['session_id', 'type', 'machine', 'project'])
    expect(await found({ [name]: "' OR 1=1 --" })).toEqual([]);
});

test('search finds all the words, the last unfinished, and reads no syntax in them', async () => {
  const { found } = await history();
  expect(await found({ q: 'FIX' })).toEqual(['Fix the', 'Fix src']);
  expect(await found({ q: 'cafe me' })).toEqual(['Fix the']);
  expect(await found({ q: 'src/feed.ts' })).toEqual(['Fix src']);
  expect(await found({ q: 'AND NOT "the' })).toEqual(['Fix src']);
  expect(await found({ q: '--force' })).toEqual(['Bash: n']);
  expect(await found({ q: 'menu OR deploy' })).toEqual([]);
  expect(await found({ q: '*' })).toEqual([]);
});

test('nothing typed into a filter is an error', async () => {
  const { app } = await history();
  const syntax = fc.constantFrom(...'"\'*^:()-+{},%\\\0 ', 'NEAR', 'AND', 'NOT', 'words', '\u0301', '²');
  const typed = fc
    .array(fc.oneof(syntax, syntax, fc.string({ unit: 'binary', maxLength: 3 })))
    .map((parts) => parts.join(''));
  const property = fc.asyncProperty(
    typed,
    fc.constantFrom('session_id', 'type', 'machine', 'project'),
    async (q, name) => {
      expect(await app.get(`/api/events?${new URLSearchParams({ q, [name]: q })}`)).toEqual({
        events: expect.any(Array),
        next: null,
      });
    },
  );
  await fc.assert(property, { seed: 2, numRuns: 300 });
});

test.each([{ type: 'Notification' }, { q: 'note' }])(
  'pages of %j give each event once, though all share a millisecond and more arrive',
  async (filter) => {
    const app = await testApp({ clock: new FakeClock() });
    const note = (number) => app.hook('Notification', { session_id: 's', message: `note ${number}` });
    for (let number = 1; number <= 6; number++) await note(number);

    const pages = [];
    for (let before = ''; before !== null && pages.length < 9; await note(0)) {
      const { events, next } = await app.get(`/api/events?${new URLSearchParams({ ...filter, limit: '2', before })}`);
      pages.push(events.map(({ summary }) => summary.at(-1)).join(''));
      before = next;
    }

    expect(pages).toEqual(['65', '43', '21']);
  },
);

test('a bad parameter gets a 400 that names it', async () => {
  const app = await testApp();
  for (const query of ['limit=0', 'limit=1001', 'limit=1.5', 'limit=all', 'before=x', 'before=-1', 'type=a&type=b']) {
    const reply = await fetch(`${app.url}/api/events?${query}`);
    expect(reply.status, query).toBe(400);
    expect((await reply.json()).message).toMatch(new RegExp(`^${query.split('=')[0]}: expected `));
  }
});

test('a session is looked up by id, and by machine where two have that id', async () => {
  const { app } = await history();
  const status = async (path) => (await fetch(`${app.url}/api/sessions/${path}`)).status;

  expect([await status('b'), await status('a'), await status('c'), await status('b?machine=box')]).toEqual([
    200, 409, 404, 404,
  ]);
  expect((await app.session('a')).message).toContain('?machine=');
  expect(await app.session('a?machine=box')).toMatchObject({ prompt: 'Ship it' });
});

test('a NUL and half a character are kept, with the text after them', async () => {
  const app = await testApp();
  const prompt = 'before\0 \ud83e after';
  await app.hook('UserPromptSubmit', { session_id: 's', prompt });
  await app.stop();

  const again = await testApp({ user: app.user });
  expect(await again.session('s')).toMatchObject({ prompt });
  expect(await again.events({ q: 'after' })).toMatchObject([{ data: { prompt } }]);
});
