import type { Services } from '../adapters/adapters.ts';
import { type Cancel, every } from '../lib/clock.ts';
import { statOf } from '../lib/files.ts';
import { Signal } from '../lib/signal.ts';
import { Watchers } from '../lib/watchers.ts';
import { isLive, type Session } from '../state/session.ts';
import type { SessionState } from '../state/working-state.ts';
import type { OwnChange } from '../tracker/change.ts';
import type { Service } from '../tracker/core.ts';
import { Liveness } from './liveness.ts';
import { type ModeSource, runByMode } from './schedule.ts';
import { Tailer } from './tailer.ts';
import { hasTranscripts } from './transcript-files.ts';
import { TranscriptReader } from './transcript-reader.ts';

type Deps = Pick<Services, 'clock' | 'store' | 'tracker' | 'machines' | 'problems' | 'runInBackground' | 'adapters'>;

export interface Poller extends Service {
  /** Reads a session's transcript to its end, unless that takes longer than a hook can wait. */
  catchUp(session: Session): Promise<void>;
  /** A session's main transcript, wherever it is now. */
  findTranscript(session: SessionState): string | undefined;
  hasOldTranscripts(): boolean;
  /** Looks at everything again, for what the watchers have missed. */
  reconcile(): Promise<void>;
  /** Fires as each reconciliation begins. */
  reconciling: Signal;
  reader: TranscriptReader;
}

const PROBE_EVERY_MS = 1000;
// A long transcript is read on in the background, and holds up neither the start nor the end of a session.
const PATIENCE_MS = 500;

/** Keeps this machine's sessions true to their CLI's own status, their transcripts and their processes. */
export function createPoller(deps: Deps, modeSource: ModeSource): Poller {
  const { tracker, machines, clock, adapters, problems, runInBackground } = deps;
  const reader = new TranscriptReader(deps);
  const sources = adapters.all.map((adapter) => {
    const onFailure = (cause: string): void =>
      problems.report(
        'watch',
        `Cannot watch ${adapter.label}'s files (${cause}), so changes show only at the next poll.`,
        {
          holds: () => forStatus.hasFailed || forFiles.hasFailed,
        },
      );
    const [forStatus, forFiles]: [Watchers, Watchers] = [new Watchers(onFailure), new Watchers(onFailure)];
    return {
      cli: adapter.cli,
      watchers: [forStatus, forFiles],
      watch: adapter.watch?.({ tracker, machines, clock, problems, runInBackground, watchers: forStatus }),
      tailer: hasTranscripts(adapter) ? new Tailer(deps, adapter, reader, forFiles) : undefined,
    };
  });
  const sourceOf = ({ cli }: Session): (typeof sources)[number] | undefined =>
    sources.find((source) => source.cli === cli);
  const liveness = new Liveness(deps, catchUp);
  const reconciling = new Signal();
  const cancels: Cancel[] = [];
  const probes = new Set<Promise<void>>();

  const liveSessions = (): SessionState[] =>
    tracker.states().filter((session) => session.machineId === machines.localId && isLive(session));

  async function catchUp(session: Session): Promise<void> {
    const tailer = sourceOf(session)?.tailer;
    if (!tailer || session.machineId !== machines.localId) return;
    const reading = tailer.catchUp(session);
    runInBackground(reading);
    await new Promise<void>((resolve) => {
      const cancel = clock.after(PATIENCE_MS, resolve);
      Promise.allSettled([reading]).then(() => resolve(cancel()));
    });
  }

  async function reconcile(): Promise<void> {
    reconciling.emit();
    const live = liveSessions();
    await Promise.all(
      sources.flatMap(({ cli, watch, tailer }) => [
        watch?.scan(),
        tailer?.reconcile(live.filter((it) => it.cli === cli)),
      ]),
    );
  }

  function probe(): void {
    const live = liveSessions();
    const looks = sources.flatMap(({ cli, watch, tailer }) => {
      const own = live.filter((session) => session.cli === cli);
      return [watch?.probe(own), tailer?.probe(own)];
    });
    for (const look of [liveness.probe(live), ...looks]) {
      if (!look) continue;
      probes.add(look);
      runInBackground(look.finally(() => probes.delete(look)));
    }
  }

  function onChange({ session, previous }: OwnChange & { session: SessionState }): void {
    const source = session.machineId === machines.localId && session !== previous && sourceOf(session);
    if (!source) return;
    const { watch, tailer, watchers } = source;
    watch?.onChange(session);
    if (isLive(session) && !isLive(previous)) {
      // The CLI's whole folder may be newer than this server.
      if (watchers.every(({ count }) => count === 0)) runInBackground(reconcile());
      if (tailer) runInBackground(tailer.catchUp(session));
    }
    if (!isLive(session) && isLive(previous)) tailer?.release(session);
  }

  return {
    catchUp,
    reconcile,
    reconciling,
    reader,
    hasOldTranscripts: () => sources.some(({ tailer }) => tailer?.hasOld),
    findTranscript(session) {
      const tailer = sourceOf(session)?.tailer;
      tailer?.listAll();
      const named = session.attributes.transcriptPath;
      // One under another folder than ours is not read, but its CLI can resume it. Only a known process vouches for the path.
      const isVouchedFor = named && session.attributes.process && statOf(named)?.isFile();
      return tailer?.find(session.id, named) ?? (isVouchedFor ? named : undefined);
    },
    async start() {
      reconciling.emit();
      cancels.push(tracker.subscribeToStates(onChange));
      for (const { tailer } of sources) tailer?.discover();
      // Sessions that died while we were away give up their cards before running ones ask for theirs.
      await liveness.probe(liveSessions());
      await Promise.all(sources.map(({ watch }) => watch?.scan()));
      await Promise.all(liveSessions().map(catchUp));
      cancels.push(
        runByMode(clock, modeSource, () => runInBackground(reconcile())),
        every(clock, PROBE_EVERY_MS, probe),
      );
    },
    async stop() {
      for (const cancel of cancels) cancel();
      for (const { watchers, watch } of sources) {
        for (const each of watchers) each.close();
        watch?.stop();
      }
      await Promise.allSettled([reader.stop(), ...probes]);
      await Promise.allSettled([liveness.save()]);
    },
  };
}
