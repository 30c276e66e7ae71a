import { describe, expect, test } from 'vitest';
import { recordingNames } from '../support/recordings.ts';
import { replay } from '../support/replay.ts';

const countOf = (items: string[]) =>
  Object.fromEntries([...new Set(items)].map((item) => [item, items.filter((other) => other === item).length]));

const LOGGED_BY_BOTH_ROADS = ['UserPromptSubmit', 'PreToolUse', 'PostToolUse', 'Stop'];
const turnEvents = (types: string[]) => countOf(types.filter((type) => LOGGED_BY_BOTH_ROADS.includes(type)));

// No hook fires for a teammate's message, a shell command, or a call that ends after its turn was interrupted.
const IN_TRANSCRIPT_ALONE = {
  'agent-team': ['UserPromptSubmit'],
  'shell-mode': ['UserPromptSubmit'],
  'mod-prompt': ['PostToolUse'],
};

describe.each([
  ['with hooks', true],
  ['without hooks', false],
])('Claude Code 2.1.358 %s', (_how, hooks) => {
  test.each(recordingNames('2.1.358'))('%s is right at every checkpoint, and logs each event once', async (name) => {
    const { app, steps, checkpoints, misses } = await replay('2.1.358', name, { hooks });
    expect(checkpoints).not.toEqual([]);
    expect(misses).toEqual([]);
    expect(app.parts.problems.all()).toEqual([]);

    const fired = steps.flatMap(({ payload }) => payload?.hook_event_name ?? []);
    const logged = (await app.events()).filter(({ type }) => LOGGED_BY_BOTH_ROADS.includes(type));
    const byHooks = hooks && fired.length > 0;
    const extra = IN_TRANSCRIPT_ALONE[name] ?? [];

    if (fired.length > 0) expect(turnEvents(logged.map(({ type }) => type))).toEqual(turnEvents([...fired, ...extra]));
    const byOther = logged.filter(({ source }) => source !== (byHooks ? 'hook' : 'transcript'));
    expect(byOther.map(({ type }) => type)).toEqual(byHooks ? extra : []);
  });

  test('the tool-turn recording totals 463 output tokens', async () => {
    const { app } = await replay('2.1.358', 'tool-turn', { hooks });
    const [session] = await app.agents();
    expect(session.usage.output_tokens).toBe(463);
    expect((await app.get('/api/usage')).totals).toEqual(session.usage);
    expect(session.files_written).not.toEqual([]);
    expect(session.hooks_missing).toBe(!hooks);
  });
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
