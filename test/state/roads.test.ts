import { expect, test } from 'vitest';
import { midnight } from '../../src/state/lane.ts';
import { relayingTo, testHub } from '../features/relay/support.ts';
import { testApp } from '../support/app.ts';
import { FakeClock } from '../support/clock.ts';
import { loadRecording, OTHER_CLIS, recordingNames, transcriptOf } from '../support/recordings.ts';
import { replay } from '../support/replay.ts';
import { appendTranscript } from '../support/stand-in.ts';
import { newUser } from '../support/user.ts';
import { until } from '../support/wait.ts';

const VERSION = '2.1.358';
const HOUR_MS = 3_600_000;
const noonTomorrow = () => midnight(Date.now(), 1) + 12 * HOUR_MS;

/** The turns and usage of each session that has a transcript. */
async function storiesIn(app, steps) {
  const ids = new Set(steps.flatMap((step) => (step.kind === 'transcript' && transcriptOf(step, '').id) || []));
  const stories = {};
  for (const id of ids) {
    const { turns = [] } = await app.get(`/api/sessions/${id}/turns`);
    const { totals } = await app.get(`/api/usage?session_id=${id}`);
    stories[id] = JSON.parse(JSON.stringify({ turns: turns.reverse(), totals }).replaceAll(app.user.home, '~'));
  }
  return stories;
}

async function imported(name: string, version = VERSION) {
  const [user, start] = [newUser(), noonTomorrow()];
  const steps = loadRecording(version, name, { start, home: user.home });
  for (const step of steps)
    if (step.kind === 'transcript') appendTranscript(transcriptOf(step, user.home).file, [step.line], step.at);
  const app = await testApp({ user, clock: new FakeClock(start + HOUR_MS) });
  expect((await (await app.act('/api/import')).text()).trim().split('\n').at(-1)).toContain(
    '"faults":[],"finished":true',
  );
  return storiesIn(app, steps);
}

/** The waits as a reader of the log would add them up. */
async function waitsInLog(app) {
  const changes = await app.events({ type: 'StateChange' });
  const lengths = changes.flatMap(({ session_id, at, data }, index) => {
    const next = changes.slice(index + 1).find((other) => other.session_id === session_id);
    return data.to === 'waiting' ? (next ? Date.parse(next.at) : app.parts.clock.now()) - Date.parse(at) : [];
  });
  return { waits: lengths.length, waiting_seconds: expect.closeTo(lengths.reduce((sum, ms) => sum + ms, 0) / 1000, 2) };
}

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

/** A replay of Claude Code was right at every checkpoint, and has logged each event once. */
async function expectRight({ app, steps, checkpoints, misses }, name: string, hooks: boolean) {
  expect(checkpoints).not.toEqual([]);
  expect(misses, `hooks: ${hooks}`).toEqual([]);
  expect(app.parts.problems.all()).toEqual([]);

  const fired = steps.flatMap(({ payload }) => payload?.hook_event_name ?? []);
  const logged = (await app.events()).filter(({ type }) => LOGGED_BY_BOTH_ROADS.includes(type));
  const byHooks = hooks && fired.length > 0;
  const extra = IN_TRANSCRIPT_ALONE[name] ?? [];

  if (fired.length > 0) expect(turnEvents(logged.map(({ type }) => type))).toEqual(turnEvents([...fired, ...extra]));
  const byOther = logged.filter(({ source }) => source !== (byHooks ? 'hook' : 'transcript'));
  expect(byOther.map(({ type }) => type)).toEqual(byHooks ? extra : []);
}

const RECORDED = [VERSION, ...OTHER_CLIS].flatMap((version) => recordingNames(version).map((name) => [name, version]));

test.each(RECORDED)(
  '%s of %s is right, and reads the same with hooks, without, by import and on a hub',
  async (name, version) => {
    const clock = new FakeClock(noonTomorrow());
    const hub = await testHub({ clock });
    const hooked = await replay(version, name, { hooks: true, clock, env: relayingTo(hub) });
    if (version === VERSION) await expectRight(hooked, name, true);
    const stories = await storiesIn(hooked.app, hooked.steps);
    expect(Object.values(stories).flatMap(({ turns }) => turns)).not.toEqual([]);

    const polled = await replay(version, name, { hooks: false, clock: new FakeClock(noonTomorrow()) });
    if (version === VERSION) await expectRight(polled, name, false);
    expect(await storiesIn(polled.app, polled.steps), 'without hooks').toEqual(stories);
    expect(await imported(name, version), 'by import').toEqual(stories);

    const count = (await hooked.app.events()).length;
    await until(() => clock.advance(100).then(async () => (await hub.events()).length >= count), 'the backlog');
    await expect
      .poll(() => clock.advance(100).then(() => storiesIn({ ...hub, user: hooked.app.user }, hooked.steps)))
      .toEqual(stories);

    for (const app of [hooked.app, polled.app, hub])
      expect(await app.get('/api/insights')).toMatchObject(await waitsInLog(app));
  },
);

test.each([
  [
    'tool-turn',
    {
      author: 'user',
      outcome: 'done',
      steps: expect.arrayContaining([{ kind: 'text', text: 'Let me look at the cart.' }]),
    },
  ],
  ['shell-mode', { prompt: '!ls', author: 'user', outcome: 'done' }],
  ['scheduled-wakeup', { prompt: 'Check the deploy', author: 'system' }],
  ['usage-limit', { prompt: expect.stringContaining('usage limit has reset'), author: 'system' }],
  ['loop-wakeup', { prompt: '/loop watch the queue', author: 'user' }],
  [
    'print-mode',
    { steps: expect.arrayContaining([{ kind: 'call', tool: 'Bash', category: 'shell', outcome: 'denied' }]) },
  ],
  [
    'interrupt-tool',
    { outcome: 'interrupted', steps: expect.arrayContaining([expect.objectContaining({ outcome: 'interrupted' })]) },
  ],
  [
    'subagent-foreground',
    { steps: expect.arrayContaining([expect.objectContaining({ category: 'delegate', steps: expect.any(Array) })]) },
  ],
])('what they agree on in %s is right', async (name, turn) => {
  const [{ turns }] = Object.values(await imported(name));
  expect(turns).toContainEqual(expect.objectContaining(turn));
});
