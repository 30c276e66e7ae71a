import { join } from 'node:path';
import type { Cancel } from '../../../lib/clock.ts';
import { namesIn, statOf } from '../../../lib/files.ts';
import type { ProcessId } from '../../../lib/processes.ts';
import { deliveryAt } from '../../../state/event.ts';
import type { Fact } from '../../../state/facts.ts';
import { isSameProcess } from '../../../state/lifecycle.ts';
import { nextRegistryCheck } from '../../../state/registry.ts';
import type { SessionState } from '../../../state/working-state.ts';
import type { Watch, WatchHost } from '../../adapter.ts';
import { CLAUDE } from '../attributes.ts';
import type { ClaudePaths } from '../paths.ts';
import { pidOfEntry, type RegistryEntry, readRegistryEntry } from './entry.ts';
import { outranks, type Runner, runnerOf } from './runners.ts';

// A spare's first prompt can be reported before its file stops calling it one.
const SPARE_LAG_MS = 400;

/** Reports what Claude Code's registry says of each running session. */
export class Registry implements Watch {
  readonly #host: WatchHost;
  readonly #paths: ClaudePaths;
  /** By pid: what its file said, whether it gives a running session's status, and the version of the file that was last committed. */
  readonly #seen = new Map<number, { sessionId: string; isSpare: boolean; hasStatus: boolean; version: string }>();
  readonly #rechecks = new Map<string, Cancel>();

  constructor(host: WatchHost, paths: ClaudePaths) {
    this.#host = host;
    this.#paths = paths;
  }

  /** Reads the files that have changed since they were last read. */
  async scan(): Promise<void> {
    const { watchers, runInBackground } = this.#host;
    // On a new machine the registry appears only with the first session.
    watchers.add(this.#paths.claude, (name) => name === 'sessions' && runInBackground(this.scan()));
    watchers.add(this.#paths.registry, (name) => {
      const pid = pidOfEntry(name);
      if (pid) runInBackground(this.read(pid));
    });
    const pids = namesIn(this.#paths.registry).flatMap((name) => pidOfEntry(name) ?? []);
    for (const pid of this.#seen.keys()) if (!pids.includes(pid)) this.#seen.delete(pid);
    await Promise.all(
      pids.filter((pid) => this.#seen.get(pid)?.version !== this.#versionOf(pid)).map((pid) => this.read(pid)),
    );
  }

  async read(pid: number): Promise<void> {
    const version = this.#versionOf(pid);
    const entry = readRegistryEntry(this.#fileOf(pid), this.#host.clock.now());
    if (!entry) return;
    const before = this.#seen.get(pid);
    const seen = {
      sessionId: entry.sessionId,
      isSpare: entry.noConversationReason !== undefined,
      hasStatus: false,
      version: '',
    };
    this.#seen.set(pid, seen);
    const own = await runnerOf(pid, entry);
    if (own) {
      seen.hasStatus = own.process !== undefined && entry.reading !== null && !seen.isSpare;
      const rival = await this.#rivalOf(pid, entry);
      const switched = before !== undefined && before.sessionId !== entry.sessionId;
      if (!rival || switched) await this.#report(own, before?.sessionId);
      if (rival) await this.#report(rival, entry.sessionId);
    }
    seen.version = version;
  }

  /** Reads a session's file again when the reducer wants to know whether it still says the same. */
  onChange(session: SessionState): void {
    const { clock, runInBackground } = this.#host;
    this.#rechecks.get(session.id)?.();
    this.#rechecks.delete(session.id);
    // A second process that runs the same session takes over when the first ends, and keeps its say when a hook comes.
    if (session.status.state === 'ended' || !session.registry) {
      for (const pid of this.#othersRunning(session.id, session.attributes.process?.pid))
        runInBackground(this.read(pid));
    }
    const at = this.#isSpareProcess(session) ? clock.now() + SPARE_LAG_MS : nextRegistryCheck(session);
    if (at !== null)
      this.#rechecks.set(
        session.id,
        clock.after(at - clock.now(), () => runInBackground(this.#recheck(session))),
      );
  }

  stop(): void {
    for (const cancel of this.#rechecks.values()) cancel();
  }

  async #recheck(session: SessionState): Promise<void> {
    const pid =
      session.attributes.process?.pid ?? [...this.#seen].find(([, { sessionId }]) => sessionId === session.id)?.[0];
    if (pid === undefined || !statOf(this.#fileOf(pid)))
      await this.#host.tracker.applyFacts(session, { kind: 'registry-read', reading: null });
    else await this.read(pid);
  }

  /** A process with no conversation still fires hooks. */
  #isSpareProcess({ id, status, attributes }: SessionState): boolean {
    const seen = attributes.process && this.#seen.get(attributes.process.pid);
    return status.state !== 'ended' && seen?.sessionId === id && seen.isSpare;
  }

  #othersRunning(sessionId: string, except: number | undefined): number[] {
    const others = [];
    for (const [pid, seen] of this.#seen)
      if (seen.sessionId === sessionId && seen.hasStatus && pid !== except) others.push(pid);
    return others;
  }

  /** Of the processes that run one session, the card shows the one that needs the user most. */
  async #rivalOf(pid: number, entry: RegistryEntry): Promise<Runner | undefined> {
    const { tracker, machines, clock } = this.#host;
    for (const other of this.#othersRunning(entry.sessionId, pid)) {
      const known = tracker.state({ machineId: machines.localId, id: entry.sessionId });
      if (known?.status.state === 'ended' && known.attributes.process?.pid === other) continue;
      const its = readRegistryEntry(this.#fileOf(other), clock.now());
      const rival = its?.sessionId === entry.sessionId && outranks(its, entry) && (await runnerOf(other, its));
      if (rival) return rival;
    }
    return undefined;
  }

  async #report({ entry, process }: Runner, namedBefore: string | undefined): Promise<void> {
    const { tracker, machines, clock } = this.#host;
    const { sessionId, reading, startedAt } = entry;
    const known = tracker.state({ machineId: machines.localId, id: sessionId });
    if (entry.noConversationReason) {
      if (known && known.status.state !== 'ended') await this.#endAsSpare(known, entry.noConversationReason, process);
      return;
    }
    // Versions that write no status also keep naming the old session after /clear.
    const runsAnother = (card: SessionState): boolean =>
      card.machineId === machines.localId &&
      card.status.state !== 'ended' &&
      isSameProcess(card.attributes.process, process);
    if (!reading && !known && namedBefore === undefined && tracker.states().some(runsAnother)) return;

    const switched = namedBefore !== undefined && namedBefore !== sessionId;
    const at = switched ? clock.now() : (reading?.at ?? startedAt);
    await tracker.submit({
      cli: CLAUDE,
      machineId: machines.localId,
      sessionId,
      delivery: deliveryAt(at, clock.now()),
      trusted: true,
      at,
      source: 'registry',
      began: known || switched ? undefined : startedAt,
      attributes: { ...entry.attributes, process },
      facts: reading ? [{ kind: 'registry-read', reading }] : [],
      replacesPreviousSession:
        switched || (namedBefore === undefined && reading !== null && known?.status.state !== 'ended'),
    });
  }

  #endAsSpare({ machineId, id, cli }: SessionState, reason: string, process: ProcessId | undefined): Promise<unknown> {
    const { tracker, clock } = this.#host;
    const facts: Fact[] = [{ kind: 'ended', reason, presumed: true }];
    const seen = { at: clock.now(), source: 'registry', passive: true, attributes: { process }, facts } as const;
    return tracker.submit({ cli, machineId, sessionId: id, delivery: 'live', trusted: true, ...seen });
  }

  #fileOf(pid: number): string {
    return join(this.#paths.registry, `${pid}.json`);
  }

  #versionOf(pid: number): string {
    const stats = statOf(this.#fileOf(pid));
    return `${stats?.mtimeMs}:${stats?.size}:${stats?.ino}`;
  }
}
