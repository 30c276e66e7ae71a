import { expect, test } from 'vitest';
import { replay } from '../../support/replay.ts';
import { contextApp } from './support.ts';

const EXPLORER = { agent_id: 'x', agent_type: 'Explore' };
const INPUT = { description: 'Find totals', subagent_type: 'Explore' };

const resultsOf = async (app, id = 'a') => (await app.get(`/api/sessions/${id}/results`)).results;
const loggedBy = async (app) => (await app.events({ type: 'SubagentResult' })).map(({ data }) => data);

test.each([
  ['2.1.358', 'subagent-foreground', { task: 'Find totals', summary: 'In src/cart.js.', duration_ms: 3612 }],
  ['2.1.358', 'background-subagent', { task: 'Audit tests', summary: 'None are flaky.', duration_ms: 6488 }],
  ['2.1.50', 'subagent-foreground', { task: 'Find totals', summary: 'In src/cart.js.', duration_ms: 4465 }],
])('%s/%s yields one result, logged once, with hooks and without', async (version, name, fields) => {
  for (const hooks of [true, false]) {
    const { app, checkpoints } = await replay(version, name, { hooks });
    const linked = { type: 'general-purpose', tool_use_id: expect.stringMatching(/^toolu_/) };
    const results = await resultsOf(app, checkpoints[0].sessionId);
    expect(results).toMatchObject([{ ...fields, ...linked, outcome: 'completed', tokens: 20_362 }]);
    expect(await loggedBy(app)).toEqual(results);
  }
});

test.each(['background-bash', 'auto-compact'])('%s has no subagent of its own', async (name) => {
  const { app, checkpoints } = await replay('2.1.358', name, { hooks: true });
  expect(await resultsOf(app, checkpoints[0].sessionId)).toEqual([]);
});

test('in a session that runs as a named agent, the helper that compacts it is no subagent', async () => {
  const app = await contextApp();
  const claude = app.claude();
  await claude.prompt('Review it', { agent_type: 'reviewer' });
  await claude.report('SubagentStart', { agent_id: 'real', agent_type: 'reviewer' });
  for (const agent_id of ['helper', 'real'])
    await claude.report('SubagentStop', { agent_id, agent_type: 'reviewer', last_assistant_message: `By ${agent_id}` });
  await app.clock.advance(2000);
  expect(await resultsOf(app)).toMatchObject([{ type: 'reviewer', summary: 'By real' }]);
  await expect.poll(() => loggedBy(app)).toHaveLength(1);
  const page = await (await fetch(`${app.url}/agents/1`)).text();
  expect(page).toContain('By real');
  expect(page).not.toContain('By helper');
});

test('a background result is logged without waiting for a busy parent, even across a restart', async () => {
  const app = await contextApp();
  const claude = app.claude();
  await claude.succeed('Agent', INPUT, { tool_response: { status: 'async_launched', agentId: 'x' } });
  await claude.succeed('Edit', { file_path: '/by-subagent.js' }, EXPLORER);
  await claude.succeed('Edit', { file_path: '/by-parent.js' });
  expect(await resultsOf(app)).toEqual([]);
  await app.clock.advance(5000);
  await claude.report('SubagentStop', { ...EXPLORER, last_assistant_message: 'Found' });
  await app.stop();

  const again = await contextApp({ user: app.user, clock: app.clock });
  await app.clock.advance(2000);
  expect(await loggedBy(again)).toMatchObject([
    { task: 'Find totals', summary: 'Found', files_changed: ['/by-subagent.js'], duration_ms: 5003 },
  ]);
});

test('a failed call is linked to the subagent that it started, and a killed one is interrupted', async () => {
  const app = await contextApp();
  const claude = app.claude();
  await claude.report('PreToolUse', { tool_name: 'Agent', tool_input: INPUT, tool_use_id: 'c' });
  await claude.report('SubagentStart', EXPLORER);
  await claude.fail('Agent', INPUT, { tool_use_id: 'c', error: 'Overloaded' });
  await claude.succeed('Agent', INPUT, { tool_response: { status: 'async_launched', agentId: 'y' } });
  await claude.prompt('<task-notification>\n<task-id>y</task-id>\n<status>killed</status>\n</task-notification>');
  expect(await resultsOf(app)).toMatchObject([
    { subagent_id: 'x', tool_use_id: 'c', outcome: 'failed', summary: 'Overloaded' },
    { subagent_id: 'y', outcome: 'interrupted' },
  ]);
});

test('a subagent that is given more work is logged again', async () => {
  const app = await contextApp();
  for (const last_assistant_message of ['One', 'Two']) {
    await app.claude().report('SubagentStop', { ...EXPLORER, last_assistant_message });
    await app.clock.advance(30_000);
  }
  expect(await loggedBy(app)).toMatchObject([{ summary: 'One' }, { summary: 'Two' }]);
  expect(await resultsOf(app)).toMatchObject([{ summary: 'Two' }]);
});
