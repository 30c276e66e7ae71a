import { expect, test } from 'vitest';
import { testApp } from '../../support/app.ts';
import { ask, bash, QUESTIONS, RULE } from '../../support/requests.ts';

const MODE = { type: 'setMode', mode: 'bypassPermissions', destination: 'session' };
const FOLDER = { type: 'addDirectories', directories: ['/work/lib'], destination: 'session' };
const PERMISSION = bash('npm test', { permission_suggestions: [RULE, MODE, FOLDER, { ...RULE, behavior: 'deny' }] });
const ASKING = { tool_name: 'AskUserQuestion', tool_input: { questions: QUESTIONS } };
const PLAN = { tool_name: 'ExitPlanMode', tool_input: { plan: '1. Build it' } };
const ANSWERS = { 'Which database?': 'SQLite', 'Which extras?': ['Search', 'gift wrap'], 'What name?': ['Bazaar'] };

test.each([
  ['allow', PERMISSION, { decision: 'allow' }, { behavior: 'allow' }],
  ['always', PERMISSION, { decision: 'allow_always' }, { behavior: 'allow', updatedPermissions: [RULE, FOLDER] }],
  ['deny', PERMISSION, { decision: 'deny', message: 'Use "pnpm"\n' }, { behavior: 'deny', message: 'Use "pnpm"' }],
  ['a bare deny', PERMISSION, { decision: 'deny' }, { behavior: 'deny', message: 'The user denied this request.' }],
  [
    'three answers',
    ASKING,
    { decision: 'allow', answers: ANSWERS },
    {
      behavior: 'allow',
      updatedInput: {
        questions: QUESTIONS,
        answers: { 'Which database?': 'SQLite', 'Which extras?': 'Search, gift wrap', 'What name?': 'Bazaar' },
      },
    },
  ],
  [
    'an approved plan',
    PLAN,
    { decision: 'allow' },
    { behavior: 'allow', updatedInput: PLAN.tool_input, updatedPermissions: [{ ...MODE, mode: 'default' }] },
  ],
  [
    'a plan that goes on in accept-edits',
    PLAN,
    { decision: 'allow', permission_mode: 'acceptEdits' },
    { behavior: 'allow', updatedInput: PLAN.tool_input, updatedPermissions: [{ ...MODE, mode: 'acceptEdits' }] },
  ],
])('the hook prints what Claude Code expects for %s', async (_, fields, answer, decision) => {
  const app = await testApp();
  const request = await ask(app, fields);
  const outcome = request.outcome();

  expect(await (await request.answer(answer)).json()).toEqual({ status: 'ok' });
  expect(await outcome).toEqual(decision);
  expect(await app.session('s')).toMatchObject({ state: 'processing', requests: [] });
});

test.each([
  [PERMISSION, { decision: 'yes' }, /decision/],
  [PERMISSION, { decision: 'allow', message: 'but be careful' }, /only with "deny"/],
  [PERMISSION, { decision: 'allow', answers: {} }, /not a question/],
  [bash('ls', { permission_suggestions: [MODE] }), { decision: 'allow_always' }, /nothing to always allow/],
  [PERMISSION, { decision: 'allow', permission_mode: 'acceptEdits' }, /permission_mode/],
  [PLAN, { decision: 'allow', permission_mode: 'bypassPermissions' }, /permission_mode/],
  [ASKING, { decision: 'allow' }, /an answer to "Which database\?"/],
  [ASKING, { decision: 'allow', answers: { ...ANSWERS, 'What name?': ' ' } }, /an answer to "What name\?"/],
  [ASKING, { decision: 'allow', answers: { ...ANSWERS, 'What name?': ['a', 'b'] } }, /expected one answer/],
  [ASKING, { decision: 'allow', answers: { ...ANSWERS, 'Why?': 'a' } }, /"Why\?" is not one of the questions/],
])('an answer that does not fit gets a 400, and the request stays open (%#)', async (fields, answer, cause) => {
  const app = await testApp();
  const request = await ask(app, fields);
  const outcome = request.outcome();

  const reply = await request.answer(answer);
  expect([reply.status, (await reply.json()).message]).toEqual([400, expect.stringMatching(cause)]);
  await request.answer({ decision: 'deny', message: 'Still here' });
  expect(await outcome).toEqual({ behavior: 'deny', message: 'Still here' });
});

test('words that were typed as an answer on the page reach the model when the question is declined', async () => {
  const app = await testApp();
  const request = await ask(app, ASKING);
  const outcome = request.outcome();
  await app.act(request.path.replace('/api', ''), { decision: 'deny', 'other-0': 'Ask me tomorrow', 'other-1': '' });
  expect(await outcome).toEqual({ behavior: 'deny', message: 'Ask me tomorrow' });
});

test('a question is answered from its raw text, though the log masks it', async () => {
  const app = await testApp();
  const secret = `ghp_${'a'.repeat(36)}`;
  const question = `Rotate ${secret}?\n__proto__`;
  const request = await ask(app, { ...ASKING, tool_input: { questions: [{ question }] } });
  const outcome = request.outcome();

  await request.answer({ decision: 'allow', answers: { [question]: `Yes, ${secret}` } });
  expect((await outcome).updatedInput.answers).toEqual({ [question]: `Yes, ${secret}` });
  expect(JSON.stringify(await app.events())).not.toContain(secret);
});

test('each action is logged with its door, whether it was done or refused', async () => {
  const app = await testApp();
  const request = await ask(app, PERMISSION);
  const outcome = request.outcome();
  await request.answer({ decision: 'allow_always' });
  await outcome;
  await request.answer({ decision: 'deny' });
  await app.act('/api/away', { away: true });

  expect(await app.events({ type: 'Action' })).toMatchObject([
    {
      session_id: 's',
      summary: 'Always allow Bash: npm test (api)',
      data: { action: 'answer', door: 'api', request_id: request.id, granted: [RULE, FOLDER] },
    },
    { summary: expect.stringMatching(/^Refused: Deny/), data: { door: 'api', attempted: { decision: 'deny' } } },
    { session_id: null, data: { action: 'away', door: 'api', away: true } },
  ]);
});

test('no action works without the token, with the ingest token, or from a foreign Origin', async () => {
  const app = await testApp();
  const request = await ask(app, PERMISSION);
  const outcome = request.outcome();
  const actions = [
    [request.path, { decision: 'allow' }],
    ['/api/away', { away: true }],
    ['/api/sessions/s/prompt', { text: 'hello' }],
    ...['prompts/1/cancel', 'interrupt', 'reload', 'focus', 'peek'].map((name) => [`/api/sessions/s/${name}`, {}]),
  ];
  const callers = [
    [{}, 401],
    [{ authorization: 'Bearer wrong' }, 401],
    [{ authorization: `Bearer ${app.ingestToken()}` }, 403],
    [{ authorization: `Bearer ${app.token()}`, origin: 'http://localhost:3000' }, 403],
  ];

  for (const [path, body] of actions) {
    for (const [headers, status] of callers)
      expect([path, (await app.post(path, body, headers)).status]).toEqual([path, status]);
  }
  expect(await app.events({ type: 'Action' })).toEqual([]);
  expect(await app.get('/api/away')).toEqual({ away: false });
  await request.answer({ decision: 'deny' });
  expect(await outcome).toMatchObject({ behavior: 'deny' });
});

test.each([
  ['default', '/work/shop/a', 200],
  ['default', '/work/shop/../other/a', 400],
  ['plan', '/work/shop/a', 400],
  ['auto', '/work/shop/a', 400],
])(
  'in %s mode, an edit of %s into accept-edits gets %i, and the page agrees',
  async (permission_mode, file_path, status) => {
    const app = await testApp();
    const request = await ask(app, {
      cwd: '/work/shop',
      permission_mode,
      tool_name: 'Write',
      tool_input: { file_path, content: 'x' },
    });
    expect((await (await fetch(app.url)).text()).includes('Accept all edits')).toBe(status === 200);
    void request.outcome();
    expect((await request.answer({ decision: 'allow', permission_mode: 'acceptEdits' })).status).toBe(status);
  },
);
