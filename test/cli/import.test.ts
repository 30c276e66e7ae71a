import { once } from 'node:events';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { testApp } from '../support/app.ts';
import { transcriptLines } from '../support/lines.ts';
import { product } from '../support/product.ts';
import { appendTranscript } from '../support/stand-in.ts';

const THEN = Date.now() - 2 * 86_400_000;

/** Past sessions of so many turns each. A turn is four events and twenty output tokens. */
function writePast({ paths }, sessions: number, turns: number) {
  let at = THEN;
  const { prompt, call, result, reply } = transcriptLines(() => ++at);
  for (let session = 0; session < sessions; session++) {
    const lines = Array.from({ length: turns }, (_, turn) => `${session}-${turn}`).flatMap((id) => [
      prompt(`Task ${id}`),
      call(id, 'Write', { file_path: `/work/shop/${id}.js` }),
      result(id, 'Written'),
      reply('Done'),
    ]);
    appendTranscript(join(paths.projects, '-work-shop', `past-${session}.jsonl`), lines, THEN);
  }
}

async function expectImported(app, turns: number) {
  expect(await app.events()).toHaveLength(turns * 4);
  expect((await app.get('/api/usage')).totals.output_tokens).toBe(turns * 20);
  expect(await app.agents()).toEqual([]);
  expect(await app.session('past-0')).toMatchObject({ state: 'ended', agent_id: null, title: 'Task 0-0' });
}

test('an import with no server fills history and usage, makes no cards, and can be repeated', async () => {
  const { user, run } = product();
  writePast(user, 3, 2);
  appendTranscript(join(user.paths.projects, '-work-shop/past-1.jsonl'), 'not JSON\n', THEN);
  const first = await run(['import']);
  expect(first).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('Imported 3 session(s)') });
  expect(first.stderr).toMatch(/\[#+\] 100%[\s\S]*Skipped 1 line\(s\) of .*past-1\.jsonl/);
  expect(await run(['import'])).toMatchObject({ exitCode: 0, all: 'Nothing new to import.' });
  await expectImported(await testApp({ user }), 6);
});

test('an import that is killed half-way goes on through a running server, and counts nothing twice', async () => {
  const { user, run } = product();
  writePast(user, 10, 200);
  const first = run(['import']);
  await once(first.stderr, 'data');
  first.kill('SIGKILL');
  await first;
  const app = await testApp({ user });
  expect(await app.events()).not.toEqual([]);
  expect(await run(['import'])).toMatchObject({ exitCode: 0 });
  await expectImported(app, 2000);
});
