import { expect, test } from 'vitest';
import { OTHER_CLIS, recordingNames } from '../support/recordings.ts';
import { replay } from '../support/replay.ts';
import { codexTokens, geminiTokens } from '../support/token-sums.ts';

const RECORDED = OTHER_CLIS.flatMap((version) => recordingNames(version).map((name) => [name, version]));

test.each(RECORDED)('%s of %s is right at every checkpoint, and in its tokens', async (name, version) => {
  const { app, checkpoints, misses } = await replay(version, name, { hooks: true });
  expect(checkpoints.length).toBeGreaterThan(10);
  expect(misses).toEqual([]);
  const sum = version.startsWith('codex') ? codexTokens : geminiTokens;
  expect((await app.get('/api/usage')).totals).toMatchObject(sum(app.user.home));
});
