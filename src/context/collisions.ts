import { isDeepStrictEqual } from 'node:util';
import { Alarm } from '../alarm.ts';
import type { Core } from '../core.ts';
import { isLive, type Notes, type Session } from '../state/session.ts';
import type { Change } from '../tracker/report.ts';

type Collision = NonNullable<Notes['collisions']>[number];

// A burst of writes is looked at once.
const BURST_MS = 500;
const COLLISIONS_SHOWN = 20;

/** Notes on both cards that two live sessions have lately written the same file. */
export class Collisions {
  readonly #core: Core;
  readonly #alarm: Alarm;

  constructor(core: Core) {
    this.#core = core;
    this.#alarm = new Alarm(core.clock, () => this.#review());
  }

  start(): void {
    this.#review();
  }

  stop(): void {
    this.#alarm.stop();
  }

  hear({ session, previous }: Change): void {
    if (!session || session.files.length === 0) return;
    if (session.files !== previous?.files || isLive(session) !== isLive(previous))
      this.#alarm.setBy(this.#core.clock.now() + BURST_MS);
  }

  #review(): void {
    const { tracker, machines, unattended } = this.#core;
    // A relay finds its own.
    const sessions = tracker.cards().filter(({ machineId }) => machines.get(machineId)?.kind !== 'relay');
    const found = this.#find(sessions.filter(isLive));
    for (const session of sessions) {
      const collisions = found.get(session) ?? [];
      if (!isDeepStrictEqual(collisions, session.notes.collisions ?? []))
        unattended(tracker.tell(session, { kind: 'noted', notes: { collisions } }));
    }
  }

  #find(sessions: Session[]): Map<Session, Collision[]> {
    const { clock, config } = this.#core;
    const windowMs = config.context.collision_window * 1000;
    const since = clock.now() - windowMs;
    const writesByFile = new Map<string, { session: Session; path: string; at: number }[]>();
    for (const session of sessions) {
      for (const { path, at } of session.files.filter((file) => file.at > since)) {
        const file = `${session.machineId}/${path}`;
        const writes = writesByFile.get(file) ?? [];
        writes.push({ session, path, at });
        writesByFile.set(file, writes);
      }
    }
    const found = new Map<Session, Collision[]>();
    for (const writes of [...writesByFile.values()].filter(({ length }) => length > 1)) {
      for (const { session, path, at } of writes) {
        const others = writes.slice(0, COLLISIONS_SHOWN).filter((other) => other.session !== session);
        const more = others.map(({ session: { id, agentId } }) => ({ path, sessionId: id, agentId }));
        found.set(session, [...(found.get(session) ?? []), ...more].slice(0, COLLISIONS_SHOWN));
        this.#alarm.setBy(at + windowMs);
      }
    }
    return found;
  }
}
