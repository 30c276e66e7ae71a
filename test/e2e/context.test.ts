import { join } from 'node:path';
import { expect, test } from 'vitest';
import { testApp } from '../support/app.ts';
import { claudeCode } from '../support/claude.ts';
import { installHooks } from '../support/hooks.ts';
import { scriptedModel } from '../support/model.ts';
import { newUser } from '../support/user.ts';
import { until } from '../support/wait.ts';

const INSTRUCTION = 'Build the cart, and never touch billing';
const QUESTION = {
  question: 'Which store should hold it?',
  header: 'Store',
  multiSelect: false,
  options: ['SQLite', 'Redis'].map((label) => ({ label, description: `Use ${label}` })),
};
const ACCEPT_EDITS = ['--permission-mode', 'acceptEdits'];

const filling = (tokens: number) => ({ cache_read_input_tokens: tokens });

async function setUp(scripts) {
  const user = newUser();
  const project = join(user.home, 'shop');
  const write = (name: string) => ['Write', { file_path: join(project, name), content: '// new\n' }];
  const model = await scriptedModel(scripts(write));
  const claude = claudeCode(user, model);
  await installHooks(user);
  const app = await testApp({ user });
  const conversation = () => JSON.stringify(model.requests.findLast(({ tools }) => tools?.length).messages);
  return { model, claude, app, conversation };
}

test('after a manual and an automatic compaction the model is reminded of its own session, and of no other', async () => {
  const { claude, app, conversation } = await setUp((write) => ({
    [INSTRUCTION]: [
      { tools: [write('cart.js')] },
      { tools: [['AskUserQuestion', { questions: [QUESTION] }]] },
      { tools: [['Bash', { command: 'npm publish', description: 'Publish' }]] },
      { tools: [['Bash', { command: 'npm version major', description: 'Bump' }]] },
      { tools: [['Agent', { description: 'Audit', prompt: 'Look for flaws', subagent_type: 'general-purpose' }]] },
      { text: 'The cart is built.' },
    ],
    'Look for flaws': [{ tools: [write('audit.md')] }, { text: 'No flaws found.' }],
    'Paint the blog': [{ tools: [write('blog.css')] }, { text: 'The blog is painted.' }],
    'Go on': [{ text: 'Carrying on.' }],
    'Fill the window': [{ tools: [write('late.js')], usage: filling(980_000) }],
  }));
  const session = await claude.open(ACCEPT_EDITS);
  await session.type(INSTRUCTION);
  await session.answer(/Which store should hold it[\s\S]*enter to select/, 'Enter');
  const [{ session_id: id }] = await app.agents();

  // One denial in the terminal, and one through Headspace.
  await session.answer(/npm publish[\s\S]*Do you want to proceed/, 'Up', /❯ \d\. No/);
  await session.answer(/❯ \d\. No/, 'Tab', /❯ \d\. No, /);
  await session.type('Not before the review');
  const request = await until(
    async () =>
      (await app.session(id)).requests.find(
        ({ answerable, tool_input }) => answerable && /version/.test(tool_input.command),
      ),
    'the second request',
  );
  await app.act(`/api/sessions/${id}/requests/${request.id}`, { decision: 'deny', message: 'Stay on version one' });
  await expect
    .poll(() => app.get(`/api/sessions/${id}/results`))
    .toMatchObject({
      results: [{ task: 'Audit', summary: 'No flaws found.', files_changed: [join(claude.project, 'audit.md')] }],
    });
  expect((await claude.print([...ACCEPT_EDITS, 'Paint the blog'])).stdout).toBe('The blog is painted.');
  await expect.poll(async () => (await app.session(id)).state).toBe('idle');

  async function expectReminder() {
    const { brief } = await app.get(`/api/sessions/${id}/brief`);
    expect(conversation()).toContain(JSON.stringify(brief).slice(1, -1));
    expect(brief).toContain(`<user>${INSTRUCTION}</user>`);
    expect(brief).toContain(join(claude.project, 'cart.js'));
    expect(brief).toContain('Asked "Which store should hold it?", the user answered <user>SQLite</user>');
    expect(brief).toContain('denied "Bash: npm publish", saying <user>Not before the review</user>');
    expect(brief).toContain('denied "Bash: npm version major", saying <user>Stay on version one</user>');
    expect(brief).not.toMatch(/task-notification|Unresolved failures/);
    expect(conversation()).toContain('Work so far.');
    expect(conversation()).not.toMatch(/blog/i);
    return brief;
  }

  await session.type('/compact');
  await session.see(/Compacted/);
  await session.type('Go on');
  await session.see(/Carrying on/);
  await expectReminder();

  await session.type('Fill the window');
  await until(() => /<user>Fill the window/.test(conversation()), 'the request after the automatic compaction');
  expect(await expectReminder()).toContain(join(claude.project, 'late.js'));
  expect((await app.events({ type: 'PreCompact' })).map(({ data }) => data.trigger)).toEqual(['manual', 'auto']);
  expect((await app.get('/api/tools')).tools.filter(({ failures }) => failures > 0)).toEqual([]);
});

test('the orange warning shows once and never reaches the model, and with the server down nothing of ours shows', async () => {
  const turn = (text: string) => [{ text, usage: filling(720_000) }];
  const { model, claude, app, conversation } = await setUp((write) => ({
    'First turn': [{ tools: [write('cart.js')], usage: filling(720_000) }, ...turn('Reply one.')],
    'Second turn': turn('Reply two.'),
    'Third turn': turn('Reply three.'),
    'Fourth turn': [{ text: 'Reply four.' }],
  }));
  const session = await claude.open(ACCEPT_EDITS);
  for (const [index, prompt] of ['First turn', 'Second turn', 'Third turn'].entries()) {
    await session.type(prompt);
    await expect.poll(async () => (await app.events({ type: 'Stop' })).length).toBe(index + 1);
    await expect.poll(async () => (await app.agents())[0].state).toBe('idle');
  }
  await session.see(/Reply three/);
  await expect.poll(() => session.screen().match(/Headspace: the context window is 72% full/g)).toHaveLength(1);

  await app.stop();
  await session.type('/compact');
  await session.see(/Compacted/);
  await session.type('Fourth turn');
  await session.see(/Reply four/);
  expect(conversation()).toContain('Work so far.');
  const started = await claude.open();
  await started.type('Second turn');
  await started.see(/Reply two/);
  expect(session.screen() + started.screen()).not.toMatch(/hook error|failed/i);
  expect(model.heard()).not.toMatch(/Headspace|72% full/);
});
