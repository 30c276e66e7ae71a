import { vi } from 'vitest';
import { Titles } from '../../src/adapters/gemini/titles.ts';
import { Watchers } from '../../src/lib/watchers.ts';
import { testApp } from './app.ts';
import { FakeClock } from './clock.ts';
import { trackProcessReads } from './process-reads.ts';
import { loadRecording, transcriptOf } from './recordings.ts';
import { appendTranscript, standIn } from './stand-in.ts';
import { standInDaemon } from './stand-in-daemon.ts';
import { newUser } from './user.ts';

// A checkpoint is what the screen had shown for 700 ms. Only a process's end may take us longer to see.
const GRACE_MS = 300;
const ENDED_GRACE_MS = 2000;
// A pane's title is looked at once a second.
const TITLE_GRACE_MS = 1100;
// The clock runs ahead of the real one, so that stand-in processes are older than what they report.
const LEAD_MS = 3_600_000;

const label = (state: string, reason?: string | null) => (state === 'waiting' ? `${state}/${reason}` : state);

interface Options {
  hooks: boolean;
  /** One that is ahead of the real clock. */
  clock?: FakeClock;
  env?: Record<string, string>;
  /** Reads processes as on macOS. */
  byPs?: boolean;
  /** When a watcher speaks is a matter of real time, so two runs can differ in the state changes on their way. */
  withoutWatchers?: boolean;
  /** Restarts the app before the steps with these indexes. */
  restartAt?: number[];
  /** Moves a step by so many milliseconds. */
  lag?: (step) => number;
}

/** Each file is still written in its own order. */
function lagged(steps, lag: Options['lag']) {
  const lastAt = new Map();
  const moved = steps.map((step) => {
    const shift = lag(step);
    if (!['transcript', 'registry', 'process'].includes(step.kind)) return { ...step, at: step.at + shift };
    const stream = step.path ?? step.pid;
    const at = Math.max(step.at + shift, lastAt.get(stream) ?? 0);
    lastAt.set(stream, at);
    return { ...step, at };
  });
  return moved.sort((a, b) => a.at - b.at);
}

/** Plays a recording to the real app, with real files and processes, on a clock that skips the waiting. */
export async function replay(version: string, name: string, options: Options) {
  const { hooks, restartAt = [], lag = () => 0, clock = new FakeClock(Date.now() + LEAD_MS), env } = options;
  const user = newUser();
  const readsDone = trackProcessReads(options.byPs);

  const start = clock.now();
  const steps = lagged(loadRecording(version, name, { start, home: user.home }), lag);
  const [, otherCli] = /^(\w+)-/.exec(version) ?? [];
  const daemon = otherCli === 'codex' && hooks ? await standInDaemon(user) : undefined;
  let paneTitle = '';
  // The stand-in has no pane.
  if (otherCli === 'gemini')
    vi.spyOn(Titles.prototype, 'probe').mockImplementation(async function (live) {
      for (const { id, status } of live) if (status.state !== 'idle') await this.see(id, paneTitle);
    });
  if (options.withoutWatchers) vi.spyOn(Watchers.prototype, 'add').mockImplementation(() => {});
  let app = await testApp({ user, clock, env });
  const standIns = new Map();
  const checkpoints = [];

  async function cli(pid: number) {
    if (!standIns.has(pid)) standIns.set(pid, await standIn(user));
    return standIns.get(pid);
  }

  const play = {
    process: async ({ pid, alive }) => alive || (await cli(pid)).kill(),
    async hook({ pid, payload }) {
      const { receive, machines } = app.parts;
      const origin = { process: (await cli(pid)).process };
      if (hooks)
        await receive({ cli: otherCli, name: undefined, payload, machineId: machines.localId, trusted: true, origin });
    },
    async transcript(step) {
      const { file, id } = transcriptOf(step, user.home);
      appendTranscript(file, [step.line], clock.now());
      if (otherCli) await app.parts.poller.reconcile();
      await app.parts.poller.reader.read(id, () => [file], {
        adapter: app.parts.adapters.of({ cli: otherCli ?? 'claude' }),
      });
    },
    thread: ({ thread }) => daemon?.threads.set(thread.id, thread),
    async daemon({ message }) {
      await daemon?.tell(message);
      await app.parts.poller.reconcile();
      app.parts.tracker.flush();
    },
    title({ title }) {
      paneTitle = hooks ? title : '';
    },
    async registry({ pid, entry }) {
      const { process, register, unregister } = await cli(pid);
      const here = { pid: process.pid, procStart: entry?.procStart && process.start, pidDomain: undefined };
      if (entry) register({ ...entry, ...here });
      else unregister();
      await app.parts.poller.reconcile();
    },
    expect({ session_id, state, waiting_reason, note, at }) {
      const until = at + (state === 'ended' ? ENDED_GRACE_MS : otherCli === 'gemini' ? TITLE_GRACE_MS : GRACE_MS);
      checkpoints.push({ name, note, sessionId: session_id, want: label(state, waiting_reason), until });
    },
  };

  const undecided = () => checkpoints.filter(({ want, got, until }) => got !== want && clock.now() <= until);

  function check() {
    for (const checkpoint of undecided()) {
      const status = app.parts.tracker.session(app.parts.machines.localId, checkpoint.sessionId)?.status;
      checkpoint.got = label(status?.state ?? 'unknown', status?.reason);
      checkpoint.confidence = status?.confidence;
    }
  }

  async function settle() {
    await readsDone();
    app.parts.tracker.flush();
  }

  async function advanceTo(at: number) {
    while (clock.now() < at) {
      await clock.advance(Math.min(at - clock.now(), undecided().length > 0 ? 100 : Infinity), settle);
      check();
    }
  }

  for (const [index, step] of steps.entries()) {
    await advanceTo(step.at);
    if (restartAt.includes(index)) {
      await app.stop();
      app = await testApp({ user, clock, env });
    }
    await play[step.kind](step);
    if (options.byPs) await settle();
    check();
  }
  await advanceTo(clock.now() + ENDED_GRACE_MS);
  return { app, start, steps, checkpoints, misses: checkpoints.filter(({ want, got }) => want !== got) };
}
