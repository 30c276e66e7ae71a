import { isDeepStrictEqual } from 'node:util';
import type { Services } from '../../adapters/adapters.ts';
import { Alarm } from '../../lib/alarm.ts';
import type { Notes } from '../../state/notes.ts';
import { isLive } from '../../state/session.ts';
import type { SessionState } from '../../state/working-state.ts';
import type { OwnChange } from '../../tracker/change.ts';

type Deps = Pick<Services, 'config' | 'clock' | 'tracker' | 'runInBackground'>;

type Collision = NonNullable<Notes['collisions']>[number];

// A burst of writes is looked at once.
const BURST_MS = 500;
const COLLISIONS_SHOWN = 20;

/** Notes on both cards that two live sessions have lately written the same file. */
export class Collisions {
  readonly #deps: Deps;
  readonly #alarm: Alarm;

  constructor(deps: Deps) {
    this.#deps = deps;
    this.#alarm = new Alarm(deps.clock, () => this.#review());
  }

  start(): void {
    this.#review();
  }

  stop(): void {
    this.#alarm.stop();
  }

  onChange({ session, previous }: OwnChange): void {
    if (!session || session.files.length === 0) return;
    if (session.files !== previous?.files || isLive(session) !== isLive(previous))
      this.#alarm.setBy(this.#deps.clock.now() + BURST_MS);
  }

  #review(): void {
    const { tracker, runInBackground } = this.#deps;
    const sessions = tracker.states();
    const found = this.#find(sessions.filter(isLive));
    for (const session of sessions) {
      const collisions = found.get(session) ?? [];
      if (!isDeepStrictEqual(collisions, session.notes.collisions ?? []))
        runInBackground(tracker.applyFacts(session, { kind: 'noted', notes: { collisions } }));
    }
  }

  #find(sessions: SessionState[]): Map<SessionState, Collision[]> {
    const { clock, config } = this.#deps;
    const windowMs = config.context.collision_window * 1000;
    const since = clock.now() - windowMs;
    const writesByFile = new Map<string, { session: SessionState; path: string; at: number }[]>();
    for (const session of sessions) {
      for (const { path, at } of session.files.filter((file) => file.at > since)) {
        const file = `${session.machineId}/${path}`;
        const writes = writesByFile.get(file) ?? [];
        writes.push({ session, path, at });
        writesByFile.set(file, writes);
      }
    }
    const found = new Map<SessionState, Collision[]>();
    for (const writes of [...writesByFile.values()].filter(({ length }) => length > 1)) {
      for (const { session, path, at } of writes) {
        const others = writes.slice(0, COLLISIONS_SHOWN).filter((other) => other.session !== session);
        const more = others.map(({ session: { id, cardId } }) => ({ path, sessionId: id, cardId }));
        found.set(session, [...(found.get(session) ?? []), ...more].slice(0, COLLISIONS_SHOWN));
        this.#alarm.setBy(at + windowMs);
      }
    }
    return found;
  }
}
