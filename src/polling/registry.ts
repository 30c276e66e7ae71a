import { join } from 'node:path';
import type { Cancel } from '../clock.ts';
import type { Core } from '../core.ts';
import { isSameProcess } from '../state/life.ts';
import type { Fact, Observation } from '../state/observation.ts';
import { nextRegistryCheck } from '../state/registry.ts';
import type { ProcessId, Session } from '../state/session.ts';
import { deliveryAt } from '../tracker/report.ts';
import { namesIn, statOf } from './files.ts';
import { pidOfEntry, type RegistryEntry, readRegistryEntry } from './registry-entry.ts';
import { outranks, type Runner, runnerOf } from './runners.ts';

// A spare's first prompt can be reported before its file stops calling it one.
const VACANCY_LAG_MS = 400;

/** Reports what Claude Code's registry says of each running session. */
export class Registry {
  readonly #core: Core;
  /** By pid: what its file said, whether it gives a running session's status, and the version of the file that was last committed. */
  readonly #seen = new Map<number, { sessionId: string; vacant: boolean; speaks: boolean; version: string }>();
  readonly #rechecks = new Map<string, Cancel>();

  constructor(core: Core) {
    this.#core = core;
  }

  /** Reads the files that have changed since they were last read. */
  async scan(): Promise<void> {
    const pids = namesIn(this.#core.paths.registry).flatMap((name) => pidOfEntry(name) ?? []);
    for (const pid of this.#seen.keys()) if (!pids.includes(pid)) this.#seen.delete(pid);
    await Promise.all(
      pids.filter((pid) => this.#seen.get(pid)?.version !== this.#versionOf(pid)).map((pid) => this.read(pid)),
    );
  }

  async read(pid: number): Promise<void> {
    const version = this.#versionOf(pid);
    const entry = readRegistryEntry(this.#fileOf(pid), this.#core.clock.now());
    if (!entry) return;
    const before = this.#seen.get(pid);
    const seen = { sessionId: entry.sessionId, vacant: entry.vacancy !== undefined, speaks: false, version: '' };
    this.#seen.set(pid, seen);
    const own = await runnerOf(pid, entry);
    if (own) {
      seen.speaks = own.process !== undefined && entry.reading !== null && !seen.vacant;
      const rival = await this.#rivalOf(pid, entry);
      const switched = before !== undefined && before.sessionId !== entry.sessionId;
      if (!rival || switched) await this.#report(own, before?.sessionId);
      if (rival) await this.#report(rival, entry.sessionId);
    }
    seen.version = version;
  }

  /** Reads a session's file again when the reducer wants to know whether it still says the same. */
  follow(session: Session): void {
    const { clock, unattended } = this.#core;
    this.#rechecks.get(session.id)?.();
    this.#rechecks.delete(session.id);
    // A second process that runs the same session takes over when the first ends, and keeps its say when a hook comes.
    if (session.status.state === 'ended' || !session.registry) {
      for (const pid of this.#othersRunning(session.id, session.attributes.process?.pid)) unattended(this.read(pid));
    }
    const at = this.#isRevivedInVain(session) ? clock.now() + VACANCY_LAG_MS : nextRegistryCheck(session);
    if (at !== null)
      this.#rechecks.set(
        session.id,
        clock.after(at - clock.now(), () => unattended(this.#recheck(session))),
      );
  }

  stop(): void {
    for (const cancel of this.#rechecks.values()) cancel();
  }

  async #recheck(session: Session): Promise<void> {
    const pid =
      session.attributes.process?.pid ?? [...this.#seen].find(([, { sessionId }]) => sessionId === session.id)?.[0];
    if (pid === undefined || !statOf(this.#fileOf(pid)))
      await this.#core.tracker.tell(session, { kind: 'registry-read', reading: null });
    else await this.read(pid);
  }

  /** A process with no conversation still fires hooks. */
  #isRevivedInVain({ id, status, attributes }: Session): boolean {
    const seen = attributes.process && this.#seen.get(attributes.process.pid);
    return status.state !== 'ended' && seen?.sessionId === id && seen.vacant;
  }

  #othersRunning(sessionId: string, except: number | undefined): number[] {
    const others = [];
    for (const [pid, seen] of this.#seen)
      if (seen.sessionId === sessionId && seen.speaks && pid !== except) others.push(pid);
    return others;
  }

  /** Of the processes that run one session, the card shows the one that needs the user most. */
  async #rivalOf(pid: number, entry: RegistryEntry): Promise<Runner | undefined> {
    const { tracker, machines, clock } = this.#core;
    for (const other of this.#othersRunning(entry.sessionId, pid)) {
      const known = tracker.session(machines.localId, entry.sessionId);
      if (known?.status.state === 'ended' && known.attributes.process?.pid === other) continue;
      const its = readRegistryEntry(this.#fileOf(other), clock.now());
      const rival = its?.sessionId === entry.sessionId && outranks(its, entry) && (await runnerOf(other, its));
      if (rival) return rival;
    }
    return undefined;
  }

  async #report({ entry, process }: Runner, namedBefore: string | undefined): Promise<void> {
    const { tracker, machines, clock } = this.#core;
    const { sessionId, reading, startedAt } = entry;
    const known = tracker.session(machines.localId, sessionId);
    if (entry.vacancy) {
      if (known && known.status.state !== 'ended') await this.#vacate(known, entry.vacancy, process);
      return;
    }
    // Versions that write no status also keep naming the old session after /clear.
    const runsAnother = (card: Session): boolean =>
      card.machineId === machines.localId &&
      card.status.state !== 'ended' &&
      isSameProcess(card.attributes.process, process);
    if (!reading && !known && namedBefore === undefined && tracker.cards().some(runsAnother)) return;

    const switched = namedBefore !== undefined && namedBefore !== sessionId;
    const at = switched ? clock.now() : (reading?.at ?? startedAt);
    const observation: Observation = {
      at,
      source: 'registry',
      began: known || switched ? undefined : startedAt,
      attributes: { ...entry.attributes, process },
      facts: reading ? [{ kind: 'registry-read', reading }] : [],
    };
    const succeeds = switched || (namedBefore === undefined && reading !== null && known?.status.state !== 'ended');
    await tracker.submit({
      machineId: machines.localId,
      sessionId,
      delivery: deliveryAt(at, clock.now()),
      trusted: true,
      observation,
      succeeds,
    });
  }

  #vacate({ machineId, id }: Session, reason: string, process: ProcessId | undefined): Promise<unknown> {
    const { tracker, clock } = this.#core;
    const facts: Fact[] = [{ kind: 'ended', reason, presumed: true }];
    const observation: Observation = {
      at: clock.now(),
      source: 'registry',
      passive: true,
      attributes: { process },
      facts,
    };
    return tracker.submit({ machineId, sessionId: id, delivery: 'live', trusted: true, observation });
  }

  #fileOf(pid: number): string {
    return join(this.#core.paths.registry, `${pid}.json`);
  }

  #versionOf(pid: number): string {
    const stats = statOf(this.#fileOf(pid));
    return `${stats?.mtimeMs}:${stats?.size}:${stats?.ino}`;
  }
}
