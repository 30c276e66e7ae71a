// The real Agent SDK and the real Claude Code, against the scripted model.
import { copyFileSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { shippedFile } from '../../src/config/paths.ts';
import { createReporter } from '../../src/sdk/index.js';
import { query } from '../clis/node_modules/@anthropic-ai/claude-agent-sdk/sdk.mjs';
import { delivery, reported } from '../sdk/support.ts';
import { testApp } from '../support/app.ts';
import { useBrowser } from '../support/browser.ts';
import { claudeCode } from '../support/claude.ts';
import { installHooks } from '../support/hooks.ts';
import { scriptedModel } from '../support/model.ts';
import { product } from '../support/product.ts';
import { newUser } from '../support/user.ts';
import { until } from '../support/wait.ts';

const openPage = useBrowser();

// It runs until the test lets it end, and for a minute at most.
const SLOW_COMMAND = 'sh slow.sh';
const SLOW_SCRIPT = 'for n in $(seq 600); do [ -e go ] && break; sleep 0.1; done';
const CALL = ['PreToolUse', 'PostToolUse', 'PostToolBatch'];

/** An agent's own home is out of the server's sight, as in a sandbox: only what it reports can be known. */
async function sandbox(steps, { isSeen = false } = {}) {
  const app = await testApp();
  const user = isSeen ? app.user : newUser();
  const model = await scriptedModel({ Begin: steps });
  const claude = claudeCode(user, model);
  writeFileSync(join(claude.project, 'slow.sh'), SLOW_SCRIPT);
  const release = () => writeFileSync(join(claude.project, 'go'), '');
  const card = async () => (await app.agents())[0];
  const remote = { HEADSPACE_URL: app.url, HEADSPACE_TOKEN: app.ingestToken(), HEADSPACE_MACHINE: 'sandbox' };
  return { app, user, claude, card, remote, release };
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
  const { app, user, claude, card, remote, release } = await sandbox([
    () => ({ tools: [['Write', { file_path: join(claude.project, 'haiku.txt'), content: 'An old pond 🐸' }]] }),
    { tools: [['Bash', { command: SLOW_COMMAND }]] },
    { text: 'It is written.' },
  ]);
  installPackages(claude.project);
  writeFileSync(user.paths.settingsFile, JSON.stringify({ permissions: { allow: [`Bash(${SLOW_COMMAND})`] } }));
  const page = await openPage(app.url);
  copyFileSync(shippedFile('examples/sdk-agent.mjs'), join(claude.project, 'agent.mjs'));
  const [cwd, haiku] = [claude.project, join(claude.project, 'haiku.txt')];

  const running =
    road === 'HTTP'
      ? execa(process.execPath, ['agent.mjs', 'Begin'], { cwd, env: { ...claude.env, ...remote }, extendEnv: false })
      : product(app.user).run(['pipe', '--', process.execPath, 'agent.mjs', '--stdout', 'Begin'], {
          cwd,
          env: { ...claude.env, HEADSPACE_HOME: app.user.paths.home },
        });

  await page.locator('[data-state="processing"]', { hasText: SLOW_COMMAND }).waitFor({ timeout: 60_000 });
  release();

  expect(await running).toMatchObject({ exitCode: 0, stdout: 'It is written.' });
  expect(readFileSync(haiku, 'utf8')).toBe('An old pond 🐸');
  expect(await reported(app)).toEqual(['SessionStart', 'UserPromptSubmit', ...CALL, ...CALL, 'Stop', 'SessionEnd']);
  expect(await card()).toMatchObject({ state: 'ended', project: 'shop', files_written: [haiku] });
  await page.goto(`${app.url}/agents/1`);
  const history = await page.locator('main').innerText();
  for (const text of ['Write', 'haiku.txt', SLOW_COMMAND, 'It is written.']) expect(history).toContain(text);
});

test('the short forms show on the card as they run, and stay on the page', async () => {
  const app = await testApp();
  const page = await openPage(app.url);
  const piping = product(app.user).run(['pipe', '--session', 'job']);

  piping.stdin.write('{"type":"tool_call","name":"Bash","input":{"command":"make site"}}\n');
  await page.locator('[data-session-id="job"]', { hasText: 'make site' }).waitFor({ timeout: 60_000 });
  piping.stdin.end('{"type":"file_written","path":"/work/index.html"}\n');
  await piping;

  await page.goto(`${app.url}/agents/1`);
  expect(await page.locator('main').innerText()).toMatch(/make site.*Files written.*index\.html/s);
});

test.each(['this machine', 'a container'])(
  'on %s, what also comes through settings.json counts once',
  async (place) => {
    const setup = await sandbox([{ tools: [['Bash', { command: 'touch a' }]] }], { isSeen: place === 'this machine' });
    const { app, user, claude, remote } = setup;
    if (place === 'a container') Object.assign(claude.env, remote);
    await installHooks(user);
    const told = { hook: [], sdk: [] };
    app.parts.tracker.subscribe(({ event }) => told[event?.line?.channel]?.push(event.line.type));
    const bothAsked = () => Object.values(told).every((names) => names.includes('PermissionRequest'));
    let requests;
    async function canUseTool() {
      await until(bothAsked, 'the request by both roads');
      ({ requests } = await setup.card());
      return { behavior: 'allow' };
    }

    expect(await run(setup, { canUseTool })).toBeUndefined();

    const hooks = ['SessionStart', 'UserPromptSubmit', 'PermissionRequest', ...CALL, 'Stop', 'SessionEnd'];
    for (const road of ['hook', 'sdk']) await expect.poll(() => told[road]).toEqual(expect.arrayContaining(hooks));
    expect((await reported(app)).sort()).toEqual([...hooks, 'PermissionAnswered'].sort());
    expect(requests).toHaveLength(1);
    expect(await app.agents()).toMatchObject([{ state: 'ended', last_turn: { outcome: 'done' } }]);
  },
);

test("the module's types fit the Agent SDK's, in a strict TypeScript project", async () => {
  const { home } = newUser();
  installPackages(home);
  const source = `import { type Options, query } from '@anthropic-ai/claude-agent-sdk';
    import { createPipe, createReporter } from 'headspace/sdk';
    const headspace = createReporter({ stdout: true });
    const mine: Options = { hooks: { Stop: [] } };
    query({ prompt: '', options: { hooks: headspace.hooks } });
    query({ prompt: '', options: headspace.options(mine) });
    const run = query({ prompt: '', options: headspace.options({ permissionMode: 'acceptEdits' }) });
    for await (const message of headspace.watch(run))
      if (message.type === 'result') message.num_turns.toFixed();
    // @ts-expect-error
    createPipe().write(7);`;
  writeFileSync(join(home, 'agent.mts'), source);
  const flags = ['--strict', '--noEmit', '--skipLibCheck', '--module', 'nodenext'];

  const result = await execa(shippedFile('node_modules/.bin/tsc'), [...flags, 'agent.mts'], {
    cwd: home,
    reject: false,
  });

  expect(result).toMatchObject({ stdout: '', exitCode: 0 });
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
  setup.release();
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
