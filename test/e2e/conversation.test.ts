// A whole conversation from the page, through the mod, on the real Claude Code.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { processes } from '../../src/lib/processes.ts';
import { textIn, useDashboard, visit } from '../support/dashboard.ts';
import { desk, NO_TMUX, touch } from '../support/desk.ts';
import { until } from '../support/wait.ts';

const openPage = useDashboard();

const bash = (command) => ({ tools: [['Bash', { command }]] });
const ARGS = ['--permission-mode', 'default', '--allowedTools', 'Bash(sh work.sh *)'];
const WORK = 'echo $$ > "$1.pid"; while [ -e work.sh ] && [ ! -e "$1.go" ]; do sleep 0.1; done';
const SCRIPTS = {
  Migrate: [{ text: 'There are two ways.\n\nWhich do you want, 1 or 2?' }],
  Build: [bash('sh work.sh build'), { text: 'Built.' }],
  Deploy: [{ tools: [...bash('sh work.sh deploy').tools, ['Read', { file_path: 'work.sh' }]] }],
  Package: [bash('sh work.sh package')],
  'Make the file': [touch('made')],
};

async function atDesk(options) {
  const at = await desk(SCRIPTS, options);
  const inProject = (name) => join(at.claude.project, name);
  writeFileSync(inProject('work.sh'), WORK);
  const page = await openPage(await at.headspace.signInLink());
  const card = page.locator('#card-1');
  async function send(text, button = /^Send( after the turn)?$/) {
    const opener = card.getByRole('button', { name: 'Send a prompt' });
    await until(async () => {
      if (!(await card.getByRole('textbox', { name: 'Prompt' }).isVisible()))
        await opener.click({ timeout: 1000 }).catch(() => {});
      return card
        .getByRole('textbox', { name: 'Prompt' })
        .fill(text, { timeout: 1000 })
        .then(
          () => true,
          () => false,
        );
    }, 'the reply box');
    await card.getByRole('button', { name: button }).click();
  }
  const pidOf = (name) =>
    until(() => existsSync(inProject(`${name}.pid`)) && Number(readFileSync(inProject(`${name}.pid`), 'utf8')), name);
  const lastRequest = () => JSON.stringify(at.model.requests.findLast(({ tools }) => tools?.length).messages);
  return { ...at, page, card, send, pidOf, lastRequest, finish: (name) => writeFileSync(inProject(`${name}.go`), '') };
}

test.each([
  ['in a terminal with no tmux', { args: ARGS, under: NO_TMUX }],
  ['under --bg', { start: (claude) => claude.background(ARGS) }],
])('%s, the page replies, corrects, interrupts, compacts, clears and answers', async (_, options) => {
  const { headspace, terminal, page, card, send, pidOf, finish, lastRequest, prompts, session, model, exists } =
    await atDesk(options);
  const onCard = async () => (await headspace.agents()).find(({ agent_id }) => agent_id === 1);
  expect((await session()).tmux_pane).toBe(null);
  terminal.keys?.('-l', 'half a thought');

  await send('Migrate');
  await textIn(card.locator('.closing-question')).toBe('Which do you want, 1 or 2?');
  for (const words of ['# The second\n\n!and "quotes" $HOME @work.sh 日本', '/etc/hosts is the one']) {
    await send(words);
    await expect.poll(session).toMatchObject({ state: 'idle', prompt: words, needs_you: null });
    expect(prompts().map((text) => text.replace(/^\u200b/, ''))).toContain(words);
  }

  await send('Build');
  await pidOf('build');
  await send('Use the cache', 'Send now');
  await textIn(card.locator('.steer-prompts')).toMatch(/sent Use the cache/);
  finish('build');
  await expect.poll(session).toMatchObject({ state: 'idle', last_turn: { outcome: 'done' } });
  const afterBuild = model.requests.find(({ messages }) => JSON.stringify(messages).includes('tool_result'));
  expect(JSON.stringify(afterBuild.messages).match(/Use the cache/g)).toHaveLength(1);

  await send('Deploy');
  const deploying = await pidOf('deploy');
  await card.getByRole('button', { name: 'Interrupt' }).click();
  await expect.poll(() => processes.isRunning(deploying)).toBe(false);
  await expect
    .poll(session)
    .toMatchObject({ state: 'idle', last_turn: { outcome: 'interrupted' }, background_tasks: [] });
  const lastTurn = async () => (await headspace.get(`/api/sessions/${(await session()).session_id}/turns`)).turns[0];
  await expect.poll(lastTurn).toMatchObject({
    prompt: 'Deploy',
    outcome: 'interrupted',
    steps: expect.arrayContaining([expect.objectContaining({ tool: 'Bash', outcome: 'interrupted' })]),
  });

  await card.getByText('More').last().click();
  async function run(command) {
    await card.getByRole('button', { name: 'Run a command' }).click();
    await page.getByLabel('Slash command').fill(command);
    await page.keyboard.press('Enter');
  }
  await run('/nonsense');
  await textIn(card.locator('.steer-prompts')).toMatch(/failed \/nonsense .* No command named \/nonsense/);
  await card.getByRole('button', { name: 'Discard' }).click();
  await run('/compact');
  await textIn(card.locator('.steer-prompts')).toMatch(/delivered \/compact/);
  expect(model.heard()).toMatch(/create a detailed summary/i);

  // A prompt that waits behind /clear was meant for the conversation that is gone.
  await send('Package');
  await pidOf('package');
  await run('clear');
  await textIn(card.locator('.steer-prompts')).toMatch(/queued \/clear/);
  await send('Start afresh');
  await textIn(card.locator('.steer-prompts')).toMatch(/queued Start afresh/);
  finish('package');
  await textIn(card.locator('.steer-prompts')).toMatch(/^failed Start afresh Resend .* The session ended first\.$/);
  expect(model.heard()).not.toContain('Start afresh');
  await card.getByRole('button', { name: 'Resend' }).click();
  await expect.poll(onCard).toMatchObject({ state: 'idle', prompt: 'Start afresh' });
  expect(lastRequest()).not.toContain('Package');

  await send('Make the file');
  await card.getByRole('button', { name: 'Allow', exact: true }).waitFor();
  await send('And then rest');
  await textIn(card.locator('.steer-prompts')).toMatch(/queued And then rest/);
  await headspace.stop('SIGKILL');
  await headspace.start();
  await visit(page, headspace.url());
  await card.getByRole('button', { name: 'Allow', exact: true }).click();
  await expect.poll(onCard).toMatchObject({ state: 'idle', prompt: 'And then rest' });
  expect(exists('made')).toBe(true);
  expect(lastRequest().match(/And then rest/g)).toHaveLength(1);

  // Claude Code quotes the command lines of hooks in what /compact prints, and the brief that follows it comes from a hook.
  expect(
    model.heard().match(/.{0,80}(half a thought|(?<!notify-)headspace(?!'s record)).{0,80}/i)?.[0],
  ).toBeUndefined();
  if (terminal.screen) await terminal.see(/❯\shalf a thought/);
});

test('after Esc the mod is refused: tmux takes over, and with no tmux the card says what to do', async () => {
  const { claude, headspace, terminal, act, session, prompts, pidOf, finished } = await atDesk({ args: ARGS });
  await act('prompt', { text: 'Build' });
  await pidOf('build');
  await act('prompt', { text: 'Skip the docs', when: 'now' });
  await expect.poll(async () => (await session()).queued_prompts.at(-1).status).toBe('sent');
  terminal.keys('Escape');
  await finished('Skip the docs');
  expect(prompts().filter((text) => text === 'Skip the docs')).toHaveLength(1);

  const plain = await claude.open(ARGS, { under: NO_TMUX });
  const other = () => headspace.agents().then((all) => all.find(({ pid }) => pid === plain.pid));
  const { session_id: id } = await until(
    async () => (await other())?.unavailable.prompt === undefined && other(),
    'its mod',
  );
  await headspace.act(`/api/sessions/${id}/prompt`, { text: 'Deploy' });
  await pidOf('deploy');
  plain.keys('Escape');
  await expect.poll(other).toMatchObject({ state: 'idle' });
  await headspace.act(`/api/sessions/${id}/prompt`, { text: 'Try again' });
  await expect
    .poll(async () => (await other()).queued_prompts.at(-1))
    .toMatchObject({
      status: 'failed',
      detail: 'After Esc, Claude Code takes prompts only from its terminal. Send one there first.',
    });
});

test('a prompt that waits does not follow a /clear from the terminal, nor pass to the next task in the folder', async () => {
  const { claude, headspace, terminal, act, model, pidOf, finish } = await atDesk({ args: ARGS });
  await act('prompt', { text: 'Build' });
  await pidOf('build');
  await act('prompt', { text: 'Now delete those' });
  terminal.keys('-l', '/clear');
  await until(() => terminal.screen().match(/❯\s\/clear/), 'the command');
  terminal.keys('Enter');
  await until(() => /queued/i.test(terminal.screen()), 'it to be queued');
  finish('build');
  const failed = [{ text: 'Now delete those', status: 'failed' }];
  await expect.poll(headspace.agents).toMatchObject([{ prompt: null, queued_prompts: failed }]);
  expect(model.heard()).not.toContain('Now delete those');

  await headspace.act(`/api/sessions/${(await headspace.agents())[0].session_id}/end`);
  await claude.open(ARGS);
  await expect.poll(headspace.agents).toMatchObject([{ agent_id: 2, queued_prompts: [] }, { queued_prompts: failed }]);
});

test("a reply that the user's own hook blocks has failed, and leaves the question open", async () => {
  const command = 'if grep -q SECRET; then echo no secrets >&2; exit 2; fi';
  const settings = { hooks: { UserPromptSubmit: [{ hooks: [{ type: 'command', command }] }] } };
  const { act, session, finished } = await desk(SCRIPTS, { settings });
  await act('prompt', { text: 'Migrate' });
  await finished('Migrate');
  await act('prompt', { text: 'The SECRET one' });
  await expect.poll(session).toMatchObject({
    needs_you: 'question',
    prompt: 'Migrate',
    queued_prompts: [{ status: 'delivered' }, { status: 'failed', detail: expect.stringMatching(/no secrets/i) }],
  });
});

test("an editor's session takes a prompt, and exits when the editor closes it", async () => {
  const { terminal, act, finished, prompts } = await desk({}, { start: (claude) => claude.embedded() });
  await act('prompt', { text: 'Say hello' });
  await finished('Say hello');
  expect(prompts()).toContain('Say hello');

  terminal.stdin.end();
  expect(await terminal.exited).toBe(0);
});

test('the limits, a retry and the cost of a model that has no price come from the mod', async () => {
  const resets = Math.floor(Date.now() / 1000) + 3600;
  const limits = (used, status = 'allowed') =>
    Object.fromEntries(
      Object.entries({
        ...{ status, reset: resets, 'representative-claim': 'five_hour' },
        ...{ '5h-utilization': used, '5h-reset': resets, '7d-utilization': 0.07, '7d-reset': resets + 86_400 },
      }).map(([name, value]) => [`anthropic-ratelimit-unified-${name}`, String(value)]),
    );
  let [tries, release] = [0];
  const held = new Promise((resolve) => {
    release = resolve;
  });
  const scripts = {
    Flaky: [() => (tries++ === 0 ? { status: 500 } : held.then(() => ({ text: 'Through.', headers: limits(0.42) })))],
    Spend: [{ status: 429, headers: limits(1, 'rejected') }],
  };
  const env = { ANTHROPIC_API_KEY: '', CLAUDE_CODE_OAUTH_TOKEN: 'made-up' };
  const { headspace, act, session, finished } = await desk(scripts, { env, under: NO_TMUX });
  const page = await openPage(headspace.url());

  await act('prompt', { text: 'Flaky' });
  await textIn(page.locator('#card-1 .steps')).toBe('Retrying after an API error…');
  release();
  await finished('Flaky');
  await expect
    .poll(() => headspace.get('/api/limits'))
    .toEqual({
      limits: [
        { cli: 'claude', kind: 'five_hour', percent_used: 42, resets_at: new Date(resets * 1000).toISOString() },
        {
          cli: 'claude',
          kind: 'seven_day',
          percent_used: 7,
          resets_at: new Date((resets + 86_400) * 1000).toISOString(),
        },
      ],
    });
  await textIn(page.locator('#limits')).toMatch(/5-hour.*42%.*resets.*weekly.*7%/s);
  // 12 tokens in, 50 out, 20,000 read from the cache and 300 written to it, at $2, $10, $0.10 and $2.50 a million.
  await expect.poll(session).toMatchObject({ usage: { cost_usd: 0.003274 }, context: { window_known: true } });

  await act('prompt', { text: 'Spend' });
  await textIn(page.locator('#card-1 .limit-reset')).toMatch(/^It goes on by itself shortly after .*\d\d:\d\d\.$/);
});
