import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { processes } from '../../src/lib/processes.ts';
import { testApp } from '../support/app.ts';
import { claudeCode } from '../support/claude.ts';
import { desk, touch } from '../support/desk.ts';
import { installHooks } from '../support/hooks.ts';
import { scriptedModel } from '../support/model.ts';
import { canUnshare, UNSHARE } from '../support/namespaces.ts';
import { newUser } from '../support/user.ts';
import { until } from '../support/wait.ts';

// It runs until the test lets it end, so "approved and still running" lasts as long as it takes to see.
const GATED = 'touch started; until [ -e finish ]; do sleep 0.1; done';

test.each([
  ['with hooks', true],
  ['without hooks', false],
])('%s, the state follows an approval, Esc, /clear and kill -9 on the real CLI', async (_how, hooks) => {
  const user = newUser();
  const model = await scriptedModel({
    'build it': [{ tools: [['Bash', { command: GATED }]] }, { text: 'It is built.' }],
    'think hard': [() => new Promise(() => {})],
  });
  const claude = claudeCode(user, model);
  if (hooks) await installHooks(user);
  const app = await testApp({ user });
  const terminal = await claude.open();
  const shows = (card: object) => expect.poll(app.agents).toMatchObject([{ confidence: 'high', ...card }]);
  const isAsked = (words: string) =>
    until(
      () => model.requests.some(({ tools, messages }) => tools?.length && JSON.stringify(messages).includes(words)),
      words,
    );
  await shows({ state: 'idle', pid: terminal.pid });
  const [first] = await app.agents();

  await terminal.type('build it');
  await shows({ waiting_reason: 'permission_prompt', requests: [{ tool_input: { command: GATED } }] });
  await terminal.answer(/Do you want to proceed/, 'Enter');
  await until(() => existsSync(join(claude.project, 'started')), 'the command to start');
  await shows({ state: 'processing', requests: [], running_tools: [{ name: 'Bash' }] });
  writeFileSync(join(claude.project, 'finish'), '');
  await shows({
    state: 'idle',
    last_turn: { outcome: 'done', message: 'It is built.' },
    usage: { output_tokens: 100 },
  });

  await terminal.type('/clear');
  await expect.poll(() => app.session(first.session_id)).toMatchObject({ state: 'ended' });
  await shows({ state: 'idle', agent_id: first.agent_id, prompt: null });

  await terminal.type('think hard');
  await isAsked('think hard');
  await shows({ state: 'processing', prompt: 'think hard' });
  terminal.keys('Escape');
  await shows({ state: 'idle', ...(hooks && { last_turn: { outcome: 'interrupted' } }) });

  // The interrupted prompt is back in the input box.
  await terminal.type(' and once more');
  await isAsked('and once more');
  await shows({ state: 'processing' });
  process.kill(terminal.pid, 'SIGKILL');
  await shows({ state: 'ended', source: 'process', hooks_missing: !hooks });
  expect(await app.events({ type: 'PostToolUse' })).toMatchObject([{ source: hooks ? 'hook' : 'transcript' }]);
});

test.runIf(canUnshare)(
  'in a pid namespace of its own, the real CLI has its true state, and its end is seen',
  async () => {
    const { terminal, session, request, act, finished } = await desk(
      { 'Make it': [touch('made')] },
      { under: ['unshare', ...UNSHARE, '--mount-proc'] },
    );
    await terminal.type('Make it');
    await act(`requests/${(await request()).id}`, { decision: 'allow' });
    await finished('Make it');
    const { pid, unavailable } = await session();
    expect([(await act('reload')).status, unavailable.reload]).toEqual([409, expect.stringContaining('sandbox')]);
    expect((await processes.read([pid])).get(pid).parent).toBe(terminal.pid);
    process.kill(pid, 'SIGKILL');
    await expect.poll(session).toMatchObject({ state: 'ended', end_reason: 'process_gone' });
  },
);
