// What the user approves on the page is what the real Claude Code runs.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { cardOf, useDashboard, visit } from '../support/dashboard.ts';
import { desk, touch } from '../support/desk.ts';
import { canUnshare } from '../support/namespaces.ts';
import { QUESTIONS } from '../support/requests.ts';
import { until } from '../support/wait.ts';

const openPage = useDashboard();

const use = (tool: string, input: object) => ({ tools: [[tool, input]] });
const run = (command: string) => use('Bash', { command });
const numbered = (count: number, word: string) =>
  Array.from({ length: count }, (_, index) => `${word} ${index + 1}\n`).join('');

async function atDesk(scripts, options = {}) {
  const parts = await desk(scripts, options);
  const page = await openPage(await parts.headspace.signInLink());
  const card = cardOf(page, parts.id);
  return { ...parts, page, card, button: (name) => page.getByRole('button', { name, exact: true }) };
}

async function reloaded({ session, act }) {
  const { pid } = await session();
  await expect.poll(async () => (await act('reload')).status).toBe(200);
  await expect.poll(session).toMatchObject({ state: 'idle', pid: expect.toSatisfy((now) => now !== pid) });
}

test('a reload keeps what was forbidden, drops the first prompt, and leaves the shell that started it', async () => {
  const secret = JSON.stringify({ permissions: { deny: ['Bash(mkdir hidden-rule)'] } });
  const parts = await desk(
    { 'Try them': [run('git init -q made'), run('mkdir hidden-rule'), run('printenv KEPT DROPPED')] },
    {
      args: [
        'Say hello',
        '--permission-mode',
        'acceptEdits',
        '--settings',
        secret,
        '--disallowedTools',
        'Bash(git init *)',
        '--allowedTools',
        'Bash(printenv *)',
      ],
      inShell: 'export DROPPED=unwanted; env -u DROPPED KEPT="it\'s kept"',
    },
  );
  const { user, headspace, terminal, session, act, exists, results, finished } = parts;
  await finished('Say hello');
  await reloaded(parts);
  await act('prompt', { text: 'Try them' });
  await finished('Try them');
  expect([exists('made'), exists('hidden-rule')]).toEqual([false, false]);
  expect(results()).toContain("it's kept");
  expect(results()).not.toContain('unwanted');
  expect((await headspace.events({ type: 'UserPromptSubmit' })).map(({ summary }) => summary)).toEqual([
    'Say hello',
    'Try them',
  ]);
  expect(JSON.stringify([await session(), await headspace.events()])).not.toMatch(/disallowedTools|permissions\W+deny/);
  expect(readdirSync(user.paths.home).filter((name) => name.endsWith('.sh'))).toEqual([]);

  await terminal.type('/exit');
  await expect.poll(session).toMatchObject({ state: 'ended' });
  await terminal.see(/\$ *$|# *$/m);
  await terminal.type('echo "shell $$"');
  await terminal.see(new RegExp(`shell ${terminal.pid}`));
});

test('an unprompted session comes back in its mode, and in one that was chosen with Shift+Tab', async () => {
  const parts = await desk({}, { args: ['--permission-mode', 'plan'] });
  await reloaded(parts);
  await parts.terminal.see(/plan mode on/);
  await until(() => {
    parts.terminal.keys('BTab');
    return parts.terminal.see(/accept edits on/, 1500).then(
      () => true,
      () => false,
    );
  }, 'another mode');
  await reloaded(parts);
  await parts.terminal.see(/accept edits on/);
});

test('a version whose flags cannot be read is not reloaded', async () => {
  const { terminal, session, act, finished } = await desk({}, { version: '2.1.50' });
  await terminal.type('Say hello');
  await finished('Say hello');
  const reply = await act('reload');
  expect([reply.status, (await reply.json()).message]).toEqual([409, expect.stringContaining('flags cannot be read')]);
  expect(await session()).toMatchObject({ state: 'idle', pid: terminal.pid });
});

test('edits show their true diffs, a long one has a page, a note is not lost, and "always" holds', async () => {
  const file = () => join(claude.project, 'list.txt');
  const { claude, terminal, page, card, button, headspace, exists, finished } = await atDesk({
    'Edit it': [
      () => use('Read', { file_path: file() }),
      () => use('Edit', { file_path: file(), old_string: 'old', new_string: 'older', replace_all: true }),
      () => use('Write', { file_path: file(), content: numbered(2, 'new') }),
      () => use('Write', { file_path: file(), content: numbered(400, 'long') }),
    ],
    'Write two': ['one', 'two'].map(
      (name) => () => use('Write', { file_path: join(claude.project, name), content: name }),
    ),
    'Make them': [touch('x'), touch('x'), run('mkdir -p y'), run('mkdir -p y'), run('echo hi > z')],
  });
  writeFileSync(file(), numbered(50, 'old'));
  const changes = async () => [await card.locator('.edit-removed').count(), await card.locator('.edit-added').count()];

  await terminal.type('Edit it');
  await expect.poll(changes).toEqual([50, 50]);
  await card.getByRole('textbox').fill('And sort it');
  await button('Allow').click();
  await page.getByText('your note would be lost').waitFor();
  expect(readFileSync(file(), 'utf8')).toBe(numbered(50, 'old'));
  await card.getByRole('textbox').clear();
  await button('Allow').click();
  await expect.poll(changes).toEqual([50, 2]);
  await button('Allow').click();
  await card.getByRole('link', { name: 'Read all of it' }).click();
  await page.getByText('+ long 400').waitFor();
  await button('Allow').click();
  await page.getByText('This request is no longer open').waitFor();
  await finished('Edit it');
  expect(readFileSync(file(), 'utf8')).toBe(numbered(400, 'long'));

  await visit(page, headspace.url());
  await terminal.type('Make them');
  for (const command of ['touch x', 'mkdir -p y']) {
    await card.locator('.answer-grants').getByText(`Bash(${command})`).waitFor();
    await button('Always allow').click();
  }
  await card.locator('.request').getByText('echo hi > z').waitFor();
  await button('Allow').waitFor();
  expect([exists('x'), exists('y'), await button('Always allow').count()]).toEqual([true, true, 0]);
  expect(await headspace.events({ type: 'PermissionRequest' })).toHaveLength(6);
  await button('Allow').click();
  await finished('Make them');

  await terminal.type('Write two');
  await button('Accept all edits').click();
  await finished('Write two');
  await terminal.see(/accept edits on/);
  expect([exists('two'), (await headspace.events({ type: 'PermissionRequest' })).length]).toEqual([true, 7]);
});

test.each([
  ['acceptEdits', 'Approve, and accept edits', /accept edits on/],
  ['acceptEdits', 'Approve', /manual mode on/],
  ['auto', 'Approve, in auto mode', /auto mode on/],
])('a plan made from %s mode ends in the mode of the button "%s"', async (mode, name, footer) => {
  const propose = (request) => {
    const [file] = /\/[^\s"]+\/plans\/[\w-]+\.md/.exec(JSON.stringify(request.messages));
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, 'Build the cart');
    return use('ExitPlanMode', {});
  };
  const { terminal, button, finished } = await atDesk(
    { 'Draw it up': [use('EnterPlanMode', {}), propose] },
    { args: ['--permission-mode', mode] },
  );
  await terminal.type('Draw it up');
  await button(name).click();
  await finished('Draw it up');
  await terminal.see(footer);
});

test('with each handler installed twice, questions are answered by keys in the list view, after a look at another page', async () => {
  const questions = [QUESTIONS[1], QUESTIONS[0]];
  const { terminal, page, card, button, headspace, results, finished } = await atDesk(
    { 'Quiz me': [use('AskUserQuestion', { questions })] },
    { inProjectToo: true },
  );
  await page.keyboard.press('v');
  await terminal.type('Quiz me');
  await card.locator('form.answer').waitFor({ state: 'attached' });
  for (const key of ['n', '1', 'Tab', '2']) await page.keyboard.press(key);
  await page.getByRole('link', { name: 'Logging' }).click();
  await page.locator('#rows').waitFor();
  await page.goBack();
  await expect.poll(() => card.locator(':checked').count()).toBe(2);

  await page.keyboard.press('n');
  await button('Answer').click();
  await finished('Quiz me');
  expect(results()).toMatch(/Which extras\?\W+Search\W+Which database\?\W+Postgres/);
  const once = ['UserPromptSubmit', 'PreToolUse', 'PermissionRequest', 'PostToolUse', 'Stop'];
  await expect
    .poll(async () =>
      (await headspace.events())
        .map(({ type }) => type)
        .filter((type) => once.includes(type))
        .sort(),
    )
    .toEqual(once.toSorted());
});

test('a reload is refused while the help covers the mode', async () => {
  const { terminal, act, finished } = await desk({}, { args: ['--permission-mode', 'acceptEdits'] });
  await terminal.type('Say hello');
  await finished('Say hello');
  terminal.keys('?');
  await terminal.see(/for shell mode|for bash mode/);
  const reply = await act('reload');
  expect([reply.status, (await reply.json()).message]).toEqual([409, expect.stringContaining('permission mode')]);
});

test.skipIf(!canUnshare)('a reload is refused in a mount namespace of its own', async () => {
  const { terminal, act, finished } = await desk({}, { under: ['unshare', '--user', '--map-root-user', '--mount'] });
  await terminal.type('Say hello');
  await finished('Say hello');
  const reply = await act('reload');
  expect([reply.status, (await reply.json()).message]).toEqual([409, expect.stringContaining('sandbox')]);
});
