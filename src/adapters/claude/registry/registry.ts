import { basename, join } from 'node:path';
import type { Cancel } from '../../../lib/clock.ts';
import { namesIn, statOf } from '../../../lib/files.ts';
import type { ProcessId } from '../../../lib/processes.ts';
import { deliveryAt } from '../../../state/event.ts';
import type { Fact } from '../../../state/facts.ts';
import { isSameProcess } from '../../../state/lifecycle.ts';
import { nextRegistryCheck } from '../../../state/registry.ts';
import { isLive } from '../../../state/session.ts';
import type { SessionState } from '../../../state/working-state.ts';
import type { Watch, WatchHost } from '../../adapter.ts';
import { CLAUDE } from '../attributes.ts';
import type { ClaudeFolders } from '../folders.ts';
import { pidOfEntry, type RegistryEntry, readRegistryEntry } from './entry.ts';
import { outranks, type Runner, runnerOf } from './runners.ts';

// A spare's first prompt can be reported before its file stops calling it one.
const SPARE_LAG_MS = 400;

/** Reports what Claude Code's registry says of each running session. */
export class Registry implements Watch {
  readonly #host: WatchHost;
  readonly #folders: ClaudeFolders;
  /** By file: what it said, whether it gives a running session's status, and its version that was last committed. */
  readonly #seen = new Map<
    string,
    { sessionId: string; pid: number; isSpare: boolean; hasStatus: boolean; version: string }
  >();
  readonly #rechecks = new Map<string, Cancel>();

  constructor(host: WatchHost, folders: ClaudeFolders) {
    this.#host = host;
    this.#folders = folders;
  }

  /** Reads the files that have changed since they were last read. */
  async scan(): Promise<void> {
    const { watchers, runInBackground } = this.#host;
    const files = this.#folders.all().flatMap(({ claude, registry }) => {
      // On a new machine the registry appears only with the first session.
      watchers.add(claude, (name) => name === 'sessions' && runInBackground(this.scan()));
      watchers.add(registry, (name) => pidOfEntry(name) && runInBackground(this.read(join(registry, name))));
      return namesIn(registry).flatMap((name) => (pidOfEntry(name) ? join(registry, name) : []));
    });
    for (const file of this.#seen.keys()) if (!files.includes(file)) this.#seen.delete(file);
    await Promise.all(
      files.filter((file) => this.#seen.get(file)?.version !== versionOf(file)).map((file) => this.read(file)),
    );
  }

  /** A watcher can drop a change, as on macOS whenever another one opens or closes. */
  async probe(live: SessionState[]): Promise<void> {
    const pids = new Set(live.map(({ attributes }) => attributes.process?.pid));
    const changed = [...this.#seen].filter(
      ([file, { pid, version }]) => pids.has(pid) && version !== '' && version !== versionOf(file),
    );
    await Promise.all(changed.map(([file]) => this.read(file)));
  }

  async read(file: string): Promise<void> {
    const version = versionOf(file);
    const entry = readRegistryEntry(file, this.#host.clock.now());
    if (!entry) return;
    const before = this.#seen.get(file);
    const isSpare = entry.noConversationReason !== undefined;
    const seen = {
      sessionId: entry.sessionId,
      pid: before?.pid ?? pidIn(file),
      isSpare,
      hasStatus: false,
      version: '',
    };
    this.#seen.set(file, seen);
    const own = await runnerOf(pidIn(file), entry);
    if (own) {
      seen.pid = own.process?.pid ?? seen.pid;
      seen.hasStatus = own.process !== undefined && entry.reading !== null && !seen.isSpare;
      const rival = await this.#rivalOf(seen.pid, entry);
      const switched = before !== undefined && before.sessionId !== entry.sessionId;
      if (!rival || switched) await this.#report(own, before?.sessionId);
      if (rival) await this.#report(rival, entry.sessionId);
    }
    seen.version = version;
  }

  /** Reads a session's file again when the reducer wants to know whether it still says the same. */
  onChange(session: SessionState): void {
    const { clock, runInBackground } = this.#host;
    if (this.#folders.learnFrom(session)) runInBackground(this.scan());
    this.#rechecks.get(session.id)?.();
    this.#rechecks.delete(session.id);
    // A second process that runs the same session takes over when the first ends, and keeps its say when a hook comes.
    if (session.status.state === 'ended' || !session.registry) {
      for (const file of this.#othersRunning(session.id, session.attributes.process?.pid))
        runInBackground(this.read(file));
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
    const file = this.#fileOf(session);
    if (file && statOf(file)) await this.read(file);
    else await this.#host.tracker.applyFacts(session, { kind: 'registry-read', reading: null });
  }

  /** A process with no conversation still fires hooks. */
  #isSpareProcess(session: SessionState): boolean {
    const seen = session.attributes.process && this.#seen.get(this.#fileOf(session) ?? '');
    return isLive(session) && seen?.sessionId === session.id && seen.isSpare;
  }

  #fileOf({ id, attributes: { process } }: SessionState): string | undefined {
    const own = [...this.#seen].filter(([, { pid, sessionId }]) => (process ? pid === process.pid : sessionId === id));
    // A file that was left in another folder can have the same pid.
    return (own.find(([, { sessionId }]) => sessionId === id) ?? own[0])?.[0];
  }

  #othersRunning(id: string, except: number | undefined): string[] {
    return [...this.#seen].flatMap(([file, { sessionId, hasStatus, pid }]) =>
      sessionId === id && hasStatus && pid !== except ? file : [],
    );
  }

  /** Of the processes that run one session, the card shows the one that needs the user most. */
  async #rivalOf(pid: number, entry: RegistryEntry): Promise<Runner | undefined> {
    const { tracker, machines, clock } = this.#host;
    for (const other of this.#othersRunning(entry.sessionId, pid)) {
      const known = tracker.state({ machineId: machines.localId, id: entry.sessionId });
      if (known?.status.state === 'ended' && known.attributes.process?.pid === this.#seen.get(other)?.pid) continue;
      const its = readRegistryEntry(other, clock.now());
      const rival = its?.sessionId === entry.sessionId && outranks(its, entry) && (await runnerOf(pidIn(other), its));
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
}

const pidIn = (file: string): number => pidOfEntry(basename(file)) ?? 0;

function versionOf(file: string): string {
  const stats = statOf(file);
  return `${stats?.mtimeMs}:${stats?.size}:${stats?.ino}`;
}
