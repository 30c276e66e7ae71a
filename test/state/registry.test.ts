import { join } from 'node:path';
import { expect, test } from 'vitest';
import { testApp } from '../support/app.ts';
import { FakeClock } from '../support/clock.ts';
import { transcriptLines } from '../support/lines.ts';
import { appendTranscript, standIn } from '../support/stand-in.ts';

const ASKING = { status: 'waiting', waitingFor: 'permission prompt' };

/** One session, told of by its files. Each step lets the registry's word settle. */
async function oneSession() {
  const clock = new FakeClock();
  const app = await testApp({ clock });
  const folder = join(app.user.paths.projects, '-work-shop');

  const pass = (ms: number) => clock.advance(ms, () => app.parts.tracker.flush());

  async function write(lines: object[], subagent?: string) {
    const file = join(folder, subagent ? `s1/subagents/agent-${subagent}.jsonl` : 's1.jsonl');
    appendTranscript(file, lines, clock.now());
    await app.parts.poller.reader.read('s1', () => [file]);
    await pass(50);
  }

  async function open() {
    const cli = await standIn(app.user);
    async function says(fields: object) {
      cli.register({ sessionId: 's1', cwd: '/work/shop', statusUpdatedAt: clock.now(), ...fields });
      await app.parts.poller.reconcile();
      await pass(500);
    }
    async function fires(name: string, payload = {}) {
      const from = { machineId: app.parts.machines.localId, trusted: true, origin: { process: cli.process } };
      await app.parts.receive({ name, payload: { session_id: 's1', ...payload }, ...from });
      await pass(500);
    }
    return { ...cli, says, fires };
  }

  const shows = (card: object) => expect.poll(() => app.session('s1')).toMatchObject(card);
  const states = async () =>
    (await app.events({ type: 'StateChange' })).map(({ data }) => data.waiting_reason ?? data.to);
  return { clock, write, open, shows, states, ...transcriptLines(() => clock.now()) };
}

test('a dialog is about the call that began with it, not a subagent’s that was approved before', async () => {
  const { clock, write, open, shows, prompt, call } = await oneSession();
  const cli = await open();
  await cli.says({ status: 'busy' });
  await write([prompt('Go')]);
  await write([prompt('Test it'), call('t1', 'Bash', { command: 'npm test' })], 'a1');
  await cli.says(ASKING);
  await shows({ requests: [{ tool_input: { command: 'npm test' }, subagent_id: 'a1' }] });
  await cli.says({ status: 'busy' });
  await clock.advance(3000);
  await write([call('t2', 'Bash', { command: 'git push' })]);
  await cli.says(ASKING);
  await shows({ requests: [{ tool_input: { command: 'git push' }, subagent_id: null }] });
});

test('a finished subagent that calls a tool is running again', async () => {
  const { clock, write, open, shows, prompt, call, reply } = await oneSession();
  await (await open()).says({ status: 'busy' });
  await write([prompt('Go'), reply('It is under way.')]);
  await write([prompt('Test it'), reply('Waiting for my own helper.')], 'a1');
  await clock.advance(3000);
  await write([call('t1', 'Bash', { command: 'npm test' })], 'a1');
  await shows({ subagents: [{ running: true }], running_tools: [{ summary: 'npm test' }] });
});

test('a plan whose answer is in the transcript first never shows as a permission', async () => {
  const { write, open, states, prompt, call, result } = await oneSession();
  const cli = await open();
  await cli.says({ status: 'busy' });
  await write([prompt('Plan it'), call('t1', 'ExitPlanMode', { plan: '1. Do it' })]);
  await cli.says(ASKING);
  await write([result('t1', 'Approved')]);
  await cli.says({ status: 'busy' });
  expect(await states()).toEqual(['idle', 'processing', 'plan_approval', 'processing']);
});

test('of two processes that run one session, the card follows the one that needs the user', async () => {
  const { open, shows } = await oneSession();
  const [first, second] = [await open(), await open()];
  await first.says(ASKING);
  await second.fires('SessionStart', { source: 'resume' });
  await second.says({ status: 'idle' });
  await shows({ state: 'waiting', pid: first.process.pid });

  await second.says({ status: 'busy' });
  await first.says({ status: 'idle' });
  await shows({ state: 'processing', pid: second.process.pid });

  // A process that exits takes its file with it. Otherwise a watcher that speaks late would find it still busy.
  second.unregister();
  await second.fires('SessionEnd');
  await shows({ state: 'idle', pid: first.process.pid, agent_id: 1 });
});

test('the branch and the model follow the transcript, though a hook is always newer than its line', async () => {
  const { clock, write, open, shows, reply } = await oneSession();
  const cli = await open();
  await cli.fires('SessionStart', { model: 'claude-opus-4-6[1m]' });
  for (const [branch, model, shown] of [
    ['main', 'claude-opus-4-6', 'claude-opus-4-6[1m]'],
    ['fix-cart', 'claude-haiku-4-5', 'claude-haiku-4-5'],
  ]) {
    const line = { ...reply('Done', { model, usage: { input_tokens: 5 } }), gitBranch: branch };
    await clock.advance(20);
    await cli.fires('Stop');
    await write([line]);
    await shows({ branch, model: shown });
  }
});

test('a dialog that holds up a call is a wait, and a panel between turns is none', async () => {
  const { write, open, shows, states, prompt, call, result, reply } = await oneSession();
  const panel = { status: 'waiting', waitingFor: 'dialog open' };
  const cli = await open();
  await cli.says({ status: 'busy' });
  await write([prompt('Go'), call('t1', 'Bash', { command: 'rm -r build' })]);
  await cli.says(panel);
  await shows({ state: 'waiting', requests: [{ tool_input: { command: 'rm -r build' } }] });
  await cli.says({ status: 'busy' });
  await write([result('t1', ''), reply('Done')]);
  await cli.says(panel);
  expect(await states()).toEqual(['idle', 'processing', 'permission_prompt', 'processing', 'idle']);
});

test('a wait that ends before the transcript has its turn is followed by work, not rest', async () => {
  const { open, states } = await oneSession();
  const cli = await open();
  for (const fields of [{ status: 'busy' }, ASKING, ASKING, { status: 'busy' }]) await cli.says(fields);
  expect(await states()).toEqual(['idle', 'processing', 'permission_prompt', 'processing']);
});

test('a subagent’s dialog stays up when the main agent’s turn ends behind it', async () => {
  const { write, open, states, prompt, call, reply, result } = await oneSession();
  const cli = await open();
  await cli.says({ status: 'busy' });
  const launched = { ...result('t1', ''), toolUseResult: { agentId: 'a1', status: 'async_launched' } };
  await write([prompt('Go'), call('t1', 'Agent', {}), launched]);
  await write([prompt('Test it'), call('t2', 'Bash', { command: 'npm test' })], 'a1');
  await cli.says(ASKING);
  await write([reply('It is under way.')]);
  expect(await states()).toEqual(['idle', 'processing', 'permission_prompt']);
});
