import { utimesSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { dayOf } from '../../src/state/usage.ts';
import { FakeClock } from '../support/clock.ts';
import { transcriptLines } from '../support/lines.ts';
import { appendTranscript } from '../support/stand-in.ts';
import { transcriptApp } from '../support/transcripts.ts';

const { line, prompt, reply, call, result } = transcriptLines();
const OPUS = 'claude-opus-4-8';
const linesAt = (time: string) => transcriptLines(() => new Date(time).getTime());
const exitAt = (costUSD: number, model = OPUS) => ({
  type: 'cost-state',
  startTime: 1,
  modelUsage: { [model]: { costUSD } },
});
/** A reply of Opus that costs so many dollars. */
const costing = (dollars: number) => ({ model: OPUS, usage: { output_tokens: Math.round(dollars * 40_000) } });
const costByDay = async (app) => (await app.get('/api/usage')).groups.map(({ cost_usd }) => cost_usd);

describe("the CLI's figure at exit", () => {
  const overMidnight = () => [
    linesAt('2026-11-01T23:50').reply('Big', costing(0.53)),
    linesAt('2026-11-02T00:10').reply('Small', {
      model: OPUS,
      usage: { output_tokens: 0, cache_read_input_tokens: 60_000 },
    }),
  ];

  test.each([
    ['is what we had, and changes no day', 0.56, [0.53, 0.03]],
    ['has side requests, which go to the last day', 0.6, [0.53, 0.07]],
    ['is lower, and scales each day', 0.28, [0.265, 0.015]],
  ])('%s', async (_what, total, days) => {
    const app = await transcriptApp();
    await app.write('s', [...overMidnight(), exitAt(total)]);
    expect(await costByDay(app)).toEqual(days);
  });

  const covering = (dollars: number, outputTokens: number, model = OPUS, startTime = 1) => ({
    type: 'cost-state',
    startTime,
    modelUsage: { [model]: { costUSD: dollars, outputTokens } },
  });

  test('takes nothing from a run that was killed, and so is in no figure', async () => {
    const app = await transcriptApp();
    await app.write('s', [reply('Exits', costing(0.4)), covering(0.5, 17_000)]);
    await app.write('s', [reply('Is killed', costing(0.4))]);
    const { usage } = await app.write('s', [reply('Exits', costing(0.2)), covering(0.7, 25_000)]);
    expect(usage.cost_usd).toBe(1.1);

    const withSideRequest = (costUSD: number, outputTokens: number) => ({
      type: 'cost-state',
      startTime: 3,
      modelUsage: { [OPUS]: { costUSD, outputTokens, cacheReadInputTokens: 100_000 } },
    });
    await app.write('u', [reply('Exits', costing(0.4)), withSideRequest(0.45, 16_010)]);
    await app.write('u', [reply('Is killed', costing(0.4))]);
    const aside = await app.write('u', [reply('Exits', costing(0.2)), withSideRequest(0.65, 24_010)]);
    expect(aside.usage.cost_usd).toBeCloseTo(1.05, 2);

    const unlisted = { model: 'house-model', usage: { output_tokens: 100 } };
    const other = await app.write('t', [
      reply('Is killed', unlisted),
      reply('Exits', unlisted),
      covering(3, 100, 'house-model', 2),
    ]);
    expect(other.usage).toMatchObject({ cost_usd: null, known_cost_usd: 3 });
  });

  test.each([
    ['in one import', [0.4, 0.4]],
    ['while it ran', [0, 0.8]],
  ])('counts once when a fork is read before its parent, %s', async (how, costs) => {
    const app = await transcriptApp();
    const past = [
      linesAt('2026-12-20T10:00').prompt('Go'),
      { ...linesAt('2026-12-20T10:01').reply('One', costing(0.4)), session_id: 'parent' },
    ];
    const fork = [
      ...past,
      { ...linesAt('2026-12-20T11:00').reply('Two', costing(0.4)), session_id: 'fork' },
      covering(0.8, 32_000),
    ];
    if (how === 'while it ran') await app.write('fork', fork);
    else appendTranscript(app.fileOf('fork.jsonl'), fork, Date.now() - 3_600_000);
    appendTranscript(app.fileOf('parent.jsonl'), [...past, covering(0.4, 16_000)]);
    await app.runImport();
    const { groups } = await app.get('/api/usage?by=session');
    expect(['parent', 'fork'].map((id) => groups.find(({ session }) => session === id)?.cost_usd ?? 0)).toEqual(costs);
  });

  test.each([false, true])(
    'leaves the day of an earlier exit alone, and counts a subagent once (found later: %s)',
    async (isLater) => {
      const app = await transcriptApp();
      const [first, second] = [linesAt('2026-11-01T12:00'), linesAt('2026-11-03T12:00')];
      appendTranscript(app.fileOf('s.jsonl'), [
        first.reply('One', costing(1)),
        exitAt(1.1),
        second.reply('Two', costing(2)),
        exitAt(7.1),
      ]);
      if (isLater) await app.runImport();
      appendTranscript(app.fileOf('s.jsonl'), [{ type: 'custom-title', customTitle: 'Named' }]);
      appendTranscript(app.fileOf('s/subagents/agent-a.jsonl'), [second.reply('Found', costing(4))]);
      await app.runImport();
      expect(await costByDay(app)).toEqual([1.1, 6]);

      // What a subagent spends in a later run is in no figure yet.
      const third = linesAt('2026-11-03T12:01');
      appendTranscript(app.fileOf('s.jsonl'), [third.prompt('More')]);
      appendTranscript(app.fileOf('s/subagents/agent-a.jsonl'), [third.reply('Again', costing(3))]);
      await app.runImport();
      expect(await costByDay(app)).toEqual([1.1, 9]);
    },
  );
});

test('a cost with no price leaves the known part beside it, wherever it is shown', async () => {
  const app = await transcriptApp();
  await app.write('priced', [prompt('Go'), reply('Done', costing(0.14))]);
  const { usage } = await app.write('mixed', [
    prompt('Go'),
    reply('Done', costing(0.02)),
    reply('Done', { model: 'house' }),
  ]);
  expect(usage).toMatchObject({ cost_usd: null, known_cost_usd: 0.02 });
  expect((await app.get('/api/usage')).totals).toMatchObject({ cost_usd: null, known_cost_usd: 0.16 });
  expect(await app.page('/insights')).toContain('$0.16 + unknown');
  for (const page of ['/', '/agents/2']) expect(await app.page(page)).toContain('$0.02 + unknown');
});

test('what a session used while no server ran is counted at the next start, however long ago that was', async () => {
  const before = await transcriptApp();
  const turn = () => [prompt('Go'), reply('Done', { usage: { output_tokens: 100 } })];
  await before.write('s', turn());
  await before.hook('SessionEnd', { session_id: 's' });
  await before.stop();
  appendTranscript(before.fileOf('s.jsonl'), Array.from({ length: 9 }, turn).flat());
  utimesSync(before.fileOf('s.jsonl'), new Date(), new Date());

  const after = await transcriptApp({ user: before.user, clock: new FakeClock(Date.now() + 3_600_000) });
  await expect.poll(() => after.session('s')).toMatchObject({ state: 'ended', usage: { output_tokens: 1000 } });
});

test("an advisor counts at its own model's price, and the context is that of the last round", async () => {
  const app = await transcriptApp();
  const iterations = [
    { type: 'message', input_tokens: 40_000, output_tokens: 100 },
    { type: 'advisor_message', model: OPUS, input_tokens: 90_000, output_tokens: 2000 },
    { type: 'message', input_tokens: 42_000, output_tokens: 400 },
  ];
  const message = {
    id: 'msg',
    model: 'claude-haiku-4-5',
    usage: { input_tokens: 82_000, output_tokens: 500, iterations },
  };
  await app.write('s', [prompt('Go'), reply('First block', message)]);
  const session = await app.write('s', [reply('Second block', message)]);
  expect(session).toMatchObject({
    model: 'claude-haiku-4-5',
    context: { tokens: 42_000 },
    usage: { input_tokens: 172_000 },
  });
  expect((await app.get('/api/usage?by=model')).groups).toMatchObject([
    { model: 'claude-haiku-4-5', cost_usd: 0.0845 },
    { model: OPUS, input_tokens: 90_000, output_tokens: 2000, cost_usd: 0.5 },
  ]);
});

test.each([
  [{ speed: 'standard', service_tier: 'standard', inference_geo: '' }, 0.03],
  [{ speed: 'fast' }, null],
  [{ inference_geo: 'us' }, null],
  [{ service_tier: 'batch' }, 0.015],
  [{ server_tool_use: { web_search_requests: 2 } }, 0.05],
])('1,000 tokens in and out with %j cost %s', async (terms, cost) => {
  const app = await transcriptApp({ clock: new FakeClock(new Date('2026-11-01').getTime()) });
  const usage = { input_tokens: 1000, output_tokens: 1000, ...terms };
  expect((await app.write('s', [linesAt('2026-11-01').reply('Done', { model: OPUS, usage })])).usage.cost_usd).toBe(
    cost,
  );
});

test.each([
  ['with a request id of its own', (line, number) => ({ ...line, requestId: `req_${number}` })],
  ['with none', (line) => line],
])("replies that a gateway gives one id each count %s, and a fork's copies do not", async (_how, sent) => {
  const app = await transcriptApp();
  const same = { id: 'chatcmpl' };
  const lines = [
    prompt('One'),
    sent(call('a', 'Read', {}, same), 1),
    sent(call('b', 'Read', {}, same), 1),
    result('a', ''),
    result('b', ''),
  ];
  lines.push(sent(reply('Done', same), 2), prompt('Two'), sent(reply('Done', same), 3));
  for (const one of lines) await app.write('parent', [one]);
  await app.write('other', [prompt('Three'), sent(reply('Done', same), 4)]);
  await app.write('fork', lines);
  expect((await app.get('/api/usage?by=session')).groups).toMatchObject([
    { session: 'other', output_tokens: 10 },
    { session: 'parent', output_tokens: 30 },
  ]);
});

test('a reply whose final usage has not come is shown as the least that it used, until that comes', async () => {
  const app = await transcriptApp();
  const block = (stop_reason, output_tokens) =>
    line('assistant', {
      message: { id: 'msg', model: OPUS, content: [{ type: 'thinking' }], stop_reason, usage: { output_tokens } },
    });
  expect((await app.write('s', [prompt('Go'), block(null, 2)])).usage).toMatchObject({
    output_tokens: 2,
    incomplete: true,
  });
  for (const page of ['/', '/agents/1', '/insights']) expect(await app.page(page), page).toContain('at least');
  expect((await app.write('s', [block('end_turn', 2)])).usage.incomplete).toBe(false);
  expect(await app.page('/insights')).not.toContain('at least');
});

test("Insights gives an earlier day's cost by project and model, in the present time zone", async () => {
  onTestFinished(() => vi.unstubAllEnvs());
  vi.stubEnv('TZ', 'UTC');
  const app = await transcriptApp({ clock: new FakeClock(Date.parse('2026-11-03T12:00Z')) });
  await app.write('late', [linesAt('2026-11-01T18:40Z').reply('Done', costing(0.53))]);
  await app.write('blog', [
    transcriptLines(() => Date.parse('2026-11-02T12:00Z'), '/work/blog').reply('Done', costing(2)),
  ]);
  const dayPart = async (day: string) => (await app.page(`/insights?day=${day}`)).split('Last 7 days')[0];
  expect(await dayPart('2026-11-01')).toMatch(/shop 21.2k \$0.53 .* claude-opus-4-8 21.2k \$0.53/);
  expect(await dayPart('2026-11-01')).not.toContain('blog');

  vi.stubEnv('TZ', 'Asia/Kolkata');
  expect(dayOf(Date.parse('2026-11-01T18:40Z'))).toBe('2026-11-02');
  expect((await app.get('/api/usage')).groups).toMatchObject([{ day: '2026-11-02', cost_usd: 2.53 }]);
  expect(await dayPart('2026-11-01')).not.toContain('$0.53');
});
