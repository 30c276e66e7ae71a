// Prompts, interrupt, peek and reload through tmux, on the real Claude Code.
import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { shippedFile } from '../../src/config/paths.ts';
import { processes } from '../../src/lib/processes.ts';
import { useDashboard, visit } from '../support/dashboard.ts';
import { DIALOG, desk, touch } from '../support/desk.ts';
import { until } from '../support/wait.ts';

const openPage = useDashboard();

const LINES = `First line; with "quotes" and $HOME\n\n!second\n/third  é 日本\n${'long '.repeat(200)}\nends at @sh`;
const NEVER = () => new Promise(() => {});

test('from the page, a prompt of many lines arrives whole, and a turn is interrupted, peeked at and reloaded', async () => {
  const { claude, headspace, terminal, id, session, prompts, model, finished } = await desk(
    { 'Think for ever': [NEVER], 'Go on': [{ text: 'Back again' }] },
    { env: { KEPT: 'a "b" $c' }, mod: false },
  );
  const page = await openPage(await headspace.signInLink());
  const card = page.locator(`[data-session-id="${id}"]`);
  const send = async (text) => {
    await card.press('m');
    await page.getByRole('textbox', { name: 'Prompt' }).fill(text);
    await page.keyboard.press('Enter');
    await expect.poll(() => page.locator('.reply textarea').inputValue()).toBe('');
  };

  await send(LINES);
  await card.getByText('delivered').waitFor();
  await expect.poll(prompts).toContain(LINES);

  await send('Think for ever');
  await expect.poll(prompts).toContain('Think for ever');
  await card.getByRole('button', { name: 'Interrupt' }).click();
  await expect.poll(session).toMatchObject({ state: 'idle', last_turn: { outcome: 'interrupted' } });
  // Claude Code has put the interrupted prompt back in its box, and the next one must not wait behind it.
  await send('Say more');
  await finished('Say more');

  await card.locator('.menu-opener').click();
  await card.getByRole('button', { name: 'Peek at the pane' }).click();
  await page.getByRole('dialog').getByText('❯ Say more').waitFor();
  await page.getByRole('button', { name: 'Close' }).click();

  const before = await session();
  claude.tmux('set-environment', '-g', '-u', 'KEPT');
  await card.getByRole('button', { name: 'Reload' }).click();
  expect((await session()).pid).toBe(terminal.pid);
  await page.getByRole('dialog').getByRole('button', { name: 'Reload' }).click();
  await expect.poll(async () => (await session()).pid).not.toBe(terminal.pid);
  await expect.poll(session).toMatchObject({ state: 'idle' });
  await page.getByRole('dialog').waitFor({ state: 'hidden' });
  await card.locator('.reply').waitFor({ state: 'attached' });
  await send('Go on');
  await terminal.see(/Back again/);

  const { agent_id, cwd, tmux_pane } = before;
  expect(await headspace.agents()).toMatchObject([{ session_id: id, agent_id, cwd, tmux_pane }]);
  expect(JSON.stringify(model.requests.findLast(({ tools }) => tools?.length).messages)).toContain('First line');
  expect((await processes.originOf((await session()).pid)).env.KEPT).toBe('a "b" $c');
  const actions = (await headspace.events({ type: 'Action' })).map(({ data }) => `${data.action} ${data.door}`);
  expect(new Set(actions)).toEqual(
    new Set(['prompt dashboard', 'interrupt dashboard', 'peek dashboard', 'reload dashboard']),
  );
});

test.each(['2.1.358', '2.1.50'])(
  'on %s a prompt approves no dialog, joins no draft and runs no command',
  async (version) => {
    const { claude, terminal, session, act, exists, prompts } = await desk(
      { 'Make the file': [touch('made')] },
      { version, mod: false },
    );
    const queue = async () => (await session()).queued_prompts.filter(({ status }) => status !== 'delivered');
    const waitsFor = (cause) =>
      expect.poll(queue).toMatchObject([{ status: 'queued', detail: expect.stringMatching(cause) }]);

    await act('prompt', { text: 'Make the file' });
    await terminal.see(DIALOG);
    await act('prompt', { text: '1\nyes\nand a third\nand a fourth line' });
    await waitsFor(/waiting for an answer/);
    await terminal.see(DIALOG);
    await terminal.answer(DIALOG, 'Escape');
    await expect.poll(prompts).toContain('1\nyes\nand a third\nand a fourth line');
    await expect.poll(session).toMatchObject({ state: 'idle' });
    expect(exists('made')).toBe(false);

    terminal.keys('-l', 'half a thought');
    await terminal.see(/half a thought/);
    await act('prompt', { text: '!touch ran' });
    await waitsFor(/draft/);
    await act('prompt', { text: '/clear' });
    const image = join(claude.project, 'icon.png');
    copyFileSync(shippedFile('docs/dashboard.png'), image);
    await act('prompt', { text: `${image}\nis wrong` });
    await act('prompt', { text: '# Heading' });
    await act('prompt', { text: `Read this log\n${'a line of it\n'.repeat(1000)}` });
    terminal.keys('C-u');
    await expect.poll(queue).toEqual([]);
    await expect.poll(() => prompts().join()).toContain('a line of it\n'.repeat(999));
    expect(prompts()).toEqual(expect.arrayContaining(['\\!touch ran', '\\/clear', `${image}\nis wrong`, '# Heading']));
    expect(prompts().join()).not.toContain('half a thought');
    expect(exists('ran')).toBe(false);

    await act('command', { command: 'compact' });
    await expect.poll(() => prompts().join()).toMatch(/create a detailed summary/i);
  },
);

test('a prompt that is taller than the pane arrives whole in the classic layout, whose box does not scroll', async () => {
  const { act, prompts } = await desk({}, { env: { CLAUDE_CODE_NO_FLICKER: '0' }, mod: false });
  const text = Array.from({ length: 50 }, (_, index) => `line ${index}`).join('\n');
  await act('prompt', { text });
  await expect.poll(prompts).toContain(text);
});

test('with no mod, a correction is typed into a running turn and reaches its next step, or fails if none comes', async () => {
  const wait = { tools: [['Bash', { command: 'sh wait.sh' }]] };
  const args = ['--permission-mode', 'default', '--allowedTools', 'Bash(sh wait.sh)'];
  const { claude, terminal, act, session, model, prompts, enqueued } = await desk(
    { Build: [wait], Think: [NEVER] },
    { args, mod: false },
  );
  writeFileSync(join(claude.project, 'wait.sh'), 'while [ ! -e go ]; do sleep 0.1; done');
  await act('prompt', { text: 'Build' });
  await expect.poll(session).toMatchObject({ running_tools: [{ name: 'Bash' }] });
  await act('prompt', { text: 'Use the cache', when: 'now' });
  await expect.poll(async () => (await session()).queued_prompts.at(-1).status).toBe('delivered');
  await enqueued('Use the cache');
  writeFileSync(join(claude.project, 'go'), '');
  const next = await until(
    () => model.requests.map((it) => JSON.stringify(it.messages)).find((it) => it.includes('"tool_result"')),
    'the next step',
  );
  expect(next).toContain('Use the cache');

  await act('prompt', { text: 'Think' });
  await expect.poll(prompts).toContain('Think');
  await expect.poll(session).toMatchObject({ state: 'processing', prompt: 'Think' });
  await act('prompt', { text: 'Too late', when: 'now' });
  await expect.poll(async () => (await session()).queued_prompts.at(-1).status).toBe('delivered');
  process.kill(terminal.pid, 'SIGKILL');
  const failed = async () => (await session()).queued_prompts.filter(({ status }) => status === 'failed');
  await expect.poll(failed).toMatchObject([{ text: 'Too late', detail: 'The session ended before this was read.' }]);
});

test('an interrupt clears the prompt that comes back, though a correction was sent since and taken back', async () => {
  const { terminal, act, prompts, enqueued, finished } = await desk({ Think: [NEVER] }, { mod: false });
  await act('prompt', { text: 'Think' });
  await expect.poll(prompts).toContain('Think');
  await act('prompt', { text: 'Never mind', when: 'now' });
  await enqueued('Never mind');
  await terminal.see(/edit queued/);
  terminal.keys('Up');
  await terminal.see(/─\n❯\sNever mind/);
  terminal.keys('C-u');
  await terminal.see(/─\n❯\s*\n─/);
  await act('interrupt');
  await act('prompt', { text: 'Say more' });
  await finished('Say more');
});

test('a session that has had no prompt is reloaded under its own id', async () => {
  const { headspace, terminal, id, session, act, finished } = await desk({});

  expect((await act('reload')).status).toBe(200);
  await until(async () => {
    const { pid, state } = await session();
    return pid !== terminal.pid && state === 'idle';
  }, 'the new process');
  await act('prompt', { text: 'Say more' });
  await finished('Say more');
  expect(await headspace.agents()).toMatchObject([{ session_id: id }]);
});

test('with vim keys an interrupt still stops the turn, and leaves an empty box in insert mode', async () => {
  const { terminal, act, prompts, finished } = await desk(
    { 'Think for ever': [NEVER] },
    { settings: { editorMode: 'vim' }, mod: false },
  );
  await terminal.see(/-- INSERT --/);
  await act('prompt', { text: 'Think for ever\nand ever' });
  await expect.poll(prompts).toContain('Think for ever\nand ever');

  await act('interrupt');
  await act('prompt', { text: 'Say more' });
  await finished('Say more');
  await terminal.see(/-- INSERT --/);
});

test('a closing question is answered from its card, with a draft that outlasts a look at another page', async () => {
  const { headspace, terminal, id, prompts, session } = await desk({
    Migrate: [{ text: 'There are two ways.\n\nWhich do you want, 1 or 2?\n\n1. Keep it\n2. Drop it' }],
    'The second': [{ text: 'Dropped.' }],
  });
  const page = await openPage(await headspace.signInLink());
  const card = page.locator(`[data-session-id="${id}"]`);
  await terminal.type('Migrate');
  await card.getByRole('textbox').fill('The second');
  expect(await card.locator('.closing-question').innerText()).toBe('Which do you want, 1 or 2?');
  await expect.poll(() => page.title()).toMatch(/^\(1\)/);

  await visit(page, `${headspace.url()}/agents/1`);
  await expect.poll(() => card.getByRole('textbox').inputValue()).toBe('The second');
  await card.getByRole('textbox').dispatchEvent('keydown', { key: 'Enter', keyCode: 229 });
  await card.getByRole('textbox').fill('The second, please');
  await card.getByRole('textbox').press('Enter');
  await expect.poll(session).toMatchObject({ needs_you: null, last_turn: { message: 'Dropped.' } });
  expect(prompts().filter((text) => text.startsWith('The second'))).toEqual(['The second, please']);

  await card.locator('.menu-opener').click();
  await card.getByRole('button', { name: 'Rename' }).click();
  await page.getByRole('textbox', { name: 'Title' }).fill('Columns');
  await page.keyboard.press('Enter');
  await expect.poll(session).toMatchObject({ title: 'Columns' });

  await headspace.act(`/api/sessions/${id}/dismiss`);
  await card.getByRole('button', { name: 'Mark unread' }).click();
  await page.locator('.card[data-unread][data-group=finished]').waitFor();
});
