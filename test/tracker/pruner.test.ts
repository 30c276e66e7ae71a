import { randomBytes } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DAY_MS } from '../../src/lib/clock.ts';
import { testApp } from '../support/app.ts';
import { FakeClock } from '../support/clock.ts';
import { transcriptLines } from '../support/lines.ts';
import { appendTranscript, standIn } from '../support/stand-in.ts';

const hook = ({ parts }, name: string, payload: object, more = {}) =>
  parts.receive({ name, payload, machineId: parts.machines.localId, trusted: true, ...more });

test('events, ended sessions and their cards go after 30 days; usage and live sessions stay', async () => {
  const start = Date.now() - 31 * DAY_MS;
  const past = await testApp({ clock: new FakeClock(start) });
  const { user } = past;
  const lines = [transcriptLines(() => start).reply('An old reply')];
  const readAs = async (app, id: string) => {
    const file = join(user.paths.projects, '-work-shop', `${id}.jsonl`);
    appendTranscript(file, lines, start);
    await app.parts.poller.reader.read(id, () => [file]);
  };
  await hook(past, 'SessionStart', { session_id: 'asleep' }, { origin: { process: (await standIn(user)).process } });
  await readAs(past, 'old');
  await hook(past, 'SessionEnd', { session_id: 'old' });
  await past.stop();

  const clock = new FakeClock();
  const app = await testApp({ user, clock });
  await hook(app, 'UserPromptSubmit', { session_id: 'new', prompt: 'A new prompt' }, { at: clock.now() - 29 * DAY_MS });
  expect(await app.events({ q: 'old reply' })).toHaveLength(1);
  await clock.advance(60_000);
  await expect.poll(() => app.session('old')).toMatchObject({ status: 'error' });

  expect((await app.agents()).map(({ session_id }) => session_id).sort()).toEqual(['asleep', 'new']);
  expect(new Set((await app.events()).map(({ session_id }) => session_id))).toEqual(new Set(['new']));
  expect(await app.events({ q: 'old reply' })).toEqual([]);
  await readAs(app, 'fork-of-old');
  expect((await app.get('/api/usage')).totals.output_tokens).toBe(10);
});

test('past the size limit the oldest events go, the file shrinks, and the log says so', async () => {
  const app = await testApp({ env: { HEADSPACE_HISTORY_MAX_SIZE_MB: '8' } });
  const start = Date.now() - DAY_MS;
  const sent = Array.from({ length: 4000 }, (_, index) => index);
  const payload = (index: number) => ({ session_id: 's1', index, filler: randomBytes(1500).toString('hex') });
  await Promise.all(sent.map((index) => hook(app, 'Notification', payload(index), { at: start + index * 10 })));
  await app.parts.pruner.prune();

  const kept = (await app.events({ type: 'Notification' })).map(({ data }) => data.index);
  expect(kept.length).toBeGreaterThan(500);
  expect(kept).toEqual(sent.slice(-kept.length));
  expect(await app.events({ type: 'HistoryPruned' })).toMatchObject([
    { summary: expect.stringContaining('max_size_mb') },
  ]);
  await app.stop();
  expect(statSync(app.user.paths.database).size).toBeLessThan(8 * 2 ** 20);
});
