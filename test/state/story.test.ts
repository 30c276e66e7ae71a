// What a session's turns say, from a transcript and from hooks.
import { expect, test } from 'vitest';
import { FakeClock } from '../support/clock.ts';
import { transcriptLines } from '../support/lines.ts';
import { ask, report } from '../support/requests.ts';
import { transcriptApp } from '../support/transcripts.ts';

const { line, prompt, reply, call, result } = transcriptLines();
const said = (text: string) =>
  line('assistant', { message: { id: text, content: [{ type: 'text', text }], stop_reason: 'tool_use' } });
const found = async (app, q: string) => (await app.events({ q })).map(({ type }) => type);

test('text before a call is in its turn, in order, and can be found', async () => {
  const app = await transcriptApp();
  await app.write('s', [
    prompt('Go'),
    said('First the ledger.'),
    call('a', 'Read', {}),
    said('Then the till.'),
    call('b', 'Grep', {}),
  ]);
  await app.write('s', [result('a', ''), result('b', ''), reply('Done.')]);
  const [{ steps }] = await app.turns('s');
  expect(steps.map(({ text, tool }) => text ?? tool)).toEqual([
    'First the ledger.',
    'Read',
    'Then the till.',
    'Grep',
    'Done.',
  ]);
  expect(await app.page('/agents/1')).toMatch(/First the ledger.*Read.*Then the till.*Grep.*Done/);
  expect(await found(app, 'ledger')).toEqual(['AssistantText']);
});

test('turns are paged, latest first', async () => {
  const app = await transcriptApp();
  await app.write(
    's',
    ['One', 'Two', 'Three'].flatMap((words) => [prompt(words), reply(`${words} done`)]),
  );
  const first = await app.get('/api/sessions/s/turns?limit=2');
  const rest = await app.get(`/api/sessions/s/turns?limit=2&before=${first.next}`);
  expect([...first.turns, ...rest.turns].map(({ prompt }) => prompt)).toEqual(['Three', 'Two', 'One']);
  expect(rest.next).toBeNull();
});

test.each([
  [
    '<command-message>fix-issue</command-message>\n<command-name>/fix-issue</command-name>\n<command-args>the login crash</command-args>',
    '/fix-issue the login crash',
    'user',
  ],
  ['<command-message>init is running…</command-message>\n<command-name>/init</command-name>', '/init', 'user'],
  ['<bash-input>echo hi</bash-input>', '!echo hi', 'user'],
  ['<ide_opened_file>The user opened a.js</ide_opened_file>\nFix it', 'Fix it', 'user'],
  [
    '<system-reminder>Be brief</system-reminder><ide_selection>a</ide_selection>Fix <b>it</b>\n<system-reminder>Again</system-reminder>',
    'Fix <b>it</b>',
    'user',
  ],
  ['\n\n<pasted_content id="ed97">\nFix\n  it\n</pasted_content id="ed97">\n', 'Fix\n  it', 'user'],
  ['See\n\n<pasted_content id="a1">\nthis\n</pasted_content id="a1">\n\nnow', 'See\nthis\nnow', 'user'],
  ['<pasted_content id="a1">\n<channel> is down\n</pasted_content id="a1">', '<channel> is down', 'user'],
  ['<system-reminder>Wake up</system-reminder>', '<system-reminder>Wake up</system-reminder>', 'system'],
])('the line %j is the prompt %j', async (written, words, author) => {
  const app = await transcriptApp();
  const session = await app.write('s', [prompt('<command-name>/model</command-name>'), prompt(written), reply('Done')]);
  expect(await app.turns('s')).toMatchObject([{ prompt: words, author }]);
  expect(session.title).toBe(author === 'user' ? words.replace(/\s+/g, ' ') : null);
});

test.each(['hook', 'transcript'])(
  "a prompt of the CLI's own that looks typed is not the user's, when the %s comes first",
  async (first) => {
    const app = await transcriptApp();
    await app.write('s', [prompt('Mine'), reply('Done')]);
    const roads = [
      () => report(app, 'UserPromptSubmit', { prompt: 'Keep going', prompt_id: 'second' }),
      () => app.write('s', [{ ...prompt('Keep going'), isMeta: true, promptSource: 'system' }]),
    ];
    for (const road of first === 'hook' ? roads : roads.reverse()) await road();
    expect(await app.turns('s')).toMatchObject([{ author: 'user' }, { prompt: 'Keep going', author: 'system' }]);
    expect((await app.session('s')).prompt).toBe('Mine');
  },
);

test.each([
  ["The user doesn't want to proceed with this tool use. STOP what you are doing.", {}],
  ['Use the other file', { toolDenialKind: 'permission-rule' }],
  ['<tool_use_error>Permission to use Write has been denied.</tool_use_error>', {}],
])('a call that was refused with %j reads as denied everywhere', async (content, marks) => {
  const app = await transcriptApp();
  await app.write('s', [
    prompt('Go'),
    call('w', 'Write', { file_path: '/work/shop/a', content: 'x\ny' }),
    line('user', {
      ...marks,
      message: { content: [{ type: 'tool_result', tool_use_id: 'w', content, is_error: true }] },
    }),
  ]);
  expect(await app.turns('s')).toMatchObject([{ steps: [{ tool: 'Write', outcome: 'denied' }] }]);
  for (const path of ['/', '/agents/1', '/logging']) {
    const page = await app.page(path);
    expect(page, path).toMatch(/denied/i);
    expect(page, path).not.toMatch(/\b(failed|stopped)\b|\+2|tool_use_error|STOP what/i);
  }
  expect((await app.get('/api/tools')).tools).toEqual([]);
});

test('a call that was open at a crash reads as stopped, though a resume marks it as denied', async () => {
  const app = await transcriptApp();
  const content =
    "[Tool call interrupted: the session ended before this call's result was recorded, so its outcome is unknown.]";
  await app.write('s', [
    prompt('Go'),
    call('b', 'Bash', { command: 'make' }),
    line('user', {
      toolDenialKind: 'interrupted',
      message: { content: [{ type: 'tool_result', tool_use_id: 'b', content, is_error: true }] },
    }),
  ]);
  expect(await app.turns('s')).toMatchObject([{ steps: [{ outcome: 'interrupted' }] }]);
});

test('a call that is denied from the dashboard reads so on the card, with no transcript to tell', async () => {
  const app = await transcriptApp();
  const write = { tool_name: 'Bash', tool_input: { command: 'make' } };
  await report(app, 'PreToolUse', { ...write, tool_use_id: 'w' });
  const request = await ask(app, write);
  await Promise.all([request.outcome(), request.answer({ decision: 'deny', message: 'Not now' })]);
  await report(app, 'PostToolBatch', { tool_calls: [{ ...write, tool_use_id: 'w', tool_response: 'Not now' }] });
  expect(await app.page('/')).toContain('make denied');
  expect(await app.turns('s')).toMatchObject([{ steps: [{ outcome: 'denied' }] }]);
});

test.each([
  ['请修复登录页面的错误', '登录', '录登'],
  ['ログインページを直して', 'ページ', 'ジー'],
  ['แก้ไขหน้าเข้าสู่ระบบ', 'ระบบ', 'บระ'],
  ['로그인을 고쳐줘', '로그인', '인로'],
  ['修复getUserProfile的错误', 'UserProfile', 'UserName'],
  ['Rename getUserProfileById', 'userprofile', 'serprofile'],
  ['Rename getUserProfileById now', 'UserProfile now', 'UserId now'],
  ['Fix parseHTTPResponse', 'response', 'ttp'],
  [`${'filler '.repeat(5000)}needle`, 'needle', 'haystack'],
])('search finds a word within a text (%#)', async (text, word, other) => {
  const app = await transcriptApp();
  await app.hook('UserPromptSubmit', { session_id: 's', prompt: text });
  expect([await found(app, word), await found(app, other)]).toEqual([['UserPromptSubmit'], []]);
});

test('a card does not show the last reply as the answer to a shell line', async () => {
  const app = await transcriptApp();
  await app.write('s', [prompt('Fix the cart'), reply('Fixed it.')]);
  expect(await app.page('/')).toContain('Fixed it.');
  await app.write('s', [prompt('<bash-input>ls</bash-input>')]);
  expect(await app.page('/')).toContain('!ls');
  expect(await app.page('/')).not.toContain('Fixed it.');
});

test('parallel calls stand in the order in which they were written, whichever hook came first', async () => {
  const app = await transcriptApp();
  const calls = ['Read', 'Grep', 'Glob'].map((tool_name) => ({ tool_name, tool_use_id: tool_name, tool_input: {} }));
  await report(app, 'UserPromptSubmit', { prompt: 'Look' });
  for (const name of ['PreToolUse', 'PostToolUse'])
    for (const call of calls.toReversed()) await report(app, name, call);
  await report(app, 'PostToolBatch', { tool_calls: calls });
  expect((await app.turns('s'))[0].steps.map(({ tool }) => tool)).toEqual(['Read', 'Grep', 'Glob']);
});

test('a call that its tool found fault with has failed, though no hook but the batch tells of it', async () => {
  const app = await transcriptApp();
  const [use, content] = [
    { tool_name: 'Read', tool_use_id: 'r', tool_input: {} },
    '<tool_use_error>No such file</tool_use_error>',
  ];
  await report(app, 'UserPromptSubmit', { prompt: 'Go' });
  await report(app, 'PreToolUse', use);
  await report(app, 'PostToolBatch', { tool_calls: [{ ...use, tool_response: content }] });
  await app.write('s', [
    line('user', { message: { content: [{ type: 'tool_result', tool_use_id: 'r', content, is_error: true }] } }),
  ]);
  expect(await app.turns('s')).toMatchObject([{ steps: [{ tool: 'Read', outcome: 'failed' }] }]);
  expect((await app.get('/api/tools')).tools).toMatchObject([{ name: 'Read', calls: 1, failures: 1 }]);
});

test('a call that was cut off is not timed until the resume', async () => {
  const clock = new FakeClock();
  const app = await transcriptApp({ clock });
  await report(app, 'UserPromptSubmit', { prompt: 'Go' });
  await report(app, 'PreToolUse', { tool_name: 'Bash', tool_use_id: 'b', tool_input: { command: 'sleep 100' } });
  await report(app, 'SessionEnd');
  clock.jump(59_000);
  await report(app, 'SessionStart', { source: 'resume' });
  const content = [
    { type: 'tool_result', tool_use_id: 'b', content: '[Request interrupted by user for tool use]', is_error: true },
  ];
  await app.write('s', [transcriptLines(() => clock.now()).line('user', { message: { content } })]);
  const page = await (await fetch(`${app.url}/agents/1`)).text();
  expect(page).toContain('Stopped');
  expect(/class="call-time">(.*?)<\/span>/.exec(page)[1]).toBe('');
});
