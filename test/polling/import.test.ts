import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { importTranscripts } from '../../src/polling/import.ts';
import { TranscriptReader } from '../../src/polling/transcript-reader.ts';
import { asText, transcriptLines } from '../support/lines.ts';
import { product } from '../support/product.ts';
import { appendTranscript } from '../support/stand-in.ts';
import { transcriptApp } from '../support/transcripts.ts';

const DAY_MS = 86_400_000;
const daysAgo = (days: number) => transcriptLines(() => Date.now() - days * DAY_MS);
const conversation = (days: number, words = 'Fix the cart') => {
  const { prompt, call, result, reply } = daysAgo(days);
  return [
    prompt(words),
    call(words, 'Read', { file_path: '/work/shop/cart.js' }),
    result(words, 'cart'),
    reply('Fixed'),
  ];
};
const keeping = (days: number) => ({ HEADSPACE_HISTORY_MAX_AGE_DAYS: String(days) });
const tokensIn = async (app) => (await app.get('/api/usage')).totals.output_tokens;
const promptsIn = async (app, id) => (await app.turns(id))?.map(({ prompt }) => prompt);

test('of a conversation that is too old only the usage is taken, which import says first; a higher limit then brings it', async () => {
  const headspace = product();
  appendTranscript(join(headspace.user.paths.projects, '-work-shop/old.jsonl'), conversation(100));
  const { all } = await headspace.run(['import'], { env: keeping(30) });
  expect(all).toMatch(/^1 session\(s\) began before .* only the usage .*\n.* raise history\.max_age_days \(now 30\)/);

  const before = await transcriptApp({ user: headspace.user, env: keeping(30) });
  expect([await before.events(), await tokensIn(before)]).toEqual([[], 20]);
  expect((await before.get('/api/usage?by=project')).groups).toMatchObject([{ project: 'shop' }]);
  await before.parts.pruner.prune();
  await before.stop();

  const app = await transcriptApp({ user: headspace.user, env: keeping(365) });
  expect(await app.runImport()).toMatchObject({ sessions: 1, tooOld: { sessions: 0 } });
  expect([await promptsIn(app, 'old'), await tokensIn(app)]).toEqual([['Fix the cart'], 20]);
  expect((await app.session('old')).usage.output_tokens).toBe(20);
  expect((await app.get('/api/tools')).tools).toMatchObject([{ name: 'Read', calls: 1 }]);
  expect(await app.runImport()).toMatchObject({ sessions: 0 });
});

test('what was pruned comes back under a higher limit, and nothing counts twice', async () => {
  const first = await transcriptApp({ env: keeping(365) });
  appendTranscript(first.fileOf('s.jsonl'), [...conversation(100, 'Old'), ...conversation(1, 'New')]);
  await first.runImport();
  await first.stop();
  const short = await transcriptApp({ user: first.user, env: keeping(30) });
  await short.parts.pruner.prune();
  expect(await promptsIn(short, 's')).toEqual(['New']);
  await short.stop();

  const app = await transcriptApp({ user: first.user, env: keeping(365) });
  await app.runImport();
  expect([await promptsIn(app, 's'), await tokensIn(app)]).toEqual([['Old', 'New'], 40]);
  expect((await app.get('/api/tools')).tools).toMatchObject([{ name: 'Read', calls: 2 }]);
});

test("a project's folder may be a link, and every other file is read or named", async () => {
  const app = await transcriptApp();
  const { projects } = app.user.paths;
  const elsewhere = join(app.user.root, 'elsewhere');
  const old = (sessionId: string, fields = {}) =>
    conversation(1, sessionId).map((line) => ({ ...line, sessionId, ...fields }));
  appendTranscript(join(elsewhere, 'linked.jsonl'), old('linked'));
  appendTranscript(join(app.user.root, 'outside.jsonl'), old('outside'));
  appendTranscript(app.fileOf('main.jsonl'), old('main'));
  appendTranscript(app.fileOf('agent-flat.jsonl'), old('main', { isSidechain: true }));
  appendTranscript(app.fileOf('orphan/subagents/agent-a.jsonl'), old('orphan'));
  appendTranscript(app.fileOf('a copy.jsonl'), old('renamed'));
  appendTranscript(app.fileOf('my notes.jsonl'), [{ note: 1 }]);
  symlinkSync(elsewhere, join(projects, '-work-linked'));
  symlinkSync(join(app.user.root, 'outside.jsonl'), app.fileOf('outside.jsonl'));
  symlinkSync(join(app.user.root, 'gone'), join(projects, '-work-gone'));

  const { faults } = await app.runImport();
  expect((await app.get('/api/usage?by=session')).groups.map(({ key, output_tokens }) => [key, output_tokens])).toEqual(
    [
      ['linked', 20],
      ['main', 40],
      ['orphan', 20],
      ['renamed', 20],
    ],
  );
  expect(faults.map((fault) => /^Skipped .*\/(.+?): /.exec(fault)[1]).sort()).toEqual([
    '-work-gone',
    'my notes.jsonl',
    'outside.jsonl',
  ]);
});

test('a transcript that is written anew in place is read from its start', async () => {
  const app = await transcriptApp();
  appendTranscript(app.fileOf('s.jsonl'), conversation(2, 'First'));
  await app.runImport();
  writeFileSync(app.fileOf('s.jsonl'), asText([...conversation(1, 'Second'), ...conversation(1, 'Third')]));
  expect(await app.runImport()).toMatchObject({ faults: [] });
  expect(await promptsIn(app, 's')).toEqual(['First', 'Second', 'Third']);
});

test("a subagent's usage goes to its session's project, and a fork in another folder leaves its parent whole", async () => {
  const app = await transcriptApp();
  const { projects } = app.user.paths;
  const parent = conversation(3);
  const helper = daysAgo(3).reply('Found', { usage: { output_tokens: 900 } });
  const later = transcriptLines(() => Date.now() - DAY_MS, '/work/shop-tax');
  appendTranscript(join(projects, '-work-shop/parent.jsonl'), parent, Date.now() - 3 * DAY_MS);
  appendTranscript(join(projects, '-work-shop/parent/subagents/agent-a1.jsonl'), [
    { ...helper, isSidechain: true, agentId: 'a1' },
  ]);
  const fork = [...parent, later.prompt('Now the tax'), later.reply('Done')];
  appendTranscript(join(projects, '-work-shop-tax/fork.jsonl'), fork, Date.now() - DAY_MS);
  await app.runImport();

  expect([await promptsIn(app, 'parent'), await promptsIn(app, 'fork')]).toEqual([['Fix the cart'], ['Now the tax']]);
  const { groups } = await app.get('/api/usage?by=project');
  expect(groups.map(({ project }) => project)).not.toContain('unknown');
  expect(groups.find(({ project }) => project === 'shop').output_tokens).toBeGreaterThanOrEqual(920);
  expect((await app.session('parent')).usage.output_tokens).toBe(920);
});

/** The tailer would read a new file before the import's thread does. */
async function appWithNoTailer() {
  const app = await transcriptApp();
  await app.parts.poller.stop();
  const runImport = ({ onProgress = () => {}, isUnwatched = false, signal = undefined, ...parts } = {}) =>
    importTranscripts({ ...app.parts, ...parts }, new TranscriptReader(app.parts), onProgress, { isUnwatched, signal });
  return { ...app, runImport };
}

test('a result finds its call in the log when an earlier import has read that', async () => {
  const app = await appWithNoTailer();
  const lines = conversation(1);
  appendTranscript(app.fileOf('s.jsonl'), lines.slice(0, 2));
  await app.runImport();
  appendTranscript(app.fileOf('s.jsonl'), lines.slice(2));
  await app.runImport();
  expect(await app.events({ type: 'PostToolUse' })).toMatchObject([
    { data: { tool_name: 'Read', tool_input: { file_path: '/work/shop/cart.js' } } },
  ]);
});

test('a dead session of many chunks is never told of as running, and ends at its last line', async () => {
  const app = await appWithNoTailer();
  const lines = Array.from({ length: 40 }, (_, turn) => conversation(2 - turn / 100, `Turn ${turn}`)).flat();
  const padded = lines.map((line) => ({ ...line, padding: 'x'.repeat(4000) }));
  appendTranscript(app.fileOf('s.jsonl'), padded.slice(0, -2));
  const told = new Set();
  app.parts.tracker.subscribe(({ session, previous }) => told.add(session?.status.state).add(previous?.status.state));
  await app.runImport();
  expect(told).toEqual(new Set([undefined, 'ended']));
  expect(await app.session('s')).toMatchObject({ state: 'ended', prompt: 'Turn 39', running_tools: [] });
  expect(app.parts.tracker.session(app.parts.machines.localId, 's').end.at).toBe(Date.parse(lines.at(-3).timestamp));
  expect([await tokensIn(app), await app.agents()]).toEqual([790, []]);
});

test('an old turn that ends in a reply and /exit is done, and parallel calls are timed, wherever a chunk ends', async () => {
  const app = await appWithNoTailer();
  for (const [id, padding] of [
    ['short', ''],
    ['long', 'x'.repeat(150_000)],
  ]) {
    let now = Date.now() - DAY_MS;
    const { prompt, call, result, line } = transcriptLines(() => (now += 1000));
    const lines = [
      prompt('Read both'),
      ...['a', 'b'].map((name) => call(id + name, 'Read', { file_path: name })),
      ...['a', 'b'].map((name) => result(id + name, name)),
      line('assistant', { message: { content: [{ type: 'text', text: 'Read.' }], stop_reason: null } }),
      prompt('<command-name>/exit</command-name>'),
    ];
    appendTranscript(
      app.fileOf(`${id}.jsonl`),
      lines.map((it) => ({ ...it, padding })),
    );
    await app.runImport();
    const session = await app.session(id);
    expect(session).toMatchObject({ last_turn: { outcome: 'done', message: 'Read.' }, state_since: session.ended_at });
    expect(await app.turns(id)).toMatchObject([{ outcome: 'done' }]);
  }
  const facts = [...app.parts.store.events.committedAfter(0)].flatMap((event) => event.facts);
  expect(facts.filter(({ kind }) => kind === 'call-ended')).toMatchObject(Array(4).fill({ durationMs: 2000 }));
});

test('so is one whose file ends in half a line, when the import is cut short just after the reply', async () => {
  const app = await appWithNoTailer();
  const { prompt, line } = daysAgo(1);
  const lines = [
    prompt('Read it'),
    line('assistant', { message: { content: [{ type: 'text', text: 'Read.' }], stop_reason: null } }),
    { type: 'file-history-snapshot', padding: 'x'.repeat(300_000) },
  ];
  appendTranscript(app.fileOf('s.jsonl'), Buffer.from(`${asText(lines)}{"type":`));
  const stop = new AbortController();
  await app.runImport({ signal: stop.signal, onProgress: ({ bytesDone }) => bytesDone > 0 && stop.abort() });
  expect(await app.session('s')).toMatchObject({ last_turn: null });
  await app.runImport();
  expect(await app.session('s')).toMatchObject({ state: 'ended', last_turn: { outcome: 'done', message: 'Read.' } });
});

test('a file that grows after the thread has read ahead is imported to its end', async () => {
  const app = await appWithNoTailer();
  appendTranscript(app.fileOf('first.jsonl'), conversation(3, 'First'));
  appendTranscript(app.fileOf('second.jsonl'), conversation(2, 'Second'));
  const onProgress = ({ bytesDone, sessionsDone, finished }) => {
    if (bytesDone > 0 && sessionsDone === 0 && !finished)
      appendTranscript(app.fileOf('second.jsonl'), conversation(1, 'More'));
  };
  await app.runImport({ onProgress, isUnwatched: true });
  expect(await promptsIn(app, 'second')).toEqual(['Second', 'More']);
});

test('an import whose thread fails says so, and the next one has it all', async () => {
  const app = await appWithNoTailer();
  appendTranscript(app.fileOf('s.jsonl'), conversation(1));
  const findScanWorker = async () => 'data:text/javascript,throw new Error("no luck")';
  await expect(app.runImport({ findScanWorker })).rejects.toThrow('The thread that reads transcripts failed: no luck');
  await app.runImport();
  expect(await promptsIn(app, 's')).toEqual(['Fix the cart']);
});
