// Whether a session that the daemon does not tell of still runs, and in which process.

import { basename } from 'node:path';
import { holdersOf } from '../../lib/file-locks.ts';
import { namesIn, statOf } from '../../lib/files.ts';
import { processes } from '../../lib/processes.ts';
import { deliveryAt, type Translation } from '../../state/event.ts';
import type { Attributes, SessionState } from '../../state/working-state.ts';
import type { WatchHost } from '../adapter.ts';
import { terminalFrom } from '../terminal.ts';
import type { Daemon } from './daemon/daemon.ts';
import { CODEX, type CodexPaths, lockOf } from './paths.ts';
import type { Rollouts } from './transcripts/rollouts.ts';

// A lock's file is made a moment before it is taken.
const TAKE_MS = 3000;
// An end that is noticed sooner than this after the last sign of life has just happened.
const JUST_NOW_MS = 5000;

export class Locks {
  readonly #host: WatchHost;
  readonly #paths: CodexPaths;
  readonly #rollouts: Rollouts;
  readonly #daemon: Daemon;
  /** By session, who was found to hold its lock, and when it was last seen to run. */
  readonly #held = new Map<string, { pid: number; seenAt: number }>();
  /** By session, the time of a lock's file that has been looked into. */
  #known = new Map<string, number>();

  constructor(host: WatchHost, paths: CodexPaths, rollouts: Rollouts, daemon: Daemon) {
    this.#host = host;
    this.#paths = paths;
    this.#rollouts = rollouts;
    this.#daemon = daemon;
  }

  async look(live: SessionState[]): Promise<void> {
    const now = this.#host.clock.now();
    // Without the folder, this version has no locks. What has left the daemon can then only time out.
    if (!statOf(this.#paths.locks)) {
      for (const { id } of live.filter(({ id, attributes }) => attributes.hosted && !this.#daemon.has(id)))
        await this.#report(id, now, { facts: [], attributes: { hosted: false, silentApprovals: true }, passive: true });
      return;
    }
    for (const id of this.#held.keys()) if (!live.some((session) => session.id === id)) this.#held.delete(id);
    const own = live.filter(({ id, notes }) => !this.#daemon.has(id) && (this.#rollouts.has(id) || !notes.start?.task));
    const unsure = own.filter(({ id }) => !this.#isStillHeld(id, now));
    const fresh = this.#freshLocks(now).filter(([id]) => !live.some((session) => session.id === id));
    const ids = [...unsure.map(({ id }) => id), ...fresh.map(([id]) => id)];
    if (ids.length === 0) return;
    const holders = await holdersOf(ids.map((id) => lockOf(this.#paths, id)));
    const holderOf = (id: string): number | undefined => holders.get(lockOf(this.#paths, id));
    // After /new one process holds two, and the later session takes the place of the earlier.
    for (const [id, madeAt] of fresh.sort(([, a], [, b]) => a - b)) {
      const pid = holderOf(id);
      if (pid) await this.#revive(id, pid, madeAt);
    }
    for (const session of unsure.sort((a, b) => a.lastActiveAt - b.lastActiveAt)) {
      const pid = holderOf(session.id);
      if (pid) await this.#attach(session.id, pid, now, { facts: [], passive: true });
      else if (!this.#daemon.has(session.id)) await this.#end(session, now);
    }
  }

  #isStillHeld(id: string, now: number): boolean {
    const held = this.#held.get(id);
    if (!held || !statOf(lockOf(this.#paths, id)) || !processes.isRunning(held.pid)) return false;
    held.seenAt = now;
    return true;
  }

  /** Those of sessions that have a transcript and have not been looked into. A subagent has one too. */
  #freshLocks(now: number): [id: string, madeAt: number][] {
    const all = namesIn(this.#paths.locks)
      .map((name) => basename(name, '.lock'))
      .filter((id) => this.#rollouts.has(id) && !this.#daemon.has(id))
      .map((id): [string, number] => [id, statOf(lockOf(this.#paths, id))?.mtimeMs ?? 0]);
    const before = this.#known;
    this.#known = new Map(all.filter(([, madeAt]) => now - madeAt > TAKE_MS));
    return all.filter(([id, madeAt]) => before.get(id) !== madeAt);
  }

  async #revive(id: string, pid: number, madeAt: number): Promise<void> {
    const { tracker, machines, clock } = this.#host;
    const { end, attributes } = tracker.state({ machineId: machines.localId, id }) ?? {};
    const wasLeft = end && !end.presumed && !end.abrupt && (attributes?.process?.pid ?? pid) === pid && madeAt < end.at;
    if (wasLeft) return;
    const at = Math.min(clock.now(), Math.max(madeAt, (end?.at ?? 0) + 1));
    const facts: Translation['facts'] = end ? [{ kind: 'started', resumed: true }] : [];
    await this.#attach(id, pid, at, { facts, attributes: this.#rollouts.attributesOf(id) });
  }

  async #attach(id: string, pid: number, at: number, translation: Translation): Promise<void> {
    const [{ args, env }, table] = await Promise.all([processes.originOf(pid), processes.read([pid])]);
    const start = table.get(pid)?.start;
    if (!start || this.#daemon.has(id)) return;
    this.#held.set(id, { pid, seenAt: this.#host.clock.now() });
    // Such a process has other sessions too, and the terminal of whichever started it.
    const hosted = args.includes('app-server');
    const runner: Attributes = hosted
      ? { hosted }
      : { hosted, process: { pid, start }, terminal: terminalFrom(env.TMUX, env.TMUX_PANE, env.ITERM_SESSION_ID) };
    const attributes = { ...translation.attributes, ...runner };
    await this.#report(id, at, { ...translation, attributes, replacesPreviousSession: !hosted });
  }

  #end({ id, attributes, lastActiveAt, revivedAt }: SessionState, now: number): Promise<void> {
    const lastLineAt = statOf(attributes.transcriptPath ?? '')?.mtimeMs ?? 0;
    const aliveAt = Math.max(this.#held.get(id)?.seenAt ?? 0, lastActiveAt, revivedAt, Math.min(lastLineAt, now));
    // A daemon that has run since then has let it go. One that was stopped has taken its locks with it.
    const lostItsDaemon =
      attributes.hosted === true && !this.#held.has(id) && (this.#daemon.runsSince ?? Infinity) > aliveAt;
    const abrupt = lostItsDaemon || statOf(lockOf(this.#paths, id)) !== undefined;
    const facts: Translation['facts'] = [{ kind: 'ended', reason: abrupt ? 'process_gone' : 'closed', abrupt }];
    return this.#report(id, now - aliveAt < JUST_NOW_MS ? now : aliveAt, { facts, passive: true });
  }

  async #report(sessionId: string, at: number, translation: Translation): Promise<void> {
    const { tracker, machines, clock } = this.#host;
    const whose = { cli: CODEX, machineId: machines.localId, sessionId };
    const delivery = deliveryAt(at, clock.now());
    await tracker.submit({ ...translation, ...whose, at, delivery, source: 'process', trusted: true });
  }
}
