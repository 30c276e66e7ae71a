import type { Services } from '../adapters/adapters.ts';
import { isStill, type ProcessId, processes } from '../lib/processes.ts';
import { deliveryAt, type SessionEvent } from '../state/event.ts';
import type { SessionState } from '../state/working-state.ts';

type Deps = Pick<Services, 'clock' | 'store' | 'tracker' | 'adapters'>;

/** The key in `meta` of a time at which every session that was live then has been seen to run. */
const PROBED_AT = 'probed_at';
const SAVE_EVERY_MS = 60_000;

/** Ends the sessions whose process has gone. */
export class Liveness {
  readonly #deps: Deps;
  readonly #catchUp: (session: SessionState) => Promise<void>;
  /** When a probe last found each session alive. */
  #aliveAt = new Map<string, number>();
  /** Until the first probe, the time of the last one by an earlier server. */
  #formerProbeAt: number;
  #savedAt = 0;

  constructor(deps: Deps, catchUp: (session: SessionState) => Promise<void>) {
    this.#deps = deps;
    this.#catchUp = catchUp;
    this.#formerProbeAt = deps.store.meta.get(PROBED_AT) ?? 0;
  }

  async probe(sessions: SessionState[]): Promise<void> {
    const probed = sessions.flatMap((session) =>
      session.attributes.process ? { session, process: session.attributes.process } : [],
    );
    const running = await processes.probe(probed.map(({ process }) => process.pid));
    const now = this.#deps.clock.now();
    const aliveBefore = this.#aliveAt;
    const formerAt = this.#formerProbeAt;
    this.#formerProbeAt = 0;
    this.#aliveAt = new Map();
    const reports = probed.flatMap(({ session, process }) => {
      const found = running.get(process.pid);
      if (!found || !isStill(process, found, session.lastActiveAt)) {
        const aliveAt = aliveBefore.get(session.id);
        // The next probe may find it gone too, and be the first to say so.
        if (aliveAt) this.#aliveAt.set(session.id, aliveAt);
        return this.#end(session, process, Math.min(aliveAt ?? formerAt, now), aliveAt !== undefined);
      }
      this.#aliveAt.set(session.id, now);
      // From now on its start time tells it from any later process with its pid.
      return process.start === null
        ? this.#report(session, { at: now, facts: [], attributes: { process: { ...process, start: found.start } } })
        : [];
    });
    await Promise.all(reports);
    if (Math.abs(now - this.#savedAt) >= SAVE_EVERY_MS) await this.save();
  }

  /** So that a session which ends while no server runs is known to have lasted until now. */
  async save(): Promise<void> {
    const { tracker, store } = this.#deps;
    const at = Math.max(0, ...this.#aliveAt.values());
    if (at === 0) return;
    this.#savedAt = at;
    await tracker.commit(() => store.meta.set(PROBED_AT, at));
  }

  /** It ended when it was last known to run, which after a night with no server is not now. */
  async #end(session: SessionState, process: ProcessId, aliveAt: number, justNow: boolean): Promise<void> {
    await this.#catchUp(session);
    const { lastActiveAt, revivedAt } = this.#deps.tracker.state(session) ?? session;
    const at = Math.max(aliveAt, lastActiveAt, revivedAt);
    const abrupt = !this.#deps.adapters.of(session).hasExitedInOrder?.(session);
    await this.#report(
      session,
      { at, facts: [{ kind: 'ended', reason: 'process_gone', abrupt }], attributes: { process } },
      justNow,
    );
  }

  async #report(
    { machineId, id, cli }: SessionState,
    seen: Pick<SessionEvent, 'at' | 'facts' | 'attributes'>,
    justNow = true,
  ): Promise<void> {
    const { tracker, clock } = this.#deps;
    const delivery = justNow ? 'live' : deliveryAt(seen.at, clock.now());
    await tracker.submit({
      cli,
      machineId,
      sessionId: id,
      delivery,
      trusted: true,
      source: 'process',
      passive: true,
      ...seen,
    });
  }
}
