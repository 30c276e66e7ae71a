import type { Cancel } from '../lib/clock.ts';
import { HttpError } from '../lib/errors.ts';
import { Signal } from '../lib/signal.ts';
import { marksOf } from '../state/board.ts';
import type { LoggedEvent, OwnLine, SessionEvent } from '../state/event.ts';
import type { Fact } from '../state/facts.ts';
import { isRelayed, type Session, type SessionName, sessionKey } from '../state/session.ts';
import { isOwn, type SessionState } from '../state/working-state.ts';
import { storageFailure } from '../store/failure.ts';
import { Batch, type BatchOptions } from './batch.ts';
import { Board, ENDED_KEPT } from './board.ts';
import type { Change, OwnChange } from './change.ts';
import type { Core } from './core.ts';
import { ownEvent } from './own-events.ts';
import { CHECKPOINT_SEQ, EVENTS_PER_CHECKPOINT, replayUnsaved } from './replay.ts';

type Deps = Pick<Core, 'store' | 'clock' | 'log' | 'problems' | 'machines'> & { options: BatchOptions };

/** Does its work in a batch, and gives what to do once that is committed. */
interface Job {
  run(batch: Batch): () => void;
  reject(error: unknown): void;
}

const GATHER_TURNS = 8;

/** The one path from an event to a published change, and the only writer of state. */
export class Tracker {
  readonly #deps: Deps;
  readonly #board = new Board();
  readonly #published = new Signal<Change>();
  readonly #effects = new Signal<Change[]>();
  #queue: Job[] = [];

  #checkpointSeq: number;

  constructor(deps: Deps) {
    this.#deps = deps;
    this.#checkpointSeq = deps.store.meta.get(CHECKPOINT_SEQ) ?? -Infinity;
    for (const session of deps.store.sessions.onCards(ENDED_KEPT)) this.#board.put(session);
    replayUnsaved(deps.store, this.#board, deps.options);
  }

  /** The newest session of each card on the board, in no particular order. */
  cards(): Session[] {
    return this.#board.sessions();
  }

  card(cardId: number): Session | undefined {
    return this.#board.card(cardId) ?? this.#deps.store.sessions.onCard(cardId);
  }

  session(machineId: string, id: string): Session | undefined {
    return this.#board.get(sessionKey({ machineId, id })) ?? this.#deps.store.sessions.get(machineId, id);
  }

  /** The working states of the cards that no relay keeps. */
  states(): SessionState[] {
    return this.cards().filter(isOwn);
  }

  /** A session's working state as it is now. */
  state({ machineId, id }: SessionName): SessionState | undefined {
    const session = this.session(machineId, id);
    return session && isOwn(session) ? session : undefined;
  }

  /** Called at each change after its commit. A listener runs before the hook's reply, so it must be quick. */
  subscribe(listener: (change: Change) => void): Cancel {
    return this.#published.subscribe(listener);
  }

  /** The same for the changes that events make to working states. */
  subscribeToStates(listener: (change: OwnChange & { session: SessionState }) => void): Cancel {
    return this.subscribe(
      (change) => change.event && change.session && listener(change as Parameters<typeof listener>[0]),
    );
  }

  /** Runs inside each transaction, to write what must be committed with its changes or not at all. */
  addEffect(effect: (changes: Change[]) => void): Cancel {
    return this.#effects.subscribe(effect);
  }

  submit(event: SessionEvent): Promise<OwnChange> {
    return this.commit((batch) => batch.apply(event));
  }

  /** Tells the reducer of something that Headspace itself did or found. */
  applyFacts({ machineId, id: sessionId, cli, status }: SessionState, ...facts: Fact[]): Promise<OwnChange> {
    const [at, source] = [this.#deps.clock.now(), status.source];
    return this.submit({
      cli,
      machineId,
      sessionId,
      delivery: 'live',
      trusted: true,
      passive: true,
      at,
      source,
      facts,
    });
  }

  /** Notes that the user has seen a session in its present state. */
  markSeen(session: Session): Promise<unknown> {
    const seenAt = Math.max(session.status.since, marksOf(session).unread_at);
    if (isOwn(session)) return this.applyFacts(session, { kind: 'noted', notes: { seenAt } });
    return this.commit((batch) => {
      const now = batch.session(session.machineId, session.id);
      if (!now || !isRelayed(now)) return;
      const view = { ...now.view, display: { ...now.view.display, seen_at: seenAt } };
      batch.mirror(view, false, { delivery: 'live', trusted: true });
    });
  }

  /** Logs something that Headspace itself did or found. */
  record(line: OwnLine, session?: Session): Promise<LoggedEvent> {
    const { clock, machines } = this.#deps;
    return this.commit((batch) => batch.log(ownEvent(line, session ?? machines.localId, clock.now())));
  }

  /** Saves the sessions that only the log has the latest of. */
  async checkpoint(): Promise<void> {
    if (this.#deps.store.log.lastSeq === this.#checkpointSeq && this.#queue.length === 0) return;
    await this.commit((batch) => {
      batch.staging.checkpoints = true;
    });
  }

  /**
   * Runs `work` in the next transaction, which all the work of this turn of the event loop shares.
   * It may run twice, if other work in that transaction fails, so it must change nothing but the store.
   */
  commit<Result>(work: (batch: Batch) => Result): Promise<Result> {
    return new Promise((resolve, reject) => {
      const run = (batch: Batch): (() => void) => {
        const result = work(batch);
        return () => resolve(result);
      };
      if (this.#queue.push({ run, reject }) === 1) this.#gather(1, GATHER_TURNS);
    });
  }

  /** Commits what is queued now. */
  flush(): void {
    const jobs = this.#queue;
    this.#queue = [];
    if (jobs.length > 0) this.#commitAll(jobs);
  }

  /** Under load, more work arrives with each turn of the event loop, and a commit costs less the more it holds. */
  #gather(queued: number, turns: number): void {
    setImmediate(() => {
      if (this.#queue.length > queued && turns > 0) this.#gather(this.#queue.length, turns - 1);
      else this.flush();
    });
  }

  #commitAll(jobs: Job[]): void {
    const { store, options, problems, log } = this.#deps;
    const batch = new Batch(store, this.#board, options);
    let settlers: (() => void)[];
    try {
      settlers = store.sql.transaction(() => {
        const done = jobs.map((job) => job.run(batch));
        batch.staging.checkpoints ||= store.log.lastSeq - this.#checkpointSeq > EVENTS_PER_CHECKPOINT;
        batch.staging.save();
        this.#effects.emit(batch.changes);
        return done;
      });
    } catch (error) {
      this.#fail(jobs, error);
      return;
    }
    problems.clear('database');
    if (batch.staging.checkpoints) this.#checkpointSeq = store.log.lastSeq;
    batch.staging.show();
    for (const settle of settlers) settle();
    const onError = (err: unknown): void => log.error({ err }, 'A subscriber failed');

    for (const change of batch.changes) this.#published.emit(change, onError);
  }

  #fail(jobs: Job[], error: unknown): void {
    const cause = storageFailure(error);
    if (cause) {
      const message = `Cannot write to the database: ${cause}. Hook events wait in the outbox.`;
      this.#deps.problems.report('database', message);
      for (const job of jobs) job.reject(new HttpError(503, message));
    } else if (jobs.length > 1) {
      // One bad job must not take the others with it.
      for (const job of jobs) this.#commitAll([job]);
    } else {
      jobs[0]?.reject(error);
    }
  }
}
