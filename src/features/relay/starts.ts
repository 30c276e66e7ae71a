import { randomUUID } from 'node:crypto';
import type { Services } from '../../adapters/adapters.ts';
import type { Cursor } from './protocol.ts';

type Deps = Pick<Services, 'store' | 'tracker' | 'runInBackground'>;

type Start = Omit<Cursor, 'offset'>;

const KEY = 'relay_starts';
const STARTS_KEPT = 100;

/** Where to go on from: a cursor, or the earliest point to which the log has gone back since its start. */
export function resumeFrom(cursor: Start, starts: Start[]): Omit<Start, 'start'> {
  const points = [cursor, ...starts.slice(starts.findIndex(({ start }) => start === cursor.start) + 1)];
  return {
    seq: Math.min(...points.map(({ seq }) => seq)),
    revision: Math.min(...points.map(({ revision }) => revision)),
  };
}

/**
 * Where the log stood at each start that the hub has not heard from yet. After a power cut or a restore from backup, the
 * log is behind the hub's cursor and gives out the same numbers again; the cursor alone would skip those events.
 */
export class Starts {
  readonly current = randomUUID();
  /** Those that were unheard when this server started, and its own. */
  readonly recent: Start[];
  readonly #deps: Deps;
  #unheard: Start[];

  /** Must run before this server logs anything. */
  constructor(deps: Deps) {
    const { meta, log, sessions } = deps.store;
    const start = { start: this.current, seq: log.lastSeq, revision: sessions.lastRevision };
    this.#deps = deps;
    this.#unheard = [...(meta.get<Start[]>(KEY) ?? []), start].slice(-STARTS_KEPT);
    this.recent = this.#unheard;
    meta.set(KEY, this.#unheard);
  }

  resume(stored: Cursor | null): Cursor {
    const cursor = stored ?? { seq: 0, revision: 0, offset: 0, start: '' };
    return { ...resumeFrom(cursor, this.#unheard), offset: cursor.offset, start: this.current };
  }

  /** The hub has committed a cursor of this start's. */
  heard(): void {
    const { tracker, store, runInBackground } = this.#deps;
    if (this.#unheard.length === 0) return;
    this.#unheard = [];
    runInBackground(tracker.commit(() => store.meta.set(KEY, [])));
  }
}
