// The real Gemini CLI, by its hooks, its transcript and its pane's title.
import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { geminiPaths } from '../../src/adapters/gemini/paths.ts';
import { testApp } from '../support/app.ts';
import { GEMINI_COMMENT, gemini } from '../support/other-clis.ts';
import { geminiModel } from '../support/other-models.ts';
import { product } from '../support/product.ts';
import { recorder } from '../support/recorder.ts';
import { geminiTokens } from '../support/token-sums.ts';
import { newUser } from '../support/user.ts';
import { later, until } from '../support/wait.ts';

const DIALOG = /Allow execution of/;
const NEVER = () => new Promise(() => {});
const ASKS = { state: 'waiting', waiting_reason: 'permission_prompt' };
const running = (command: string) => ({ tools: [['run_shell_command', { command }]] });
const ended = (outcome: string, message?: string) => ({
  state: 'idle',
  last_turn: { outcome, ...(message && { message }) },
});

async function geminiDesk(scripts) {
  const [user, model] = [newUser(), await geminiModel(scripts)];
  const cli = gemini(user, model);
  const app = await testApp({ user });
  const { run } = product(user);
  expect(await run(['install-hooks', '--cli', 'gemini'])).toMatchObject({ exitCode: 0 });
  async function act(id: string, action: string, body?: object) {
    const reply = await app.act(`/api/sessions/${id}/${action}`, body);
    expect(reply.status, await reply.text()).toBeLessThan(300);
  }
  const liveId = async (...others: string[]) =>
    (
      await until(
        async () => (await app.agents()).find((it) => it.state !== 'ended' && !others.includes(it.session_id)),
        'a card',
      )
    ).session_id;
  const tokensAgree = () =>
    expect.poll(async () => (await app.get('/api/usage?cli=gemini')).totals).toMatchObject(geminiTokens(user.home));
  return { user, model, cli, app, run, act, liveId, tokensAgree, ...recorder(app) };
}

test('a session is right through approvals, Esc, errors, a question, a subagent, a compression, /clear and a kill', async () => {
  const options = ['Red', 'Blue'].map((label) => ({ label, description: label }));
  const retried = later();
  let tries = 0;
  const { model, cli, app, act, liveId, reaches, add, save, tokensAgree } = await geminiDesk({
    'Run long': [{ ...running('sh wait.sh'), text: 'I will wait.' }, { text: 'It ran.' }],
    'Be denied': [running('touch denied')],
    'Think on': [NEVER],
    'Go on': [{ text: 'Gone on.' }],
    'Fail now': [{ status: 400 }],
    'Be limited': [() => (tries++ === 0 ? { status: 429 } : retried.promise)],
    'Ask me': [
      { tools: [['ask_user', { questions: [{ question: 'Which?', header: 'Colour', type: 'choice', options }] }]] },
    ],
    'Hand over': [
      { tools: [['invoke_agent', { agent_name: 'generalist', prompt: 'Child task' }]] },
      { text: 'Shall I go on?' },
    ],
    'Child task': [running('touch child'), { tools: [['complete_task', { result: { response: 'Child done.' } }]] }],
  });
  writeFileSync(join(cli.project, 'wait.sh'), 'while [ ! -e go ]; do sleep 0.1; done');
  const terminal = await cli.open();
  const id = await liveId();
  await reaches(id, { state: 'idle', cli: 'gemini', tmux_pane: '0:0.0' }, 'before any prompt');

  await act(id, 'prompt', { text: 'Run long' });
  await terminal.see(DIALOG);
  const { requests, unavailable } = await reaches(id, ASKS, 'the dialog');
  expect(requests).toMatchObject([{ tool_input: { command: 'sh wait.sh' }, answerable: false }]);
  expect(unavailable.answer).toBe('Answer in the terminal');
  await terminal.answer(DIALOG, 'Enter');
  await reaches(id, { state: 'processing', requests: [] }, 'approved, and still running');
  writeFileSync(join(cli.project, 'go'), '');
  await reaches(id, ended('done', 'It ran.'), 'done');

  expect(
    (await app.events({ type: 'AssistantText' })).filter(({ summary }) => summary === 'I will wait.'),
  ).toHaveLength(1);
  expect(await app.events({ type: 'BeforeTool' })).toHaveLength(1);

  await act(id, 'prompt', { text: 'Be denied' });
  await reaches(id, ASKS, 'the second dialog');
  await terminal.answer(DIALOG, 'Escape');
  await reaches(id, ended('interrupted'), 'Esc in the dialog');

  await act(id, 'prompt', { text: 'Think on' });
  await reaches(id, { state: 'processing', prompt: 'Think on' }, 'thinking');
  await act(id, 'interrupt');
  await reaches(id, ended('interrupted'), 'interrupted');

  await act(id, 'prompt', { text: 'Fail now' });
  await reaches(id, { ...ended('error', 'Scripted failure'), prompt: 'Fail now' }, 'an API error');

  await act(id, 'prompt', { text: 'Be limited' });
  await until(() => tries > 1, 'a retry');
  await reaches(id, { state: 'processing' }, 'retrying in silence');
  retried.resolve({ text: 'Through at last.' });
  await reaches(id, ended('done', 'Through at last.'), 'after the retry');

  await act(id, 'prompt', { text: 'Ask me' });
  const asked = await reaches(id, { state: 'waiting', waiting_reason: 'askUserQuestion' }, 'a question');
  expect(asked.requests[0].tool_input.questions[0].question).toBe('Which?');
  await terminal.answer(/Enter to select/, 'Enter');
  await reaches(id, ended('done'), 'answered');

  await act(id, 'prompt', { text: 'Hand over' });
  await reaches(id, ASKS, 'a subagent asks');
  await terminal.answer(DIALOG, 'Enter');
  await reaches(
    id,
    { ...ended('done'), closing_question: 'Shall I go on?', subagents: [{ running: false }] },
    'it has reported',
  );

  await act(id, 'command', { command: 'compact' });
  await terminal.see(/ompress(ed|ion)/);
  await reaches(id, { state: 'idle' }, 'compressed');

  await terminal.type('/clear');
  const next = await liveId(id);
  await reaches(id, { state: 'ended', end_reason: 'clear' }, '/clear');
  await act(next, 'prompt', { text: '/etc/hosts is wrong' });
  const { pid } = await reaches(next, { ...ended('done'), prompt: '/etc/hosts is wrong', agent_id: 1 }, 'after /clear');
  process.kill(pid, 'SIGKILL');
  add({ kind: 'process', pid, alive: false });
  await reaches(next, { state: 'ended', cut_off: true }, 'killed');
  await tokensAgree();
  save('gemini-0.72.0', 'a-long-session');

  // A resume that fails keeps its prompt, until the next try takes its place.
  const program = join(app.user.root, 'bin/gemini');
  renameSync(program, `${program}.real`);
  writeFileSync(program, '#!/bin/sh\nsleep 0.1; exit 1', { mode: 0o755 });
  await act(next, 'resume', { prompt: 'Never sent' });
  await expect.poll(() => app.session(next)).toMatchObject({ launch: { status: 'failed', prompt: 'Never sent' } });
  renameSync(`${program}.real`, program);

  await act(next, 'resume', { prompt: 'Go on' });
  const { tmux_pane, queued_prompts } = await reaches(
    next,
    { ...ended('done', 'Gone on.'), prompt: 'Go on', tmux_pane: expect.stringMatching(/^[^0]/) },
    'resumed',
  );
  expect(queued_prompts.map(({ text }) => text)).not.toContain('Never sent');
  expect(model.requestWith('Go on')).toContain('"text":"Done."');
  await cli.inPane(tmux_pane).type('/quit');
  await reaches(next, { state: 'ended', cut_off: false }, 'exited');
  expect((await app.get(`/api/sessions/${next}/turns`)).turns).toHaveLength(2);
  await tokensAgree();
}, 300_000);

test('a run with -p is followed, and hooks whose script has gone neither block nor print', async () => {
  const { user, cli, app, run, tokensAgree } = await geminiDesk({ 'Say it': [{ text: 'Said.' }] });
  const paths = geminiPaths(user.env);
  const hooked = await cli.run(['-p', 'Say it']);
  await expect
    .poll(async () => (await app.get('/api/sessions')).sessions)
    .toMatchObject([{ cli: 'gemini', state: 'ended', cut_off: false, last_turn: { message: 'Said.' } }]);
  await tokensAgree();

  const { agent_id } = await (await app.act('/api/sessions', { cli: 'gemini', cwd: user.home, prompt: 'Go' })).json();
  await expect
    .poll(async () => (await app.agents()).find((card) => card.agent_id === agent_id)?.launch)
    .toMatchObject({ status: 'failed', detail: expect.stringContaining('does not trust') });

  rmSync(paths.installedScript);
  expect(await cli.run(['-p', 'Say it'])).toMatchObject({ exitCode: 0, stdout: 'Said.', stderr: hooked.stderr });
  expect((await run(['doctor'])).stdout).toContain('install-hooks --cli gemini');
  expect(readFileSync(paths.settingsFile, 'utf8')).toContain(GEMINI_COMMENT);
});

test('with vim keys a prompt arrives, and one interrupt stops its turn and leaves insert mode on', async () => {
  const { cli, act, liveId, reaches, model } = await geminiDesk({
    'Think on': [NEVER],
    'Think again': [NEVER],
    'Go on': [{ text: 'Gone on.' }],
  });
  const terminal = await cli.open();
  const id = await liveId();
  await terminal.type('/vim');
  await terminal.see(/\[INSERT]/);
  await act(id, 'prompt', { text: 'Think on' });
  await until(() => model.requestWith('Think on'), 'the prompt');
  await act(id, 'interrupt');
  await reaches(id, ended('interrupted'), 'the interrupt');
  await act(id, 'prompt', { text: 'Go on' });
  await reaches(id, ended('done', 'Gone on.'), 'the next prompt');
  await terminal.see(/\[INSERT]/);

  await act(id, 'prompt', { text: 'Think again' });
  await until(() => model.requestWith('Think again'), 'the prompt');
  terminal.keys('-l', 'half a thought');
  await terminal.see(/half a thought/);
  await act(id, 'interrupt');
  await reaches(id, ended('interrupted'), 'the second interrupt');
  await terminal.see(/half a thought.*\[INSERT]/s);
});
