import type { Services } from '../adapters/adapters.ts';
import { isStill, type ProcessId, processes } from '../lib/processes.ts';
import { deliveryAt, type SessionEvent } from '../state/event.ts';
import type { SessionState } from '../state/working-state.ts';

type Deps = Pick<Services, 'clock' | 'tracker'>;

/** Ends the sessions whose process has gone. */
export class Liveness {
  readonly #deps: Deps;
  readonly #catchUp: (session: SessionState) => Promise<void>;
  /** When the last probe found each session alive. */
  #aliveAt = new Map<string, number>();

  constructor(deps: Deps, catchUp: (session: SessionState) => Promise<void>) {
    this.#deps = deps;
    this.#catchUp = catchUp;
  }

  async probe(sessions: SessionState[]): Promise<void> {
    const probed = sessions.flatMap((session) =>
      session.attributes.process ? { session, process: session.attributes.process } : [],
    );
    const running = await processes.read(probed.map(({ process }) => process.pid));
    const now = this.#deps.clock.now();
    const aliveBefore = this.#aliveAt;
    this.#aliveAt = new Map();
    const reports = probed.flatMap(({ session, process }) => {
      const found = running.get(process.pid);
      if (!found || !isStill(process, found, session.lastActiveAt))
        return this.#end(session, process, aliveBefore.get(session.id) ?? 0);
      this.#aliveAt.set(session.id, now);
      // From now on its start time tells it from any later process with its pid.
      return process.start === null
        ? this.#report(session, { at: now, facts: [], attributes: { process: { ...process, start: found.start } } })
        : [];
    });
    await Promise.all(reports);
  }

  /** It ended when it was last known to run, which after a night with no server is not now. */
  async #end(session: SessionState, process: ProcessId, aliveAt: number): Promise<void> {
    await this.#catchUp(session);
    const { lastActiveAt, revivedAt } = this.#deps.tracker.state(session) ?? session;
    const at = Math.max(aliveAt, lastActiveAt, revivedAt);
    await this.#report(
      session,
      { at, facts: [{ kind: 'ended', reason: 'process_gone' }], attributes: { process } },
      aliveAt > 0,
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
