// Other readers and older versions. Each recording's checkpoints, with hooks and without, are in roads.test.ts.
import { expect, test } from 'vitest';
import { recordingNames } from '../support/recordings.ts';
import { replay } from '../support/replay.ts';

test.each([true, false])('the tool-turn recording totals 463 output tokens (hooks: %s)', async (hooks) => {
  const { app } = await replay('2.1.358', 'tool-turn', { hooks });
  const [session] = await app.agents();
  expect(session.usage.output_tokens).toBe(463);
  expect((await app.get('/api/usage')).totals).toEqual(session.usage);
  expect(session.files_written).not.toEqual([]);
  expect(session.hooks_missing).toBe(!hooks);
});

test.each(recordingNames('2.1.358'))('%s is right at every checkpoint when ps reads the processes', async (name) => {
  expect((await replay('2.1.358', name, { hooks: true, byPs: true })).misses).toEqual([]);
});

test.each([
  ['2.1.112', 41, 45],
  ['2.1.50', 83, 87],
])('what Claude Code %s cannot reveal is shown with low confidence', async (version, right, total) => {
  const checkpoints = [];
  for (const name of recordingNames(version)) {
    const played = await replay(version, name, { hooks: true });
    checkpoints.push(...played.checkpoints);
    await played.app.stop();
  }
  const misses = checkpoints.filter(({ want, got }) => want !== got);
  expect(checkpoints).toHaveLength(total);
  expect(total - misses.length).toBeGreaterThanOrEqual(right);
  expect(misses.filter(({ got, confidence }) => got !== 'unknown' && confidence !== 'low')).toEqual([]);
});
