import { mkdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { testApp } from '../support/app.ts';
import { asText, transcriptLines } from '../support/lines.ts';
import { appendTranscript } from '../support/stand-in.ts';
import { newUser } from '../support/user.ts';

const { line, prompt, reply, call, result } = transcriptLines();

/** The app watching a projects folder, as it does for sessions that have no hooks. */
async function watching(options = {}) {
  const app = await testApp(options);
  const fileOf = (id = 's1', folder = '-work-shop') => join(app.user.paths.projects, folder, `${id}.jsonl`);
  const prompts = async (session_id = 's1') =>
    (await app.events({ session_id, type: 'UserPromptSubmit' })).map(({ data }) => data.prompt);
  const read = (id = 's1') => app.parts.poller.reader.read(id, () => [fileOf(id)]);
  return { app, fileOf, prompts, read, session: () => app.session('s1') };
}

test('a session with no hooks and no registry entry is followed live, with low confidence', async () => {
  const { app, fileOf, session } = await watching();
  appendTranscript(fileOf(), [prompt('Add a cart'), call('t1', 'Write', { file_path: '/work/shop/cart.js' })]);
  await expect.poll(session).toMatchObject({ state: 'processing', running_tools: [{ name: 'Write' }] });
  appendTranscript(fileOf(), [result('t1', 'Written'), reply('The cart is in.')]);
  await expect.poll(session).toMatchObject({
    state: 'idle',
    source: 'transcript',
    confidence: 'low',
    hooks_missing: true,
    files_written: ['/work/shop/cart.js'],
    last_turn: { outcome: 'done', message: 'The cart is in.' },
  });
  const events = (await app.events()).filter(({ type }) => type !== 'StateChange');
  expect(events.map(({ type, source }) => `${type} ${source}`)).toEqual(
    ['UserPromptSubmit', 'PreToolUse', 'PostToolUse', 'Stop'].map((type) => `${type} transcript`),
  );
});

test('the start reads no transcript that is neither live nor recent', async () => {
  const user = newUser();
  const then = Date.now() - 3_600_000;
  appendTranscript(
    join(user.paths.projects, '-work-shop/old.jsonl'),
    [transcriptLines(() => then).prompt('Old')],
    then,
  );
  appendTranscript(join(user.paths.projects, '-work-shop/s1.jsonl'), [prompt('New')]);
  const { app, prompts } = await watching({ user });
  await expect.poll(prompts).toEqual(['New']);
  await app.parts.poller.reconcile();
  expect(await prompts('old')).toEqual([]);
});

test.each([
  ['as it grows', 0],
  ['as history', 3_600_000],
])('a transcript with no stop reasons, read %s, logs the last reply of each turn', async (_how, age) => {
  const { app, fileOf, read } = await watching();
  let at = Date.now() - age - 5000;
  const old = transcriptLines(() => (at += 10));
  const says = (text: string) =>
    old.line('assistant', { message: { content: [{ type: 'text', text }], stop_reason: null } });
  const work = [old.prompt('One'), says('Let me look.'), old.call('t1', 'Grep', {}), old.result('t1', 'None')];
  appendTranscript(fileOf(), [...work, says('Found none.'), old.prompt('Two'), says('Nor here.')]);
  await read();
  const replies = async () => (await app.events({ type: 'Stop' })).map(({ data }) => data.last_assistant_message);
  await expect.poll(replies).toEqual(['Found none.', 'Nor here.']);
});

describe('lines', () => {
  test('half a line and half a character count once, when the rest has come', async () => {
    const { fileOf, prompts, read } = await watching();
    const bytes = Buffer.from(asText([prompt('Grüße 🛒 aus\u2028Köln')]));
    for (const byte of bytes) {
      appendTranscript(fileOf(), Buffer.of(byte));
      await read();
    }
    expect(await prompts()).toEqual(['Grüße 🛒 aus\u2028Köln']);
  });

  test.each([
    ['CRLF', (lines) => asText(lines, '\r\n')],
    ['a BOM', (lines) => `\ufeff${asText(lines)}`],
    ['blank lines', (lines) => asText(lines, '\n \n')],
    ['no last newline', (lines) => asText(lines).trimEnd()],
    [
      'unknown line types',
      (lines) => asText(lines.flatMap((known) => [{ type: 'from-the-future', message: 7 }, known])),
    ],
  ])('a file with %s reads like a clean one', async (_kind, save) => {
    const { app, fileOf, prompts, read } = await watching();
    appendTranscript(fileOf(), save([prompt('One'), reply('Done'), prompt('Two')]));
    await read();
    expect(await prompts()).toEqual(['One', 'Two']);
    expect(app.parts.problems.all()).toEqual([]);
  });

  test('a 15 MB line is read, and a broken or endless one is reported and passed over', async () => {
    const { app, fileOf, prompts, read } = await watching();
    const endless = asText([prompt('y'.repeat(33 * 2 ** 20))]);
    appendTranscript(
      fileOf(),
      `${asText([prompt('x'.repeat(15 * 2 ** 20))])}{"type":"us\n${endless}${asText([prompt('Last')])}`,
    );
    await read();
    expect((await prompts()).map((text) => text.slice(-31))).toEqual(['[cut: 15663104 more characters]', 'Last']);
    expect((await app.get('/hook/status')).problems).toEqual([expect.stringMatching(/Skipped 2 line.*s1\.jsonl/)]);
  });

  test('an old file whose lines end in a bare CR is reported, and half a line of a live one is not', async () => {
    const { app, fileOf, read } = await watching();
    appendTranscript(fileOf('live'), '{"type":"us');
    appendTranscript(fileOf(), asText([prompt('One'), reply('Done')], '\r'), Date.now() - 3_600_000);
    await read();
    await read('live');
    expect((await app.get('/hook/status')).problems).toEqual([expect.stringMatching(/s1\.jsonl: no line feed/)]);
  });

  test('a file saved as UTF-16 is named as such', async () => {
    const { app, fileOf, read } = await watching();
    appendTranscript(fileOf(), Buffer.from(`\ufeff${asText([prompt('One')])}`, 'utf16le'));
    await read();
    expect((await app.get('/hook/status')).problems).toEqual([expect.stringContaining('UTF-16')]);
  });

  test('a tool result that quotes the interrupt marker is no interrupt, and the marker itself is', async () => {
    const { fileOf, read, session } = await watching();
    const marker = '[Request interrupted by user]';
    appendTranscript(fileOf(), [prompt('Grep the log'), call('t1', 'Grep', {}), result('t1', marker)]);
    await read();
    expect(await session()).toMatchObject({ state: 'processing' });
    appendTranscript(fileOf(), [prompt(marker)]);
    await read();
    expect(await session()).toMatchObject({ state: 'idle', last_turn: { outcome: 'interrupted' } });
  });

  test('arbitrary bytes and arbitrary JSON stop nothing', async () => {
    const { fileOf, prompts, read } = await watching();
    const known = [prompt('p'), reply('r'), call('t', 'Agent', {}), result('t', 'r'), line('cost-state', {})];
    const fields = ['message', 'timestamp', 'uuid', 'cwd', 'toolUseResult', 'modelUsage', 'startTime', 'agentId'];
    const mangled = fc
      .tuple(fc.constantFrom(...known), fc.constantFrom(...fields, 'usage', 'content', 'model', 'id'), fc.jsonValue())
      .map(([base, field, value]) =>
        fields.includes(field)
          ? { ...base, [field]: value }
          : { ...base, message: { ...base.message, [field]: value } },
      );
    const junk = fc.oneof(fc.uint8Array(), fc.json(), mangled.map(JSON.stringify), mangled.map(JSON.stringify));
    let runs = 0;
    await fc.assert(
      fc.asyncProperty(fc.array(junk, { size: 'medium' }), async (pieces) => {
        const id = `junk-${++runs}`;
        const bytes = [...pieces, asText([prompt('Still read')])].flatMap((piece) => [
          Buffer.from(piece),
          Buffer.from('\n'),
        ]);
        appendTranscript(fileOf(id), Buffer.concat(bytes));
        await read(id);
        expect(await prompts(id)).toContain('Still read');
      }),
      { seed: 20261225, numRuns: Number(process.env.RUNS ?? 60) },
    );
  });
});

describe('files', () => {
  test('a transcript that moves to a worktree’s folder is followed, and nothing counts twice', async () => {
    const { app, fileOf, prompts, session } = await watching();
    appendTranscript(fileOf(), [prompt('One'), reply('Done')]);
    await expect.poll(prompts).toEqual(['One']);
    const moved = fileOf('s1', '-work-shop-tree');
    mkdirSync(dirname(moved));
    renameSync(fileOf(), moved);
    appendTranscript(moved, [prompt('Two'), reply('Done')]);
    await app.parts.poller.reconcile();
    await expect.poll(session).toMatchObject({ usage: { output_tokens: 20 } });
    expect(await prompts()).toEqual(['One', 'Two']);
  });

  test('a transcript is found by its id when transcript_path names a missing file', async () => {
    const user = newUser();
    const then = Date.now() - 3_600_000;
    appendTranscript(
      join(user.paths.projects, '-elsewhere/s1.jsonl'),
      [transcriptLines(() => then).reply('Done')],
      then,
    );
    const { app, fileOf, session } = await watching({ user });
    await app.hook('SessionStart', { session_id: 's1', source: 'resume', transcript_path: fileOf() });
    await expect.poll(session).toMatchObject({ state: 'idle', usage: { output_tokens: 10 } });
  });

  test('a file outside the projects folder is not read, whether it is named or linked', async () => {
    const { app, fileOf, prompts } = await watching();
    const outside = join(app.user.home, 's1.jsonl');
    writeFileSync(outside, asText([prompt('Private')]));
    mkdirSync(dirname(fileOf()), { recursive: true });
    symlinkSync(outside, fileOf());
    await app.hook('SessionStart', { session_id: 's1', transcript_path: outside });
    await app.parts.poller.reconcile();
    await app.parts.poller.catchUp(app.parts.tracker.cards()[0]);
    expect(await prompts()).toEqual([]);
  });

  test('reading goes on from the stored offset after a restart', async () => {
    const first = await watching();
    appendTranscript(first.fileOf(), [{ ...prompt('One'), uuid: undefined }, reply('Done')]);
    await first.read();
    await first.app.stop();
    appendTranscript(first.fileOf(), [prompt('Two')]);
    const { prompts } = await watching({ user: first.app.user });
    await expect.poll(prompts).toEqual(['One', 'Two']);
  });
});
