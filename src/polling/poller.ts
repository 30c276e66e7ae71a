import { type Cancel, every } from '../clock.ts';
import type { Core, Service } from '../core.ts';
import { Signal } from '../signal.ts';
import { isLive, type Session } from '../state/session.ts';
import type { Change } from '../tracker/report.ts';
import { Liveness } from './liveness.ts';
import { Registry } from './registry.ts';
import { pidOfEntry } from './registry-entry.ts';
import { type ModeSource, runByMode } from './schedule.ts';
import { Tailer } from './tailer.ts';
import { TranscriptReader } from './transcript-reader.ts';
import { Watchers } from './watchers.ts';

export interface Poller extends Service {
  /** Reads a session's transcript to its end, unless that takes longer than a hook can wait. */
  catchUp(session: Session): Promise<void>;
  /** Looks at everything again, for what the watchers have missed. */
  reconcile(): Promise<void>;
  /** Fires as each reconciliation begins. */
  reconciling: Signal;
  reader: TranscriptReader;
}

const PROBE_EVERY_MS = 1000;
// A long transcript is read on in the background, and holds up neither the start nor the end of a session.
const PATIENCE_MS = 500;

/** Keeps this machine's sessions true to the registry, their transcripts and their processes. */
export function createPoller(core: Core, modeSource: ModeSource): Poller {
  const { tracker, machines, clock, paths, problems, unattended } = core;
  const watchers = new Watchers(problems);
  const reader = new TranscriptReader(core);
  const tailer = new Tailer(core, reader, watchers);
  const registry = new Registry(core);
  const liveness = new Liveness(core, catchUp);
  const reconciling = new Signal();
  const cancels: Cancel[] = [];

  const liveSessions = (): Session[] =>
    tracker.cards().filter((session) => session.machineId === machines.localId && isLive(session));

  async function catchUp(session: Session): Promise<void> {
    if (session.machineId !== machines.localId) return;
    const reading = tailer.catchUp(session);
    unattended(reading);
    await new Promise<void>((resolve) => {
      const cancel = clock.after(PATIENCE_MS, resolve);
      Promise.allSettled([reading]).then(() => resolve(cancel()));
    });
  }

  function watchRegistry(): void {
    watchers.add(paths.registry, (name) => {
      const pid = pidOfEntry(name);
      if (pid) unattended(registry.read(pid));
    });
  }

  function watchFolders(): void {
    // On a new machine the folders appear only with the first session.
    watchers.add(paths.claude, (name) => {
      if (name === 'projects') tailer.discover();
      if (name !== 'sessions') return;
      watchRegistry();
      unattended(registry.scan());
    });
    watchRegistry();
  }

  async function reconcile(): Promise<void> {
    reconciling.emit();
    watchFolders();
    await Promise.all([registry.scan(), tailer.reconcile(liveSessions())]);
  }

  function onChange({ session, previous }: Change): void {
    if (session?.machineId !== machines.localId || session === previous) return;
    registry.follow(session);
    if (isLive(session) && !isLive(previous)) {
      // Claude Code's whole folder may be newer than this server.
      if (!watchers.has(paths.claude)) unattended(reconcile());
      unattended(tailer.catchUp(session));
    }
    if (!isLive(session) && isLive(previous)) tailer.release(session);
  }

  return {
    catchUp,
    reconcile,
    reconciling,
    reader,
    async start() {
      reconciling.emit();
      watchFolders();
      cancels.push(tracker.subscribe(onChange));
      tailer.discover();
      // Sessions that died while we were away give up their cards before running ones ask for theirs.
      await liveness.probe(liveSessions());
      await registry.scan();
      await Promise.all(liveSessions().map(catchUp));
      cancels.push(
        runByMode(clock, modeSource, () => unattended(reconcile())),
        every(clock, PROBE_EVERY_MS, () => unattended(liveness.probe(liveSessions()))),
      );
    },
    async stop() {
      for (const cancel of cancels) cancel();
      watchers.close();
      registry.stop();
      await reader.stop();
    },
  };
}
