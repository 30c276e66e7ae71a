import { join } from 'node:path';
import { expect, test } from 'vitest';
import { transcriptLines } from '../../support/lines.ts';
import { product } from '../../support/product.ts';
import { replay } from '../../support/replay.ts';
import { appendTranscript } from '../../support/stand-in.ts';
import { contextApp } from './support.ts';

const toolsOf = async (app) => (await app.get('/api/tools')).tools;
const suggested = async (app, words: string) =>
  (await app.get(`/api/tools/suggest?keywords=${encodeURIComponent(words)}`)).suggestions.map(({ name }) => name);

test('each call is classed, and a subagent, a skill or a command goes by its own name', async () => {
  const app = await contextApp();
  const claude = app.claude();
  await claude.succeed('Bash');
  await claude.succeed('Task', { subagent_type: 'Explore' });
  await claude.succeed('Skill', { skill: 'pdf' });
  await claude.succeed('SlashCommand', { command: '/review 12' });
  await claude.prompt('/review 13');
  await claude.prompt('/tmp/log has the error');
  await claude.succeed('mcp__github__search');
  expect((await toolsOf(app)).map(({ kind, name, calls }) => `${kind} ${name} ${calls}`)).toEqual([
    'command /review 2',
    'builtin Bash 1',
    'agent Explore 1',
    'mcp mcp__github__search 1',
    'skill pdf 1',
  ]);
});

test('calls, the failure rate and the percentiles add up, and an interrupted call is left out', async () => {
  const app = await contextApp();
  const claude = app.claude();
  for (let n = 20; n > 0; n--) await claude[n % 4 ? 'succeed' : 'fail']('Bash', {}, { duration_ms: n * 100 + 4 });
  await claude.fail('Bash', {}, { is_interrupt: true, duration_ms: 1e6 });
  await claude.succeed('Read');
  expect(await toolsOf(app)).toMatchObject([
    { name: 'Bash', calls: 20, failures: 5, failure_rate: 0.25, p50_ms: 1000, p95_ms: 1900 },
    { name: 'Read', calls: 1, failure_rate: 0, p50_ms: null, p95_ms: null },
  ]);
});

test.each([
  ['2.1.358', 'tool-turn'],
  ['2.1.358', 'tool-failure'],
  ['2.1.50', 'tool-turn'],
])('in %s/%s a call counts once, by one road or two', async (version, name) => {
  const counts = [];
  for (const hooks of [true, false]) {
    const { app, steps } = await replay(version, name, { hooks });
    const tools = await toolsOf(app);
    const called = steps.filter(({ payload }) => payload?.hook_event_name === 'PreToolUse');
    expect(tools.reduce((sum, { calls }) => sum + calls, 0)).toBe(called.length);
    counts.push(tools.map(({ name, calls, failures, p50_ms }) => [name, calls, failures, p50_ms !== null]));
  }
  expect(counts[0]).toEqual(counts[1]);
});

test('a denied call is no failure of its tool', async () => {
  const { app } = await replay('2.1.358', 'permission-denied', { hooks: true });
  expect(await toolsOf(app)).toEqual([]);
});

test('suggestions rank what succeeded on prompts with those words', async () => {
  const app = await contextApp();
  const [a, b] = [app.claude('a'), app.claude('b')];
  await a.prompt('Migrating the database');
  await b.prompt('Style the page');
  await a.succeed('Skill', { skill: 'migrations' });
  await a.succeed('Bash');
  await a.fail('Bash');
  await a.fail('mcp__db__query');
  await b.succeed('Edit');
  await b.prompt('Back up the DATABASE');
  await b.succeed('Agent', { subagent_type: 'dba' });
  await b.fail('Agent', { subagent_type: 'dba' });

  expect(await suggested(app, 'migrate,database')).toEqual(['migrations', 'Bash', 'dba']);
  expect(await suggested(app, 'style')).toEqual(['Edit']);
  expect(await suggested(app, '" OR NOT *,(,\0,words:')).toEqual([]);
  expect(await app.get('/api/tools/suggest')).toMatchObject({ message: expect.stringMatching(/^keywords: expected/) });

  expect(app.parts.store.retention.prune(app.clock.now() + 1000, 100)).toBeGreaterThan(3);
  expect(await suggested(app, 'database')).toEqual([]);
  expect(await toolsOf(app)).toHaveLength(5);
});

test('a keyword finds a short stem, and one that many other words begin with', async () => {
  const app = await contextApp();
  const claude = app.claude();
  await claude.prompt(Array.from({ length: 50 }, (_, index) => `test${index} us${index}`).join(' '));
  await claude.prompt('Use the testing server');
  await claude.succeed('Bash');
  for (const keyword of ['using', 'used', 'test']) expect(await suggested(app, keyword)).toEqual(['Bash']);
});

test('history imported with no server counts once, however often it is imported', async () => {
  const headspace = product();
  let now = Date.now() - 86_400_000;
  const { prompt, call, result } = transcriptLines(() => (now += 250));
  const file = join(headspace.user.paths.projects, '-work-shop', 'old.jsonl');
  appendTranscript(file, [prompt('Lint the cart'), call('c', 'Bash', {}), result('c', 'ok')], now);
  for (const _ of [1, 2]) expect((await headspace.run(['import'])).exitCode).toBe(0);

  const app = await contextApp({ user: headspace.user });
  expect(await toolsOf(app)).toMatchObject([{ name: 'Bash', calls: 1, p50_ms: 250 }]);
  expect(await suggested(app, 'lint')).toEqual(['Bash']);
});
