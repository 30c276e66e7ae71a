import type { Core } from '../core.ts';
import type { Observation } from '../state/observation.ts';
import type { ProcessId, Session } from '../state/session.ts';
import { deliveryAt } from '../tracker/report.ts';
import { isStill, readProcesses } from './processes.ts';

/** Ends the sessions whose process has gone. */
export class Liveness {
  readonly #core: Core;
  readonly #catchUp: (session: Session) => Promise<void>;
  /** When the last probe found each session alive. */
  #aliveAt = new Map<string, number>();

  constructor(core: Core, catchUp: (session: Session) => Promise<void>) {
    this.#core = core;
    this.#catchUp = catchUp;
  }

  async probe(sessions: Session[]): Promise<void> {
    const probed = sessions.flatMap((session) =>
      session.attributes.process ? { session, process: session.attributes.process } : [],
    );
    const running = await readProcesses(probed.map(({ process }) => process.pid));
    const now = this.#core.clock.now();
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
  async #end(session: Session, process: ProcessId, aliveAt: number): Promise<void> {
    await this.#catchUp(session);
    const { lastActiveAt, revivedAt } = this.#core.tracker.session(session.machineId, session.id) ?? session;
    const at = Math.max(aliveAt, lastActiveAt, revivedAt);
    await this.#report(
      session,
      { at, facts: [{ kind: 'ended', reason: 'process_gone' }], attributes: { process } },
      aliveAt > 0,
    );
  }

  async #report(
    { machineId, id }: Session,
    seen: Pick<Observation, 'at' | 'facts' | 'attributes'>,
    justNow = true,
  ): Promise<void> {
    const { tracker, clock } = this.#core;
    const delivery = justNow ? 'live' : deliveryAt(seen.at, clock.now());
    await tracker.submit({
      machineId,
      sessionId: id,
      delivery,
      trusted: true,
      observation: { ...seen, source: 'process', passive: true },
    });
  }
}
