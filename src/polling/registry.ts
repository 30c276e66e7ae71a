import { join } from 'node:path';
import type { Cancel } from '../clock.ts';
import type { Core } from '../core.ts';
import { isSameProcess } from '../state/life.ts';
import type { Fact, Observation } from '../state/observation.ts';
import { nextRegistryCheck } from '../state/registry.ts';
import type { ProcessId, Session } from '../state/session.ts';
import { deliveryAt } from '../tracker/report.ts';
import { namesIn, statOf } from './files.ts';
import { isForeign, isStill, readProcesses } from './processes.ts';
import { pidOfEntry, type RegistryEntry, readRegistryEntry } from './registry-entry.ts';

// A spare's first prompt can be reported before its file stops calling it one.
const VACANCY_LAG_MS = 400;

/** Reports what Claude Code's registry says of each running session. */
export class Registry {
  readonly #core: Core;
  /** By pid: what its file said, and the version of the file that was last committed. */
  readonly #seen = new Map<number, { sessionId: string; vacant: boolean; version: string }>();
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
    const seen = { sessionId: entry.sessionId, vacant: entry.vacancy !== undefined, version: '' };
    this.#seen.set(pid, seen);
    if (isForeign(entry.pidDomain)) {
      await this.#report(
        { ...entry, attributes: { ...entry.attributes, terminal: undefined } },
        undefined,
        before?.sessionId,
      );
    } else {
      // After kill -9 the file stays for good.
      const running = (await readProcesses([pid])).get(pid);
      const isAlive = running && isStill({ pid, start: entry.procStart }, running, entry.startedAt);
      if (isAlive) await this.#report(entry, { pid, start: running.start }, before?.sessionId);
    }
    seen.version = version;
  }

  /** Reads a session's file again when the reducer wants to know whether it still says the same. */
  follow(session: Session): void {
    const { clock, unattended } = this.#core;
    this.#rechecks.get(session.id)?.();
    this.#rechecks.delete(session.id);
    if (session.status.state === 'ended') this.#forget(session);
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

  /** A second process may run the same session. Its file is then read again at the next scan. */
  #forget({ id, attributes }: Session): void {
    for (const [pid, seen] of this.#seen)
      if (seen.sessionId === id && pid !== attributes.process?.pid) seen.version = '';
  }

  async #report(entry: RegistryEntry, process: ProcessId | undefined, namedBefore: string | undefined): Promise<void> {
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
