import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { testApp } from '../support/app.ts';
import { transcriptLines } from '../support/lines.ts';
import { appendTranscript } from '../support/stand-in.ts';
import { newUser } from '../support/user.ts';

const { line, prompt, reply } = transcriptLines();
const MILLION = { input_tokens: 100_000, output_tokens: 1_000_000 };

async function counting(options = {}) {
  const app = await testApp(options);
  async function write(id: string, lines: object[], name = `${id}.jsonl`) {
    const file = join(app.user.paths.projects, '-work-shop', name);
    appendTranscript(file, lines);
    await app.parts.poller.reader.read(id, () => [file]);
    return await app.session(id);
  }
  const outputBy = async (by: string) =>
    Object.fromEntries((await app.get(`/api/usage?by=${by}`)).groups.map((group) => [group[by], group.output_tokens]));
  return { app, write, outputBy };
}

test('a reply counts once, at its largest, however many lines and forks repeat it', async () => {
  const { write, outputBy } = await counting();
  const blocks = [9, 9, 159].map((output_tokens) => reply('Part', { id: 'msg_1', usage: { output_tokens } }));
  for (const block of blocks) await write('parent', [block]);
  await write('fork', [...blocks, reply('More')]);
  expect(await outputBy('session')).toEqual({ parent: 159, fork: 10 });
});

test('tokens are grouped by subagent, model, project and day', async () => {
  const { write, outputBy } = await counting();
  const earlier = transcriptLines(() => new Date(2026, 0, 2, 23, 59).getTime(), '/work/blog');
  await write('s0', [earlier.reply('Old', { usage: { output_tokens: 1 } })]);
  await write('s1', [prompt('Go'), reply('Done')]);
  const found = reply('Found', { model: 'claude-haiku-4-5', usage: { output_tokens: 100 } });
  await write('s1', [found], 's1/subagents/nested/agent-a1.jsonl');
  expect(await outputBy('subagent')).toEqual({ '': 11, a1: 100 });
  expect(await outputBy('model')).toEqual({ 'claude-sonnet-4-5': 11, 'claude-haiku-4-5': 100 });
  expect(await outputBy('project')).toEqual({ blog: 1, shop: 110 });
  expect(await outputBy('day')).toMatchObject({ '2026-01-02': 1 });
});

test('a known model is priced by the library, and one unknown price makes the cost unknown', async () => {
  const { write } = await counting();
  expect((await write('s1', [reply('Known', { usage: MILLION })])).usage.cost_usd).toBeCloseTo(15.3);
  expect((await write('s1', [reply('Unknown', { model: 'house-model' })])).usage.cost_usd).toBeNull();
});

test('the user’s own price goes first', async () => {
  const user = newUser();
  mkdirSync(user.paths.home);
  writeFileSync(
    user.paths.config,
    'usage: { prices: { house-model: { input: 1, output: 2, cache_read: 0, cache_write: 0 } } }',
  );
  const { write } = await counting({ user });
  expect((await write('s1', [reply('Hi', { model: 'house-model', usage: MILLION })])).usage.cost_usd).toBeCloseTo(2.1);
});

test('the CLI’s own figure replaces ours, and a fork is charged only for what it added', async () => {
  const { app, write } = await counting();
  const costState = (costUSD: number) => ({
    type: 'cost-state',
    startTime: 1,
    modelUsage: { 'house-model': { costUSD } },
  });
  const first = reply('One', { model: 'house-model' });
  expect((await write('parent', [first, costState(2)])).usage.cost_usd).toBe(2);
  expect((await write('fork', [first, reply('Two', { model: 'house-model' }), costState(2.5)])).usage.cost_usd).toBe(
    0.5,
  );
  expect((await app.get('/api/usage')).totals.cost_usd).toBe(2.5);
});

test('the gauge follows the last main reply, and drops a window that proves too small', async () => {
  const { app, write } = await counting();
  const using = (tokens: number, message = {}) =>
    reply('Hi', {
      usage: { input_tokens: 1, cache_creation_input_tokens: 9, cache_read_input_tokens: tokens - 10 },
      ...message,
    });
  const assumed = { tokens: 150_000, window: 200_000, window_known: false, zone: 'orange' };
  expect((await write('s1', [prompt('Go')])).context).toBeNull();
  expect((await write('s1', [using(150_000)])).context).toEqual(assumed);

  await write('s1', [using(5000)], 's1/subagents/agent-a1.jsonl');
  const synthetic = reply('No response requested.', { model: '<synthetic>', usage: { output_tokens: 0 } });
  expect((await write('s1', [synthetic])).context).toEqual(assumed);
  expect((await write('s1', [using(300_000)])).context).toMatchObject({ window: 1_000_000, window_known: false });

  await app.hook('Stop', { session_id: 's1', context_window: { context_window_size: 500_000 } });
  const boundary = line('system', {
    subtype: 'compact_boundary',
    compactMetadata: { trigger: 'auto', postTokens: 9000 },
  });
  expect((await write('s1', [boundary])).context).toEqual({
    tokens: 9000,
    window: 500_000,
    window_known: true,
    zone: 'green',
  });
});
