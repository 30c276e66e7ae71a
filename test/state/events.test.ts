import { describe, expect, test } from 'vitest';
import { testApp } from '../support/app.ts';
import { FakeClock } from '../support/clock.ts';

const BASH = { tool_name: 'Bash', tool_input: { command: 'npm test' } };

/** One session that is told of by plain POSTs, 100 ms apart. */
async function oneSession(env = {}) {
  const clock = new FakeClock();
  const app = await testApp({ clock, env });
  async function send(name: string, payload = {}) {
    await clock.advance(100);
    await app.hook(name, { session_id: 's1', cwd: '/work/shop', ...payload });
    return await app.session('s1');
  }
  const states = async () => (await app.events({ type: 'StateChange' })).map(({ data }) => data.to);
  return { app, clock, send, states };
}

describe('hooks out of order', () => {
  test.each([
    ['PostToolUse', { ...BASH, tool_use_id: 't1' }],
    ['PreToolUse', { ...BASH, tool_use_id: 't1' }],
    ['UserPromptSubmit', { prompt: 'Run the tests' }],
    ['PermissionRequest', BASH],
  ])('a %s that trails its own turn’s Stop leaves the session idle', async (name, payload) => {
    const { send, states } = await oneSession();
    await send('Stop', { prompt_id: 'p1', last_assistant_message: 'All green.' });
    const session = await send(name, { prompt_id: 'p1', ...payload });
    expect(session).toMatchObject({ state: 'idle', last_turn: { outcome: 'done', message: 'All green.' } });
    expect(await states()).toEqual(['idle']);
  });

  test('a prompt before SessionStart, and a second SessionStart, give one card that is processing', async () => {
    const { app, send, states } = await oneSession();
    await send('UserPromptSubmit', { prompt: 'Go' });
    await send('SessionStart', { source: 'startup' });
    await send('SessionStart', { source: 'startup' });
    expect(await app.agents()).toMatchObject([{ state: 'processing', prompt: 'Go' }]);
    expect(await states()).toEqual(['processing']);
  });

  test('Stop, prompt and Stop within a second are two turns, though their bodies are alike', async () => {
    const { app, send, states } = await oneSession();
    for (const name of ['UserPromptSubmit', 'Stop', 'UserPromptSubmit', 'Stop']) await send(name);
    expect(await states()).toEqual(['processing', 'idle', 'processing', 'idle']);
    expect(await app.events({ type: 'Stop' })).toHaveLength(2);
  });

  test('the end of a manual compaction that trails the next prompt does not end that turn', async () => {
    const { send } = await oneSession();
    await send('PreCompact', { trigger: 'manual', prompt_id: 'p1' });
    await send('UserPromptSubmit', { prompt: 'Go on', prompt_id: 'p2' });
    expect(await send('PostCompact', { trigger: 'manual', prompt_id: 'p1' })).toMatchObject({ state: 'processing' });
  });
});

describe('how a turn ended', () => {
  test('an API error still shows after the idle notification, and goes with the next prompt', async () => {
    const { send } = await oneSession();
    await send('UserPromptSubmit', { prompt: 'Go' });
    await send('StopFailure', { error: 'rate_limit', last_assistant_message: 'You have hit your limit.' });
    expect(await send('Notification', { notification_type: 'idle_prompt', message: 'Waiting' })).toMatchObject({
      state: 'idle',
      last_turn: { outcome: 'error', error: 'rate_limit', message: 'You have hit your limit.' },
    });
    expect(await send('UserPromptSubmit', { prompt: 'Again' })).toMatchObject({ last_turn: null });
  });

  test.each([
    ['Stop', { state: 'idle', last_turn: { outcome: 'done' } }],
    ['Interrupt', { state: 'idle', last_turn: { outcome: 'interrupted' } }],
    ['SessionEnd', { state: 'ended', duration_ms: 400 }],
  ])('%s closes the calls, requests and subagents that it leaves open', async (name, expected) => {
    const { send } = await oneSession();
    await send('UserPromptSubmit', { prompt: 'Go' });
    await send('SubagentStart', { agent_id: 'a1', agent_type: 'Explore' });
    await send('PreToolUse', { ...BASH, tool_use_id: 't1' });
    await send('PermissionRequest', BASH);
    const closed = { requests: [], running_tools: [], subagents: [{ running: false }] };
    expect(await send(name)).toMatchObject({ ...expected, ...closed });
  });

  test('a teammate that runs on in the background is a badge, and a subagent is work', async () => {
    const { send } = await oneSession();
    const stopWith = (type: string) =>
      send('Stop', { background_tasks: [{ id: type, type, status: 'running', description: 'Review' }] });
    expect(await stopWith('teammate')).toMatchObject({ state: 'idle', background_tasks: [{ type: 'teammate' }] });
    expect(await stopWith('subagent')).toMatchObject({ state: 'processing' });
  });
});

describe('waiting', () => {
  const questions = [{ question: 'Do I have permission to drop the table?', options: [{ label: 'Yes' }] }];

  test.each([
    ['permission_prompt', 'PermissionRequest', BASH],
    ['askUserQuestion', 'PermissionRequest', { tool_name: 'AskUserQuestion', tool_input: { questions } }],
    ['plan_approval', 'PermissionRequest', { tool_name: 'ExitPlanMode', tool_input: { plan: '1. Drop it' } }],
    ['elicitation', 'Elicitation', { mcp_server_name: 'db', message: 'Which schema?' }],
  ])(
    '%s keeps its reason and request when the late Notification calls it a permission',
    async (reason, name, payload) => {
      const { send } = await oneSession();
      await send(name, payload);
      const late = { notification_type: 'permission_prompt', message: 'Claude needs your permission' };
      expect(await send('Notification', late)).toMatchObject({
        state: 'waiting',
        waiting_reason: reason,
        requests: [{ reason, tool_input: payload.tool_input ?? payload, answerable: false }],
      });
    },
  );

  test('a Notification that carries a question opens it, with its options and selection', async () => {
    const { send } = await oneSession();
    const options = [
      { label: 'Postgres', description: 'Relational' },
      { label: 'Redis', description: 'In memory' },
    ];
    const question = { text: 'Which store needs permission?', options, selected_index: 1 };
    expect(await send('Notification', { tool_name: 'AskUserQuestion', question })).toMatchObject({
      waiting_reason: 'askUserQuestion',
      requests: [{ tool_input: { questions: [{ question: question.text, options }] }, selected_index: 1 }],
    });
  });

  test('a Notification does not reopen a wait that has been answered', async () => {
    const { send } = await oneSession();
    await send('PreToolUse', { ...BASH, tool_use_id: 't1' });
    await send('PermissionRequest', BASH);
    await send('PostToolUse', { ...BASH, tool_use_id: 't1' });
    expect(await send('Notification', { notification_type: 'permission_prompt' })).toMatchObject({
      state: 'processing',
    });
  });

  test('only the matching call closes a wait', async () => {
    const { send } = await oneSession();
    const other = { tool_name: 'Bash', tool_input: { command: 'rm -r build' } };
    await send('PermissionRequest', BASH);
    await send('PermissionRequest', other);
    await send('PostToolUse', { ...other, tool_use_id: 't0', agent_id: 'a1' });
    const { requests } = await send('PostToolUse', { ...BASH, tool_use_id: 't1' });
    expect(requests).toMatchObject([other]);
    expect(await send('PostToolUse', { ...other, tool_use_id: 't2' })).toMatchObject({ state: 'processing' });
  });
});

describe('a subagent that a background subagent starts after the turn', () => {
  const stop = { background_tasks: [{ id: 'parent', type: 'subagent', status: 'running' }] };
  const delegation = { agent_id: 'parent', tool_name: 'Agent', tool_use_id: 't1', tool_input: { prompt: 'Test it' } };
  const asking = { state: 'waiting', requests: [{ ...BASH, subagent_id: 'child' }] };

  async function nested() {
    const { send } = await oneSession();
    const inTurn = (name: string, payload = {}) => send(name, { prompt_id: 'p1', ...payload });
    await inTurn('UserPromptSubmit');
    await inTurn('Stop', stop);
    await inTurn('PreToolUse', delegation);
    await inTurn('SubagentStart', { agent_id: 'child', agent_type: 'Explore' });
    return inTurn;
  }

  test('works and asks in the background, after its parent has stopped', async () => {
    const send = await nested();
    await send('PostToolUse', { ...delegation, tool_response: { agentId: 'child', status: 'async_launched' } });
    expect(await send('SubagentStop', { agent_id: 'parent' })).toMatchObject({ state: 'processing' });
    expect(await send('PermissionRequest', { ...BASH, agent_id: 'child' })).toMatchObject(asking);
  });

  test('asks in the foreground, through the end of the next turn', async () => {
    const send = await nested();
    await send('UserPromptSubmit', { prompt_id: 'p2' });
    await send('PermissionRequest', { ...BASH, agent_id: 'child', prompt_id: 'p2' });
    expect(await send('Stop', { ...stop, prompt_id: 'p2' })).toMatchObject(asking);
  });
});

describe('events with no ids, as plain curl sends them', () => {
  const question = { tool_name: 'AskUserQuestion' };
  const asks = { notification_type: 'permission_prompt' };
  const named = { tool_name: 'Bash' };

  test.each([
    ['a prompt closes a request', 'processing', ['PermissionRequest', 'UserPromptSubmit']],
    ['a result closes a request', 'processing', ['PermissionRequest', 'PostToolUse']],
    ['a result closes a request that names no tool', 'processing', ['PermissionRequest', ['PostToolUse', BASH]]],
    ['a result that names no tool closes a request', 'processing', [['PermissionRequest', BASH], 'PostToolUse']],
    [
      'a result closes its call’s request',
      'processing',
      [
        ['PreToolUse', named],
        ['PermissionRequest', BASH],
        ['PostToolUse', BASH],
      ],
    ],
    [
      'a result with no input closes a question',
      'processing',
      [
        ['PermissionRequest', { ...question, tool_input: { questions: [{ question: 'Which?' }] } }],
        ['PostToolUse', question],
      ],
    ],
    [
      'an answer closes an elicitation',
      'processing',
      [['Elicitation', { mcp_server_name: 'db' }], 'ElicitationResult'],
    ],
    [
      'a request after a like call is new',
      'waiting',
      [
        ['PreToolUse', BASH],
        ['PostToolUse', BASH],
        ['PermissionRequest', BASH],
      ],
    ],
    [
      'a Notification in the next turn is new',
      'waiting',
      ['PermissionRequest', 'Stop', 'UserPromptSubmit', ['Notification', asks]],
    ],
    [
      'a question after a permission is new',
      'waiting',
      ['PermissionRequest', 'PostToolUse', ['Notification', question]],
    ],
    ['a Notification after its wait’s Stop is late', 'idle', ['PermissionRequest', 'Stop', ['Notification', asks]]],
    ['a compaction between turns ends in rest', 'idle', ['Stop', 'PreCompact', 'PostCompact']],
    ['a compaction in a turn does not', 'processing', ['UserPromptSubmit', 'PreCompact', 'PostCompact']],
  ])('%s', async (_rule, state, events) => {
    const { app, send } = await oneSession();
    for (const event of events) await send(...[event].flat());
    expect(await app.session('s1')).toMatchObject({ state, running_tools: [] });
  });
});

test.each(['SessionStart', 'UserPromptSubmit'])(
  'a lone %s ends after hooks.session_timeout, and any SessionStart revives it',
  async (first) => {
    const { app, clock, send } = await oneSession({ HEADSPACE_HOOKS_SESSION_TIMEOUT: '600' });
    const { last_active_at } = await send(first);
    await clock.advance(599_000);
    expect(await app.session('s1')).toMatchObject({ ended_at: null, last_active_at });
    await clock.advance(1000);
    expect(await app.session('s1')).toMatchObject({ state: 'ended', source: 'timeout', confidence: 'low' });
    expect(await send('SessionStart')).toMatchObject({ state: 'idle', source: 'hook', confidence: 'high' });
  },
);

test('a NUL and a lone surrogate in a prompt are kept, also across a restart', async () => {
  const { app, send } = await oneSession();
  const prompt = 'before\0after \ud83d end';
  await send('UserPromptSubmit', { prompt });
  await app.stop();
  const again = await testApp({ user: app.user });
  expect(await again.session('s1')).toMatchObject({ prompt });
  expect(await again.events({ q: 'after' })).toMatchObject([{ data: { prompt } }]);
});
