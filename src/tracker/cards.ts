import { type Session, sessionKey } from '../state/session.ts';
import { isOwn, type SessionState } from '../state/working-state.ts';
import type { SessionStore } from '../store/sessions.ts';
import type { Board } from './board.ts';

/** Gives out cards within one transaction. The board learns of it once that is committed. */
export class CardAssignment {
  readonly #sessions: SessionStore;
  readonly #board: Board;
  /** The cards that have changed hands, each with its new session's key. */
  readonly #assigned = new Map<number, string>();

  constructor(sessions: SessionStore, board: Board) {
    this.#sessions = sessions;
    this.#board = board;
  }

  /** Makes a session the newest on the card that it wants, or on a new one, whose id it gives. */
  give(session: Session, wanted: number | null): number {
    const cardId = this.#sessions.assignCard(session, wanted);
    this.#assigned.set(cardId, sessionKey(session));
    return cardId;
  }

  holds(session: Session): boolean {
    if (session.cardId === null) return false;
    const [assigned, holder] = [this.#assigned.get(session.cardId), this.#board.card(session.cardId)];
    return assigned
      ? assigned === sessionKey(session)
      : holder?.id === session.id && holder.machineId === session.machineId;
  }

  /** The newest session of each card that no relay keeps. `staged` are those that this transaction has changed. */
  ownCards(staged: Session[]): Map<number, SessionState> {
    const holders = [...this.#board.sessions(), ...staged].filter(isOwn).filter((session) => this.holds(session));
    return new Map(holders.map((session) => [session.cardId ?? 0, session]));
  }
}
