import fc from 'fast-check';
import { expect, test } from 'vitest';
import { eventNamed } from '../../src/adapters/claude/hooks/catalogue.ts';
import { testApp } from '../support/app.ts';
import { FakeClock } from '../support/clock.ts';
import { loadRecording, recordingNames } from '../support/recordings.ts';
import { replay } from '../support/replay.ts';

const SEED = Number(process.env.SEED ?? 20261225);
const START = Date.now() - 600_000;
// Hooks that overlap can overtake one another. Asynchronous ones have been seen to trail by a few tenths of a second.
const LONGEST_DELAY_MS = 1000;

const hooksOf = (name: string) =>
  loadRecording('2.1.358', name, { start: START, home: '/nowhere' }).filter(({ kind }) => kind === 'hook');
const RECORDINGS = recordingNames('2.1.358')
  .map((name) => ({ name, hooks: hooksOf(name) }))
  .filter(({ hooks }) => hooks.length > 0);

/** The first hooks of some recording, and for each of them the delays of its one or more deliveries. */
const deliveries = fc.constantFrom(...RECORDINGS.keys()).chain((index) =>
  fc.record({
    name: fc.constant(RECORDINGS[index].name),
    delays: fc.array(fc.array(fc.nat(LONGEST_DELAY_MS), { minLength: 1, maxLength: 3 }), {
      minLength: 1,
      maxLength: RECORDINGS[index].hooks.length,
      size: 'max',
    }),
  }),
);

const sorted = (list: object[]) => list.map((item) => JSON.stringify(item)).sort();

/** What a user can see of a session, less what is random or counts cards. */
function visible({ agent_id, session_id, state_since, machine_id, requests, ...session }) {
  return {
    ...session,
    requests: sorted(requests.map(({ id, ...request }) => request)),
    running_tools: sorted(session.running_tools),
    subagents: sorted(session.subagents),
    tasks: sorted(session.tasks),
    files_written: sorted(session.files_written),
  };
}

test('hooks that come twice or overtake one another end in the same state', async () => {
  const app = await testApp({ clock: new FakeClock() });
  const { receive, machines } = app.parts;
  let runs = 0;

  async function deliver(hooks) {
    const idOf = (payload) => `${runs}-${payload.session_id}`;
    runs++;
    const arrivals = hooks.map(({ payload, at, t }) => ({
      name: undefined,
      payload: { ...payload, session_id: idOf(payload) },
      at,
      receipt: { id: `${runs}-${t}-${payload.hook_event_name}-${payload.tool_use_id}`, sentAt: at },
      machineId: machines.localId,
      trusted: true,
    }));
    await Promise.all(arrivals.map(receive));
    const ids = [...new Set(hooks.map(({ payload }) => idOf(payload)))].sort();
    return await Promise.all(ids.map(async (id) => visible(await app.session(id))));
  }

  await fc.assert(
    fc.asyncProperty(deliveries, async ({ name, delays }) => {
      const hooks = RECORDINGS.find((recording) => recording.name === name).hooks.slice(0, delays.length);
      const shuffled = hooks
        .flatMap((hook, index) => delays[index].map((delay) => ({ ...hook, arrives: hook.at + delay })))
        .sort((a, b) => a.arrives - b.arrives);
      expect(await deliver(shuffled)).toEqual(await deliver(hooks));
    }),
    { seed: SEED, numRuns: Number(process.env.RUNS ?? 150) },
  );
});

test('every checkpoint is right when files and asynchronous hooks lag as much as they have been seen to', async () => {
  const longestLag = ({ kind, payload }, hooks: boolean) => {
    if (kind === 'hook') return eventNamed(payload.hook_event_name).delivery === 'outbox' ? 600 : 0;
    // With no hooks, only the transcript tells a plan from a permission, so it cannot be later than the checkpoint.
    return { registry: 250, transcript: hooks ? 1800 : 500 }[kind] ?? 0;
  };
  const shares = fc.infiniteStream(fc.noBias(fc.nat(100)));
  await fc.assert(
    fc.asyncProperty(
      fc.constantFrom(...recordingNames('2.1.358')),
      fc.boolean(),
      shares,
      async (name, hooks, share) => {
        const lag = (step) => Math.round((longestLag(step, hooks) * share.next().value) / 100);
        const { app, misses } = await replay('2.1.358', name, { hooks, lag });
        await app.stop();
        expect(misses).toEqual([]);
      },
    ),
    { seed: SEED, numRuns: Number(process.env.RUNS ?? 150) / 10 },
  );
});

test('a restart at any point changes nothing', async () => {
  async function outcome(name: string, options) {
    const { app, start, misses } = await replay('2.1.358', name, { ...options, withoutWatchers: true });
    const events = (await app.events()).map(({ type, source, summary }) => `${type} ${source} ${summary}`);
    // A process's end is known only to within a probe, and a restart shifts the probes.
    const agents = (await app.agents()).map(({ pid, ended_at, duration_ms, ...agent }) => [
      agent.agent_id,
      visible(agent),
    ]);
    await app.stop();
    const sinceStart = (time: string) => `${Math.round(Date.parse(time) - start)} ms`;
    const text = JSON.stringify({ misses, agents, events: events.sort() }).replaceAll(app.user.home, '~');
    return JSON.parse(text.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, sinceStart));
  }

  const restarts = fc.constantFrom(...recordingNames('2.1.358')).chain((name) =>
    fc.record({
      name: fc.constant(name),
      hooks: fc.boolean(),
      restartAt: fc.array(fc.nat(loadRecording('2.1.358', name, { start: START, home: '/nowhere' }).length), {
        minLength: 1,
        maxLength: 4,
      }),
    }),
  );
  await fc.assert(
    fc.asyncProperty(restarts, async ({ name, hooks, restartAt }) => {
      expect(await outcome(name, { hooks, restartAt })).toEqual(await outcome(name, { hooks }));
    }),
    { seed: SEED, numRuns: Number(process.env.RUNS ?? 150) / 15 },
  );
});
