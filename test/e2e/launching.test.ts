// Starting, restoring and ending sessions of the real Claude Code.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { processes, takesSignals } from '../../src/lib/processes.ts';
import { claudeCode, terminalOf } from '../support/claude.ts';
import { textIn, useDashboard, visit } from '../support/dashboard.ts';
import { repository } from '../support/git.ts';
import { installHooks, pathWith } from '../support/hooks.ts';
import { scriptedModel } from '../support/model.ts';
import { ownTmux } from '../support/own-tmux.ts';
import { product } from '../support/product.ts';
import { newUser } from '../support/user.ts';
import { until } from '../support/wait.ts';

const openPage = useDashboard();

const LIMITS = ['--permission-mode', 'acceptEdits', '--disallowedTools', 'Bash(touch *)'];
const SCRIPTS = { Touch: [{ tools: [['Bash', { command: 'touch made' }]] }, { text: 'Tried.' }] };

async function setUp() {
  const user = newUser();
  const model = await scriptedModel(SCRIPTS);
  const claude = claudeCode(user, model);
  const repo = repository(user, { 'a.txt': 'a\n' });
  const tmux = ownTmux(user);
  // The model's address is known to the login shell alone.
  const exported = Object.entries(claude.env).map(([name, value]) => `export ${name}='${value}'`);
  writeFileSync(join(user.home, '.profile'), `${exported.join('\n')}\necho Welcome\n`);
  user.env.SHELL = '/bin/sh';
  await installHooks(user);
  const headspace = product(user);
  const agent = async (number) => (await headspace.agents()).find(({ agent_id }) => agent_id === number);
  const rests = (number, prompt) =>
    expect
      .poll(() => agent(number), { timeout: 60_000 })
      .toMatchObject({ state: 'idle', prompt, last_turn: { outcome: 'done' } });
  const heardWith = (words) =>
    JSON.stringify(model.requests.findLast((it) => it.tools?.length && JSON.stringify(it.messages).includes(words)));
  return { user, claude, repo, tmux, headspace, agent, rests, heardWith };
}

async function startFromPage(page, prompt, fields = {}) {
  await page.keyboard.press('c');
  await page.getByRole('dialog').getByLabel('Prompt').fill(prompt);
  for (const [label, value] of Object.entries(fields)) await page.getByLabel(label).fill(value);
  await page.getByRole('button', { name: 'Start' }).dblclick();
  await page.getByRole('dialog').waitFor({ state: 'hidden' });
}

async function killAll(pids) {
  for (const pid of pids) if (takesSignals(pid)) process.kill(pid, 'SIGKILL');
}

test('tasks from the page and a terminal are cut off by a crash, and one click brings each back as it was', {
  timeout: 240_000,
}, async () => {
  const { claude, repo, tmux, headspace, agent, rests, heardWith } = await setUp();
  await headspace.start();
  const page = await openPage(await headspace.signInLink());
  const hostile = `--help $(touch pwned) "it's" #{pane_id}; \\\nsecond line`;
  await startFromPage(page, hostile, { Folder: '~/shop', 'New worktree': 'tax' });
  await textIn(page.locator('#card-1 .command')).toMatch(/^tmux -S \S+ attach -t shop\S+$/);
  await rests(1, hostile);
  const terminal = await claude.open([...LIMITS, '--', 'Remember the plum']);
  await rests(2, 'Remember the plum');
  await startFromPage(page, 'update', { Folder: repo.path });
  await rests(3, expect.stringMatching(/^update ?$/));
  const before = await headspace.agents();
  expect(before).toHaveLength(3);
  expect(await agent(1)).toMatchObject({ cwd: `${repo.path}-tax`, project: 'shop', branch: 'tax' });

  await headspace.stop('SIGKILL');
  await killAll([...before.map(({ pid }) => pid), terminal.pid, Number(tmux('display', '-p', '#{pid}'))]);
  await headspace.start();
  await visit(page, headspace.url());
  await page.getByRole('heading', { name: '3 sessions were cut off' }).waitFor();
  expect((await headspace.agents()).map(({ cut_off, state }) => [cut_off, state])).toEqual(
    Array(3).fill([true, 'ended']),
  );
  await page.getByRole('button', { name: 'Resume all' }).click();
  await page.getByText('Resumed 3 of 3.').waitFor({ timeout: 90_000 });

  for (const { agent_id, session_id, cwd } of before)
    await expect.poll(() => agent(agent_id)).toMatchObject({ session_id, cwd, state: 'idle', cut_off: false });
  expect((await headspace.act(`/api/sessions/${before[0].session_id}/resume`)).status).toBe(409);
  await headspace.run(['send', '2', 'Touch', 'it']);
  expect(await headspace.run(['wait', '2', '--timeout', '60'])).toMatchObject({ exitCode: 0, stdout: 'Tried.' });
  expect(heardWith('Touch it')).toContain('Remember the plum');
  expect(heardWith('Touch it')).toMatch(/has been denied/);
  expect(
    ['made', 'pwned'].filter((name) => existsSync(join(repo.path, name)) || existsSync(`${repo.path}-tax/${name}`)),
  ).toEqual([]);

  // A task that asks is ended after a question, and its worktree goes once it holds nothing.
  await headspace.run(['send', '1', 'Touch']);
  expect(await headspace.run(['wait', '1', '--timeout', '60'])).toMatchObject({
    exitCode: 2,
    stdout: 'Agent 1 needs you: Bash: touch made',
  });
  const card = page.locator('#card-1');
  await card.locator('.menu-opener').click();
  await card.getByRole('button', { name: 'End', exact: true }).click();
  await page.getByRole('button', { name: 'End the session' }).click();
  await expect.poll(() => agent(1)).toMatchObject({ state: 'ended', cut_off: false });
  page.on('dialog', (dialog) => dialog.accept());
  await card.getByRole('button', { name: 'Remove worktree' }).click();
  await expect.poll(() => repo.git('branch', '--format=%(refname:short)')).toBe('main');
  expect(existsSync(`${repo.path}-tax`)).toBe(false);

  await expect.poll(async () => (await agent(1)).unavailable.resume).toMatch(/has been removed/);

  // A resume's prompt reaches the model with the conversation.
  const { session_id: plum } = await agent(2);
  expect(await (await headspace.act(`/api/sessions/${plum}/end`)).json()).toMatchObject({ confirmed: true });
  expect(await headspace.run(['resume', '2', 'Which fruit'])).toMatchObject({ exitCode: 0 });
  await expect.poll(() => heardWith('Which fruit'), { timeout: 60_000 }).toContain('Remember the plum');
});

test('with no tmux a task runs in the background, and is restored there', { timeout: 240_000 }, async () => {
  const { user, claude, repo, headspace, agent, rests, heardWith } = await setUp();
  onTestFinished(() => claude.run(['daemon', 'stop', '--any']).then(() => {}));
  const env = { PATH: pathWith(user, ['ps']) };
  await headspace.start(env);
  const page = await openPage(await headspace.signInLink());
  await startFromPage(page, 'Remember the pear', { Folder: repo.path, 'New worktree': 'tax' });
  await rests(1, 'Remember the pear');
  await claude.run(['--bg', ...LIMITS, '--', 'Remember the plum']);
  await rests(2, 'Remember the plum');
  // A job keeps its first session's id through /clear.
  const { session_id: first } = await agent(1);
  await headspace.act(`/api/sessions/${first}/command`, { command: 'clear' });
  await until(
    async () => (await agent(1)).session_id !== first && !(await agent(1)).unavailable.prompt,
    'the next session',
  );
  await headspace.run(['send', '1', 'Remember the fig']);
  await rests(1, 'Remember the fig');
  const before = await headspace.agents();
  expect((await agent(1)).launch.attach).toBe(`claude attach ${first.slice(0, 8)}`);

  await headspace.stop('SIGKILL');
  const table = await processes.read();
  const hosts = before.map(({ pid }) => table.get(pid).parent);
  const killed = [
    ...hosts.map((pid) => table.get(pid).parent).filter((pid) => pid > 1),
    ...hosts,
    ...before.map(({ pid }) => pid),
  ];
  await killAll(killed);
  // Claude Code takes a process that has not been reaped for one that runs.
  await until(() => !killed.some(takesSignals), 'the processes to be reaped');
  await headspace.start(env);
  await expect.poll(async () => (await headspace.agents()).filter(({ cut_off }) => cut_off)).toHaveLength(2);
  expect((await (await headspace.act(`/api/sessions/${first}/resume`, { prompt: 'No' })).json()).message).toMatch(
    /moved on/,
  );
  expect(JSON.parse((await headspace.run(['restore', '--json'])).stdout)).toMatchObject({
    resumed: { length: 2 },
    failed: [],
  });
  for (const { agent_id, session_id, cwd } of before)
    await expect
      .poll(() => agent(agent_id))
      .toMatchObject({
        session_id,
        cwd,
        state: 'idle',
        unavailable: expect.not.objectContaining({ prompt: expect.anything() }),
      });
  // A new job would have none of the flags.
  expect((await agent(1)).launch.attach).toBe(`claude attach ${first.slice(0, 8)}`);
  await headspace.run(['send', '2', 'Touch']);
  await rests(2, 'Touch');
  expect(heardWith('Touch')).toMatch(/Remember the plum.*has been denied/);

  // Neither way of ending it on purpose cuts it off.
  expect(await (await headspace.act(`/api/sessions/${(await agent(1)).session_id}/end`)).json()).toMatchObject({
    status: 'ok',
    confirmed: true,
  });
  await claude.run(['stop', (await agent(2)).session_id.slice(0, 8)]);
  await expect.poll(headspace.agents).toMatchObject(Array(2).fill({ state: 'ended', cut_off: false }));
});

test('the question whether to trust a folder is left to the user, and the prompt runs after their yes', async () => {
  const { user, tmux, headspace, agent, rests } = await setUp();
  mkdirSync(join(user.home, 'new'));
  await headspace.start();
  const { stdout } = await headspace.run(['new', '--json', '--cwd', 'new', 'Look around']);
  expect(JSON.parse(stdout).launch).toMatchObject({
    status: 'asking',
    detail: expect.stringContaining('trust this folder'),
  });
  expect(await agent(1)).toMatchObject({ needs_you: 'request', prompt: 'Look around' });

  await terminalOf(tmux, '%0').answer(/❯ No/, 'Down', /❯ Yes/);
  tmux('send-keys', 'Enter');
  await rests(1, 'Look around');
  await expect.poll(() => agent(1)).toMatchObject({ needs_you: null, launch: { status: 'started', prompt: null } });
});
