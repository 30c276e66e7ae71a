import { isLive, type Session, sessionKey } from '../state/session.ts';
import type { Store } from '../store/store.ts';
import type { Board } from './board.ts';
import { CardAssignment } from './cards.ts';
import { CHECKPOINT_SEQ } from './replay.ts';

interface Staged {
  session: Session;
  /** As it was before this transaction. */
  before: Session | undefined;
  mustSave: boolean;
}

/** The sessions that one transaction has changed. They reach the board only once it is committed. */
export class Staging {
  readonly cards: CardAssignment;
  readonly #store: Store;
  readonly #board: Board;
  readonly #staged = new Map<string, Staged>();
  readonly #expired: Session[] = [];
  /** Every session is to be saved, so that no event before this transaction is needed again. */
  checkpoints = false;

  constructor(store: Store, board: Board) {
    this.#store = store;
    this.#board = board;
    this.cards = new CardAssignment(store.sessions, board);
  }

  get(machineId: string, id: string): Session | undefined {
    const key = sessionKey({ machineId, id });
    return this.#staged.get(key)?.session ?? this.#board.get(key) ?? this.#store.sessions.get(machineId, id);
  }

  /** Without `mustSave` the log has the change, and the session is saved at the next checkpoint. */
  put(session: Session, previous: Session | undefined, mustSave: boolean): void {
    const key = sessionKey(session);
    const staged = this.#staged.get(key) ?? { before: previous, mustSave };
    this.#staged.set(key, { session, before: staged.before, mustSave: mustSave || staged.mustSave });
  }

  has(session: Session): boolean {
    return this.#staged.has(sessionKey(session));
  }

  changed(): Session[] {
    return [...this.#staged.values()].map(({ session }) => session);
  }

  /** The board's sessions and the changed ones, each as it is now. */
  all(): Session[] {
    return [...this.#board.sessions().filter((session) => !this.has(session)), ...this.changed()];
  }

  forget(sessions: Session[]): void {
    this.#expired.push(...sessions);
  }

  save(): void {
    const { sessions, meta, log } = this.#store;
    for (const session of this.#forgotten()) sessions.delete(session);
    for (const { session, before, mustSave } of this.#staged.values())
      if (mustSave || this.checkpoints) sessions.save(session, before);
    if (!this.checkpoints) return;
    for (const key of this.#board.unsaved) {
      const session = this.#board.get(key);
      if (session && !this.#staged.has(key)) sessions.save(session, session);
    }
    meta.set(CHECKPOINT_SEQ, log.committedSeq());
  }

  /** Puts the changes on the board. */
  show(): void {
    for (const session of this.#forgotten()) this.#board.remove(session);
    for (const [key, { session, mustSave }] of this.#staged) {
      if (this.cards.holds(session)) this.#board.put(session);
      this.#board.unsaved[mustSave ? 'delete' : 'add'](key);
    }
    if (this.checkpoints) this.#board.unsaved.clear();
    if (this.changed().some((session) => !isLive(session) && session.cardId !== null)) this.#board.trim();
  }

  /** A session that comes back in the transaction that would have deleted it is kept. */
  #forgotten(): Session[] {
    return this.#expired.filter((session) => !this.has(session));
  }
}
