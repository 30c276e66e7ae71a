// The real Codex, through its daemon and without it.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { Daemon } from '../../src/adapters/codex/daemon/daemon.ts';
import { testApp } from '../support/app.ts';
import { codex } from '../support/other-clis.ts';
import { codexModel } from '../support/other-models.ts';
import { recorder } from '../support/recorder.ts';
import { codexTokens } from '../support/token-sums.ts';
import { newUser } from '../support/user.ts';
import { later, until } from '../support/wait.ts';

const DIALOG = /Would you like to run/;
const NEVER = () => new Promise(() => {});
const ASKS = { state: 'waiting', waiting_reason: 'permission_prompt' };
const asking = (cmd: string) => ({
  tools: [['exec_command', { cmd, sandbox_permissions: 'require_escalated', justification: 'May I?' }]],
});
const ended = (outcome: string, message?: string) => ({
  state: 'idle',
  last_turn: { outcome, ...(message && { message }) },
});

async function codexDesk(scripts) {
  const [user, model] = [newUser(), await codexModel(scripts)];
  const cli = codex(user, model);
  const app = await testApp({ user });
  const known = new Set();
  async function newcomer() {
    const found = async () => (await app.agents()).find(({ session_id }) => !known.has(session_id));
    const { session_id } = await until(found, 'a new card');
    known.add(session_id);
    return session_id;
  }
  async function act(id: string, action: string, body?: object) {
    const reply = await app.act(`/api/sessions/${id}/${action}`, body);
    expect(reply.status, await reply.text()).toBeLessThan(300);
  }
  async function answer(id: string, body: object) {
    const open = async () => (await app.session(id)).requests.find(({ answerable }) => answerable);
    await act(id, `requests/${(await until(open, 'a request to answer')).id}`, body);
  }
  const tokensAgree = () =>
    expect.poll(async () => (await app.get('/api/usage?cli=codex')).totals).toMatchObject(codexTokens(user.home));
  return { user, model, cli, app, newcomer, act, answer, tokensAgree, ...recorder(app) };
}

test('a session in the daemon is right through approvals, Esc, an error, a subagent, a compaction, a question and a plan', async () => {
  const patch = '*** Begin Patch\n*** Update File: a.txt\n@@\n one\n-two\n+2\n*** End Patch';
  const options = ['Red', 'Blue'].map((label) => ({ label, description: label }));
  const [child, said] = [later(), vi.spyOn(Daemon.prototype, 'say')];
  const { cli, app, model, newcomer, reaches, act, answer, tokensAgree, save } = await codexDesk({
    'Run long': [asking('while [ ! -e go ]; do sleep 0.1; done'), { text: 'It ran.' }],
    'Be denied': [asking('touch denied')],
    'Think on': [NEVER],
    'Fail now': [{ status: 400 }],
    'Patch it': [
      { tools: [['exec', `await tools.apply_patch(${JSON.stringify(patch)})`]] },
      {
        text: 'Shall I commit it?',
        headers: { 'x-codex-primary-used-percent': '42', 'x-codex-primary-window-minutes': '300' },
      },
    ],
    'Hand over': [
      { tools: [['collaboration.spawn_agent', { task_name: 'kid', message: 'Child task', fork_turns: 'none' }]] },
    ],
    'Child task': [() => child.promise, { text: 'Child done.' }],
    'Ask me': [
      {
        tools: [
          ['request_user_input', { questions: [{ id: 'colour', header: 'Colour', question: 'Which?', options }] }],
        ],
      },
      { text: '<proposed_plan>\nPaint it.\n</proposed_plan>' },
    ],
  });
  writeFileSync(join(cli.project, 'a.txt'), 'one\ntwo\n');
  expect(cli.daemonPid(), 'we never start it').toBeUndefined();
  const terminal = await cli.open();
  const id = await newcomer();
  await reaches(id, { state: 'idle', cli: 'codex', cwd: cli.project }, 'before any prompt');

  await terminal.type('Run long');
  await terminal.see(DIALOG);
  await reaches(id, ASKS, 'the dialog');
  await terminal.answer(DIALOG, 'Enter');
  await reaches(id, { state: 'processing', requests: [], confidence: 'high' }, 'approved, and still running');
  writeFileSync(join(cli.project, 'go'), '');
  await reaches(id, ended('done', 'It ran.'), 'done');

  await act(id, 'prompt', { text: 'Be denied' });
  await reaches(id, ASKS, 'the second dialog');
  await terminal.answer(DIALOG, 'Escape');
  await reaches(id, ended('interrupted'), 'Esc in the dialog');

  await act(id, 'prompt', { text: 'Think on' });
  await reaches(id, { state: 'processing', prompt: 'Think on' }, 'thinking');
  await until(() => model.requestWith('Think on'), 'the request');
  await act(id, 'prompt', { text: 'Too late', when: 'now' });
  const lastPrompt = async () => (await app.session(id)).queued_prompts.at(-1);
  await until(
    () => said.mock.settledResults.at(-1).type === 'fulfilled' && said.mock.lastCall[1] === 'Too late',
    'Codex to take it',
  );
  await act(id, 'interrupt');
  await reaches(id, ended('interrupted'), 'interrupted');
  await expect
    .poll(lastPrompt)
    .toMatchObject({ status: 'failed', detail: expect.stringMatching(/interrupted before/) });

  await act(id, 'prompt', { text: 'Fail now' });
  await reaches(id, { ...ended('error', 'Scripted failure'), needs_you: 'error' }, 'an API error');

  await act(id, 'prompt', { text: 'Patch it' });
  await reaches(id, { ...ended('done'), closing_question: 'Shall I commit it?' }, 'a closing question');
  expect(readFileSync(join(cli.project, 'a.txt'), 'utf8')).toBe('one\n2\n');
  expect((await app.get(`/api/sessions/${id}/turns`)).turns[0].steps).toContainEqual(
    expect.objectContaining({ tool: 'apply_patch', category: 'edit', outcome: 'ok' }),
  );
  expect((await app.get('/api/limits')).limits).toMatchObject([{ cli: 'codex', kind: 'five_hour', percent_used: 42 }]);

  await act(id, 'prompt', { text: 'Hand over' });
  await until(async () => (await app.events({ type: 'Stop' })).at(-1).summary === 'Done.', 'the parent to stop');
  await reaches(id, { state: 'processing' }, 'its subagent works on');
  child.resolve(asking('touch child'));
  await reaches(id, ASKS, 'a subagent asks after its parent has stopped');
  await expect.poll(() => app.session(id)).toMatchObject({ requests: [{ answerable: true }] });
  await terminal.answer(DIALOG, 'Enter');
  await until(() => existsSync(join(cli.project, 'child')), 'the command');
  await reaches(id, { state: 'idle', subagents: [{ running: false }] }, 'the subagent has ended');

  await act(id, 'command', { command: 'compact' });
  await terminal.see(/[Cc]ompacted/);
  await reaches(id, { state: 'idle' }, 'compacted');

  await terminal.type('/plan');
  await terminal.see(/Plan mode/);
  await terminal.type('Ask me');
  await terminal.see(/enter to submit answer/);
  await reaches(id, { state: 'waiting', waiting_reason: 'askUserQuestion' }, 'a question');
  await answer(id, { decision: 'allow', answers: { 'Which?': 'Blue' } });
  await terminal.see(/Implement this plan\?/);
  expect(JSON.stringify(model.requests.at(-1).input.at(-1))).toContain('Blue');
  await reaches(id, { state: 'waiting', waiting_reason: 'plan_approval' }, 'the plan dialog');
  await tokensAgree();
  save('codex-0.177.3', 'a-long-session');
}, 240_000);

test('with two terminals, an answer and a prompt reach the right one, and kills are told apart', async () => {
  const reply = later();
  const { model, cli, app, newcomer, reaches, act, answer, tokensAgree } = await codexDesk({
    '--Go on': [{ text: 'Gone on.' }],
    'Touch one': [asking('touch one'), { text: 'One is there.' }],
    'Touch two': [asking('touch two'), asking('touch two'), { text: 'Two is there.' }],
    'Take long': [() => reply.promise],
  });
  const [first, one] = [await cli.open(), await newcomer()];
  const [second, two] = [await cli.open(), await newcomer()];
  await Promise.all([act(one, 'prompt', { text: 'Touch one' }), act(two, 'prompt', { text: 'Touch two' })]);
  await Promise.all([first.see(/\$ touch one/), second.see(/\$ touch two/)]);
  await answer(two, { decision: 'allow_always' });
  await second.see(/Two is there/);
  await first.see(DIALOG);
  await answer(one, { decision: 'deny', message: 'Leave it be' });
  await first.see(/Leave it be/);
  expect(['one', 'two'].map((name) => existsSync(join(cli.project, name)))).toEqual([false, true]);
  await reaches(one, { state: 'idle' }, 'denied');

  await second.type('/new');
  const three = await newcomer();
  await second.type('Take long');
  await reaches(three, { state: 'processing' }, 'after /new');
  cli.tmux('kill-pane', '-t', second.pane);
  reply.resolve({ text: 'Nobody saw this.' });
  await reaches(three, ended('done', 'Nobody saw this.'), 'the turn goes on without its terminal');

  cli.tmux('kill-pane', '-t', first.pane);
  await cli.killDaemon();
  await reaches(one, { state: 'ended', cut_off: true }, 'the daemon was killed');
  await act(one, 'resume', { prompt: '--Go on' });
  await reaches(one, { ...ended('done', 'Gone on.'), prompt: '--Go on' }, 'resumed');
  expect(model.requestWith('--Go on')).toContain('Touch one');

  const { agent_id } = await (
    await app.act('/api/sessions', { cli: 'codex', cwd: cli.project, prompt: '!touch ran' })
  ).json();
  await expect
    .poll(async () => (await app.agents()).find((card) => card.agent_id === agent_id))
    .toMatchObject({ ...ended('done'), prompt: '\\!touch ran' });
  expect(existsSync(join(cli.project, 'ran'))).toBe(false);
  await tokensAgree();
}, 240_000);

test('without the daemon, the transcript and the lock are followed', async () => {
  const { cli, app, newcomer, reaches, tokensAgree } = await codexDesk({
    'Touch it': [asking('touch it'), { text: 'Touched.' }],
  });
  const terminal = await cli.open(['--no-daemon']);
  await terminal.type('Touch it');
  await terminal.see(DIALOG);
  const id = await newcomer();
  const { unavailable } = await reaches(id, { state: 'processing', confidence: 'low' }, 'no line tells of a dialog');
  expect(unavailable.prompt).toContain('only through its daemon');
  await terminal.answer(DIALOG, 'Enter');
  await reaches(id, ended('done', 'Touched.'), 'done');

  await terminal.type('/new');
  await until(() => !terminal.screen().includes('Touched.'), 'a clear screen');
  await terminal.type('Say so');
  const next = await newcomer();
  await reaches(id, { state: 'ended', cut_off: false }, '/new');
  await expect.poll(async () => (await app.session(next)).pid).toBeGreaterThan(0);
  process.kill((await reaches(next, ended('done'), 'the next')).pid, 'SIGKILL');
  await reaches(next, { state: 'ended', cut_off: true }, 'killed');

  await cli.run(['exec', '--skip-git-repo-check', 'Touch it']);
  await expect
    .poll(async () =>
      (await app.get('/api/sessions')).sessions.find(({ session_id }) => ![id, next].includes(session_id)),
    )
    .toMatchObject({ state: 'ended', cut_off: false, prompt: 'Touch it' });
  expect(cli.daemonPid()).toBeUndefined();
  await tokensAgree();
});
