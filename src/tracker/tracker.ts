import type { Logger } from 'pino';
import type { Cancel, Clock } from '../clock.ts';
import { Refusal } from '../errors.ts';
import type { Draft, Entry } from '../events/entry.ts';
import type { Problems } from '../problems.ts';
import { Signal } from '../signal.ts';
import { projectOf } from '../state/board.ts';
import type { Fact } from '../state/observation.ts';
import type { Rules } from '../state/reducer.ts';
import { type Session, sessionKey } from '../state/session.ts';
import { storageFailure } from '../store/failure.ts';
import type { Store } from '../store/store.ts';
import { Batch } from './batch.ts';
import { Board } from './board.ts';
import type { Accepted, Change, Report } from './report.ts';

interface Dependencies {
  store: Store;
  clock: Clock;
  log: Logger;
  problems: Problems;
  rules: Rules;
  localMachineId: string;
}

/** Does its work in a batch, and gives what to do once that is committed. */
interface Job {
  run(batch: Batch): () => void;
  reject(error: unknown): void;
}

const GATHER_TURNS = 8;

/** The one path from an observation to a published change, and the only writer of state. */
export class Tracker {
  /** Fires for each session that pruning has deleted. */
  readonly forgotten = new Signal<Session>();
  readonly #dependencies: Dependencies;
  readonly #board = new Board();
  readonly #published = new Signal<Change>();
  readonly #effects = new Signal<Change[]>();
  #queue: Job[] = [];

  constructor(dependencies: Dependencies) {
    this.#dependencies = dependencies;
    for (const session of dependencies.store.sessions.onCards()) {
      if (session.agentId !== null) this.#board.put(session.agentId, session);
    }
  }

  /** Each card's newest session, in no particular order. */
  cards(): Session[] {
    return this.#board.sessions();
  }

  card(agentId: number): Session | undefined {
    return this.#board.card(agentId);
  }

  session(machineId: string, id: string): Session | undefined {
    return this.#board.get(sessionKey({ machineId, id })) ?? this.#dependencies.store.sessions.get(machineId, id);
  }

  /** Hears each change after its commit. A listener runs before the hook's reply, so it must be quick. */
  subscribe(listener: (change: Change) => void): Cancel {
    return this.#published.subscribe(listener);
  }

  /** Runs inside each transaction, to write what must be committed with its changes or not at all. */
  addEffect(effect: (changes: Change[]) => void): Cancel {
    return this.#effects.subscribe(effect);
  }

  submit(report: Report): Promise<Accepted> {
    return this.commit((batch) => batch.apply(report));
  }

  /** Tells the reducer of something that Headspace itself did or found. */
  tell({ machineId, id, status }: Session, ...facts: Fact[]): Promise<Accepted> {
    const observation = { at: this.#dependencies.clock.now(), source: status.source, passive: true, facts };
    return this.submit({ machineId, sessionId: id, delivery: 'live', trusted: true, observation });
  }

  /** Logs something that Headspace itself did or found. */
  record(draft: Draft, session?: Session): Promise<Entry> {
    const { clock, localMachineId } = this.#dependencies;
    const about = session
      ? { machineId: session.machineId, sessionId: session.id, project: projectOf(session) }
      : { machineId: localMachineId, sessionId: null, project: null };
    return this.commit((batch) =>
      batch.log({ ...draft, ...about, at: clock.now(), source: 'headspace', trusted: true }),
    );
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
    const { store, rules, problems, log } = this.#dependencies;
    const batch = new Batch(store, this.#board, rules);
    let settlers: (() => void)[];
    try {
      settlers = store.sql.transaction(() => {
        const done = jobs.map((job) => job.run(batch));
        batch.save();
        this.#effects.emit(batch.changes);
        return done;
      });
    } catch (error) {
      this.#fail(jobs, error);
      return;
    }
    problems.clear('database');
    batch.show();
    for (const settle of settlers) settle();
    const onError = (err: unknown): void => log.error({ err }, 'A subscriber failed');
    for (const session of batch.forgotten) this.forgotten.emit(session, onError);
    for (const change of batch.changes) this.#published.emit(change, onError);
  }

  #fail(jobs: Job[], error: unknown): void {
    const cause = storageFailure(error);
    if (cause) {
      const message = `Cannot write to the database: ${cause}. Hook events wait in the outbox.`;
      this.#dependencies.problems.report('database', message);
      for (const job of jobs) job.reject(new Refusal(503, message));
    } else if (jobs.length > 1) {
      // One bad job must not take the others with it.
      for (const job of jobs) this.#commitAll([job]);
    } else {
      jobs[0]?.reject(error);
    }
  }
}
