import { join } from 'node:path';
import { expect, test } from 'vitest';
import { transcriptLines } from '../../support/lines.ts';
import { standInMod } from '../../support/mod.ts';
import { appendTranscript, standIn } from '../../support/stand-in.ts';
import { ASK, rulesApp, target } from './support.ts';

/** One webhook rule for each `when`, and what has been sent since the last look. */
async function watching(whens: Record<string, object>) {
  const hook = await target();
  const app = await rulesApp(Object.entries(whens).map(([name, when]) => ({ name, when, do: { webhook: hook.url } })));
  async function sent(afterMs = 0) {
    await app.settle(afterMs);
    return hook.requests
      .splice(0)
      .map(({ body }) => `${body.rule} | ${body.title} | ${body.message}`)
      .sort();
  }
  return { app, claude: app.claude(), sent };
}

test("a turn's end is told once though a Stop hook of the user's keeps the CLI busy, and the next alike is told too", async () => {
  const { app, sent } = await watching({ finished: { finished: true }, needs: { needs_you: true } });
  const cli = await standIn(app.user);
  async function registrySays(status) {
    cli.register({ sessionId: 's', cwd: '/work/shop', status, statusUpdatedAt: app.clock.now() });
    await app.parts.poller.reconcile();
    await app.settle(500);
  }
  const from = { machineId: app.parts.machines.localId, trusted: true, origin: { process: cli.process } };
  const fires = (name, payload) => app.parts.receive({ name, payload: { session_id: 's', ...payload }, ...from });
  for (const prompt_id of ['1', '2']) {
    await fires('UserPromptSubmit', { prompt: 'Go on', prompt_id });
    await registrySays('busy');
    await fires('Stop', { last_assistant_message: 'Which one?', prompt_id });
    await app.settle();
    await app.settle(3000);
    await expect.poll(() => app.session('s')).toMatchObject({ state: 'processing' });
    await registrySays('idle');
    await expect.poll(() => app.session('s')).toMatchObject({ needs_you: 'question' });
    expect(await sent()).toEqual(['finished | shop has finished | Which one?', 'needs | shop asks you | Which one?']);
  }
});

test.each(['a time', 'a call'])(
  "a link to a wait that the registry told of first, by %s, opens its hook's request and no later one",
  async (knownBy) => {
    const hook = await target();
    const app = await rulesApp([{ name: 'needs', when: { needs_you: true }, do: { webhook: hook.url } }]);
    const [cli, claude] = [await standIn(app.user), app.claude('s')];
    const call = { ...ASK, tool_use_id: 'publish' };
    if (knownBy === 'a call') await claude.report('PreToolUse', call);
    await app.settle(1000);
    const waiting = { status: 'waiting', waitingFor: 'permission prompt', statusUpdatedAt: app.clock.now() };
    cli.register({ sessionId: 's', cwd: '/work/shop', ...waiting });
    await app.parts.poller.reconcile();
    await app.settle(500);
    await app.settle(2000);
    await app.runUntil(() => hook.requests.length > 0);
    const { url } = hook.requests[0].body;
    const linked = async () => (await fetch(url)).text();
    expect(url).toMatch(knownBy === 'a call' ? /seen-publish/ : /seen-\d/);
    await claude.report('PermissionRequest', ASK);
    expect(await linked()).toContain('npm publish');
    await claude.report('PostToolUse', call);
    await claude.report('PermissionRequest', { ...ASK, tool_input: { command: 'rm -r dist' } });
    expect(await linked()).toContain('See what it asks now');
  },
);

test('in a session with hooks, such a notice waits a moment for the hook, and so says what is asked', async () => {
  const { app, sent } = await watching({ needs: { needs_you: true } });
  const cli = await standIn(app.user);
  await app.claude('s').prompt('Ship it');
  await app.settle(1000);
  const waiting = { status: 'waiting', waitingFor: 'permission prompt', statusUpdatedAt: app.clock.now() };
  cli.register({ sessionId: 's', cwd: '/work/shop', ...waiting });
  await app.parts.poller.reconcile();
  await app.settle(500);
  await expect.poll(() => app.session('s')).toMatchObject({ state: 'waiting' });
  await app.claude('s').report('PermissionRequest', ASK);
  expect(await sent(2000)).toEqual(['needs | shop needs permission | Bash: npm publish']);
});

test("a resumed session's caveat does not stand in for its question", async () => {
  const { app, claude, sent } = await watching({ needs: { needs_you: true } });
  await claude.prompt('Go on');
  const start = { status: 'started', detail: 'It runs without its flags.', at: app.clock.now(), attach: null };
  await app.parts.tracker.applyFacts(app.parts.tracker.states()[0], { kind: 'noted', notes: { start } });
  await claude.report('Stop', { last_assistant_message: 'Which one?' });
  expect(await sent()).toEqual(['needs | shop asks you | Which one?']);
});

test('each time a resumed session waits in its terminal is told, though no turn has passed since an error', async () => {
  const { app, claude, sent } = await watching({ needs: { needs_you: true } });
  const { tracker } = app.parts;
  await claude.prompt('Go on');
  await claude.report('StopFailure', { error: 'rate_limit', last_assistant_message: 'Try later' });
  expect(await sent()).toEqual(['needs | shop hit an error | rate_limit: Try later']);
  for (const detail of ['Trust this folder?', 'Use this key?']) {
    await claude.report('SessionEnd');
    await claude.report('SessionStart', { source: 'resume' });
    const start = { status: 'asking', detail, at: app.clock.now(), attach: null };
    await tracker.applyFacts(tracker.states()[0], { kind: 'noted', notes: { start } });
    expect(await sent()).toEqual([`needs | shop waits to start | ${detail}`]);
    await tracker.applyFacts(tracker.states()[0], { kind: 'noted', notes: { start: undefined } });
  }
});

test('a closing question is not told again after /compact', async () => {
  const { app, claude, sent } = await watching({ needs: { needs_you: true } });
  await claude.prompt('Go on', { prompt_id: '1' });
  await claude.report('Stop', { last_assistant_message: 'Both work.\n\nWhich one?', prompt_id: '1' });
  expect(await sent(5000)).toEqual(['needs | shop asks you | Which one?']);
  await claude.report('PreCompact', { trigger: 'manual', prompt_id: '2' });
  expect(await app.session('a')).toMatchObject({ needs_you: null });
  await claude.report('PostCompact', { trigger: 'manual', prompt_id: '2' });
  expect(await app.session('a')).toMatchObject({ needs_you: 'question', last_turn: null });
  expect(await sent()).toEqual([]);
});

test('each trigger fires once, on its own occasion', async () => {
  const { app, claude, sent } = await watching({
    state: { state: ['processing', 'ended'] },
    reason: { waiting_reason: 'askUserQuestion' },
    finished: { finished: true },
    error: { error: 'rate_*' },
    zone: { zone: 'orange' },
    subagent: { subagent: 'completed' },
    event: { event: 'PostToolUseFailure' },
  });
  await claude.prompt('Ship it');
  await claude.fail('Bash', { command: 'make' }, { context_window: { context_window_size: 1000 } });
  expect(await sent()).toEqual(['event | shop: PostToolUseFailure | Bash: make', 'state | shop is working | Ship it']);

  for (const tokens of [600, 850, 900]) await claude.use(tokens);
  await claude.report('SubagentStop', { agent_id: 'x', agent_type: 'Explore', last_assistant_message: 'Found it' });
  expect(await sent(2000)).toEqual([
    'subagent | shop: Explore completed | Found it',
    'zone | shop has used 85% of its context | Ship it',
  ]);

  await claude.report('PermissionRequest', {
    tool_name: 'AskUserQuestion',
    tool_input: { questions: [{ question: 'Now?' }] },
  });
  await claude.report('Notification', { notification_type: 'permission_prompt' });
  expect(await sent()).toEqual(['reason | shop has a question | Now?']);

  await claude.report('StopFailure', { error: 'rate_limit', last_assistant_message: 'Try later' });
  await app.claude('b').report('StopFailure', { error: 'overloaded' });
  await app.claude('c').report('Stop', { last_assistant_message: 'Shipped' });
  await app.claude('c').report('SessionEnd');
  expect(await sent()).toEqual([
    'error | shop hit an error | rate_limit: Try later',
    'finished | shop has finished | Shipped',
    'state | shop has ended | state',
  ]);
});

test('a project, a machine and a tool each narrow a rule', async () => {
  const { app, claude, sent } = await watching({
    project: { state: 'waiting', project: ['blog', 'c++*'] },
    machine: { state: 'waiting', machine: 'box' },
    tool: { state: 'waiting', tool: 'mcp__*' },
    event: { event: '*', tool: 'Edit', project: 'shop' },
  });
  app.parts.machines.see({ id: 'far', name: 'box', kind: 'remote', lastSeenAt: app.clock.now() });
  await claude.report('PermissionRequest', ASK);
  await app.claude('b').report('PermissionRequest', { ...ASK, cwd: '/work/c++17' });
  await app.claude('c', { machineId: 'far' }).report('PermissionRequest', ASK);
  await app.claude('d').report('PermissionRequest', { tool_name: 'mcp__db__drop' });
  await app.claude('e').succeed('Edit');
  await app.claude('f').succeed('Edit', {}, { cwd: '/work/blog' });
  expect(await sent()).toEqual([
    'event | shop: PostToolUse | Edit',
    'machine | shop on box needs permission | Bash: npm publish',
    'project | c++17 needs permission | Bash: npm publish',
    'tool | shop needs permission | mcp__db__drop',
  ]);
});

test('"after" fires only for a wait that has lasted, and counts again from each answer', async () => {
  const { app, claude, sent } = await watching({ slow: { state: 'waiting', after: 60 } });
  const next = { tool_name: 'Bash', tool_input: { command: 'git push' } };
  await app.claude('answered').report('PermissionRequest', ASK);
  await claude.report('PermissionRequest', ASK);
  await claude.report('PermissionRequest', next);
  expect(await sent(59_000)).toEqual([]);
  await app.claude('answered').report('PostToolUse', ASK);
  expect(await sent(1000)).toEqual(['slow | shop needs permission | Bash: npm publish']);
  await claude.report('PostToolUse', ASK);
  expect(await sent(59_000)).toEqual([]);
  expect(await sent(1000)).toEqual(['slow | shop needs permission | Bash: git push']);
  expect(await sent(120_000)).toEqual([]);
});

test('a tool and "after" catch one call that runs long', async () => {
  const { claude, sent } = await watching({ long: { state: 'processing', tool: 'Bash', after: 30 } });
  await claude.report('PreToolUse', { ...ASK, tool_use_id: '1' });
  expect(await sent(20_000)).toEqual([]);
  await claude.report('PostToolUse', { ...ASK, tool_use_id: '1' });
  await claude.report('PreToolUse', { ...ASK, tool_use_id: '2' });
  expect(await sent(20_000)).toEqual([]);
  expect(await sent(10_000)).toEqual(['long | shop is running Bash | npm publish']);
});

test('nothing fires for a backlog, for imported history, or for a wait that is answered at once', async () => {
  const { app, claude, sent } = await watching({
    waits: { state: 'waiting' },
    events: { event: ['Stop', 'PermissionRequest'] },
    done: { finished: true },
  });
  const receive = (name, session_id, fields) =>
    app.parts.receive({
      name,
      payload: { session_id, ...ASK },
      machineId: app.parts.machines.localId,
      trusted: true,
      ...fields,
    });
  const late = { at: app.clock.now() - 60_000 };
  await Promise.all([receive('PermissionRequest', 'late', late), receive('PostToolUse', 'late', late)]);
  await receive('Stop', 'drained', { backlog: true });
  await Promise.all([receive('PermissionRequest', 'quick'), receive('PostToolUse', 'quick')]);
  const yesterday = app.clock.now() - 86_400_000;
  const { prompt, reply } = transcriptLines(() => yesterday);
  appendTranscript(join(app.user.paths.projects, '-old', 'old.jsonl'), [prompt('Hi'), reply('Done')], yesterday);
  await (await app.act('/api/import')).text();
  expect(await app.events({ type: 'Stop' })).toHaveLength(2);
  expect(await sent(1000)).toEqual([]);

  await claude.report('Stop');
  expect(await sent()).toHaveLength(2);
});

test('a hook that is posted under the name of one of our own events is no subagent result', async () => {
  const { claude, sent } = await watching({ subagent: { subagent: true } });
  await claude.report('SubagentResult', { outcome: 'completed' });
  expect(await sent()).toEqual([]);
});

test('a limit fires once as it is passed, however many sessions hear of it', async () => {
  const { url, requests } = await target();
  const app = await rulesApp([{ name: 'limit', when: { limit: 80 }, do: { webhook: url } }]);
  const resetsAt = new Date(app.clock.now() + 3_600_000).toISOString();
  for (const [index, percentUsed] of [79, 83, 83, 90].entries()) {
    const session_id = `s${index}`;
    await app.trustedHook('SessionStart', { session_id, cwd: '/work/shop' });
    const usage = { limits: [{ kind: 'five_hour', percentUsed, resetsAt }], readAt: app.clock.now() + index };
    await standInMod(app.user, { instance: session_id, session_id }).report({ usage });
  }
  await expect.poll(() => app.events({ type: 'UsageLimit' })).toHaveLength(3);
  await app.settle();
  expect(requests.map(({ body }) => body.title)).toEqual(['shop: 83% of the 5-hour limit is used']);
});
