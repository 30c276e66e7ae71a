// The real Agent SDK and the real Claude Code, against the scripted model.
import { copyFileSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { shippedFile } from '../../src/paths.ts';
import { createReporter } from '../../src/sdk/index.js';
import { query } from '../clis/node_modules/@anthropic-ai/claude-agent-sdk/sdk.mjs';
import { delivery, reported } from '../sdk/support.ts';
import { testApp } from '../support/app.ts';
import { claudeCode } from '../support/claude.ts';
import { scriptedModel } from '../support/model.ts';
import { product } from '../support/product.ts';
import { newUser } from '../support/user.ts';

// It runs until the test lets it end, and for a minute at most.
const SLOW_COMMAND = 'touch started; for n in $(seq 600); do [ -e go ] && break; sleep 0.1; done';

/** An agent's own home is out of the server's sight, as in a sandbox: only what it reports can be known. */
async function sandbox(steps, { isSeen = false } = {}) {
  const app = await testApp();
  const user = isSeen ? app.user : newUser();
  const model = await scriptedModel({ Begin: steps });
  const claude = claudeCode(user, model);
  const card = async () => (await app.agents())[0];
  const remote = { HEADSPACE_URL: app.url, HEADSPACE_TOKEN: app.ingestToken(), HEADSPACE_MACHINE: 'sandbox' };
  return { app, user, model, claude, card, remote };
}

/** A project that has installed both packages. */
function installPackages(project: string) {
  mkdirSync(join(project, 'node_modules'));
  symlinkSync(shippedFile('.'), join(project, 'node_modules/headspace'));
  symlinkSync(shippedFile('test/clis/node_modules/@anthropic-ai'), join(project, 'node_modules/@anthropic-ai'));
}

/** Runs a query to its end. Resolves to the error that it threw, if any. */
async function run({ app, claude }, options = {}, prompt: unknown = 'Begin') {
  const reporter = createReporter(delivery(app.user, { env: claude.env.HEADSPACE_URL ? claude.env : app.user.env }));
  const base = { env: claude.env, cwd: claude.project, permissionMode: 'default' };
  const running = query({ prompt, options: reporter.options({ ...base, ...options }) });
  try {
    for await (const _ of reporter.watch(running));
  } catch (error) {
    return error;
  }
}

test.each(['HTTP', 'stdout'])('the example agent is seen by %s, with its tools and its file', async (road) => {
  const { app, claude, card, remote } = await sandbox([
    () => ({ tools: [['Write', { file_path: join(claude.project, 'haiku.txt'), content: 'An old pond 🐸' }]] }),
    { tools: [['Bash', { command: 'cat haiku.txt' }]] },
    { text: 'It is written.' },
  ]);
  installPackages(claude.project);
  copyFileSync(shippedFile('examples/sdk-agent.mjs'), join(claude.project, 'agent.mjs'));
  const [cwd, haiku] = [claude.project, join(claude.project, 'haiku.txt')];

  const result = await (road === 'HTTP'
    ? execa(process.execPath, ['agent.mjs', 'Begin'], { cwd, env: { ...claude.env, ...remote }, extendEnv: false })
    : product(app.user).run(['pipe', '--', process.execPath, 'agent.mjs', '--stdout', 'Begin'], {
        cwd,
        env: { ...claude.env, HEADSPACE_HOME: app.user.paths.home },
      }));

  expect(result).toMatchObject({ exitCode: 0, stdout: 'It is written.', stderr: '' });
  expect(readFileSync(haiku, 'utf8')).toBe('An old pond 🐸');
  const call = ['PreToolUse', 'PostToolUse', 'PostToolBatch'];
  expect(await reported(app)).toEqual(['SessionStart', 'UserPromptSubmit', ...call, ...call, 'Stop', 'SessionEnd']);
  expect(await card()).toMatchObject({ state: 'ended', project: 'shop', files_written: [haiku] });
});

test('a card waits while canUseTool thinks, and works from its answer on', async () => {
  const setup = await sandbox([{ tools: [['Bash', { command: SLOW_COMMAND }]] }]);
  let allow;
  const answer = new Promise((resolve) => {
    allow = () => resolve({ behavior: 'allow' });
  });

  const done = run(setup, { canUseTool: () => answer });

  await expect.poll(setup.card).toMatchObject({ state: 'waiting', requests: [{ tool_name: 'Bash' }] });
  allow();
  await expect.poll(setup.card).toMatchObject({ state: 'processing', running_tools: [{ name: 'Bash' }] });
  mkdirSync(join(setup.claude.project, 'go'));
  expect(await done).toBeUndefined();
  expect(await setup.card()).toMatchObject({ state: 'ended', last_turn: { outcome: 'done' } });
});

describe('a turn', () => {
  test('that runs into maxTurns fires no hook, and its card rests all the same while input stays open', async () => {
    const setup = await sandbox([{ tools: [['Bash', { command: 'ls' }]] }]);
    async function* prompts() {
      yield { type: 'user', message: { role: 'user', content: 'Begin' }, parent_tool_use_id: null };
      await expect.poll(setup.card).toMatchObject({ state: 'idle', last_turn: { error: 'error_max_turns' } });
      wasIdle = true;
    }
    let wasIdle = false;

    await run(setup, { maxTurns: 1 }, prompts());

    expect(wasIdle).toBe(true);
  });

  test('that the API fails is one error, which the app gets too', async () => {
    const setup = await sandbox([{ status: 400 }]);

    expect((await run(setup)).message).toContain('Scripted failure');

    expect(await reported(setup.app)).toEqual(['SessionStart', 'UserPromptSubmit', 'StopFailure', 'SessionEnd']);
  });

  test('that is aborted shows as interrupted', async () => {
    const abortController = new AbortController();
    const abortAndNeverReply = () => new Promise(() => abortController.abort());
    const setup = await sandbox([abortAndNeverReply]);

    expect((await run(setup, { abortController })).message).toContain('aborted');

    expect(await setup.card()).toMatchObject({ state: 'ended', last_turn: { outcome: 'interrupted' } });
  });
});
