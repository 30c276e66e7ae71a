import { dirname } from 'node:path';
import type { Cancel } from '../../lib/clock.ts';
import { nextRegistryCheck } from '../../state/registry.ts';
import { isLive } from '../../state/session.ts';
import type { SessionState } from '../../state/working-state.ts';
import type { Watch, WatchHost } from '../adapter.ts';
import { Daemon } from './daemon/daemon.ts';
import { Locks } from './locks.ts';
import { CODEX, type CodexPaths } from './paths.ts';
import type { Rollouts } from './transcripts/rollouts.ts';

// A daemon that hangs must not hold up our own start.
const PATIENCE_MS = 1000;

/** Follows Codex's daemon, and the locks of the sessions that it does not have. */
export class CodexWatch implements Watch {
  readonly daemon: Daemon;
  readonly #host: WatchHost;
  readonly #paths: CodexPaths;
  readonly #locks: Locks;
  readonly #rechecks = new Map<string, Cancel>();
  #looking: Promise<void> | undefined;
  #isStopped = false;

  constructor(host: WatchHost, paths: CodexPaths, rollouts: Rollouts) {
    this.#host = host;
    this.#paths = paths;
    this.daemon = new Daemon(host, paths);
    this.#locks = new Locks(host, paths, rollouts, this.daemon);
  }

  async scan(): Promise<void> {
    const { watchers, clock, runInBackground } = this.#host;
    for (const folder of [dirname(this.#paths.socket), this.#paths.locks])
      watchers.add(folder, () => runInBackground(this.probe()));
    let cancel: Cancel | undefined;
    const patience = new Promise<void>((resolve) => {
      cancel = clock.after(PATIENCE_MS, resolve);
    });
    await Promise.race([this.probe(), patience]).finally(cancel);
  }

  probe(): Promise<void> {
    this.#looking ??= this.#look().finally(() => {
      this.#looking = undefined;
    });
    return this.#looking;
  }

  onChange(session: SessionState): void {
    const { clock } = this.#host;
    this.#rechecks.get(session.id)?.();
    this.#rechecks.delete(session.id);
    const at = nextRegistryCheck(session);
    if (at !== null)
      this.#rechecks.set(
        session.id,
        clock.after(at - clock.now(), () => this.daemon.repeat(session.id)),
      );
  }

  stop(): void {
    this.#isStopped = true;
    for (const cancel of this.#rechecks.values()) cancel();
    this.daemon.stop();
  }

  async #look(): Promise<void> {
    await this.daemon.look();
    if (!this.daemon.isSettled || this.#isStopped) return;
    const { tracker, machines } = this.#host;
    // The daemon's last words may still be on their way to the board.
    if (this.daemon.runsSince) tracker.flush();
    const live = tracker.states().filter((it) => it.cli === CODEX && it.machineId === machines.localId && isLive(it));
    if (live.some(({ id, registry }) => registry && !this.daemon.has(id))) await this.daemon.forgetStatuses();
    await this.#locks.look(live);
  }
}
