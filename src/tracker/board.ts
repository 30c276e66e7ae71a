import { type Session, sessionKey } from '../state/session.ts';

/** Each card's newest session, in memory. Every live session is among them. */
export class Board {
  /** The keys of those that have changed since they were saved. */
  readonly unsaved = new Set<string>();
  readonly #byCard = new Map<number, Session>();
  readonly #byKey = new Map<string, Session>();

  get(key: string): Session | undefined {
    return this.#byKey.get(key);
  }

  card(cardId: number): Session | undefined {
    return this.#byCard.get(cardId);
  }

  sessions(): Session[] {
    return [...this.#byCard.values()];
  }

  remove(session: Session): void {
    if (this.#byKey.delete(sessionKey(session)) && session.cardId !== null) this.#byCard.delete(session.cardId);
  }

  put(session: Session): void {
    if (session.cardId === null) return;
    const former = this.#byCard.get(session.cardId);
    // A revived session may have moved to another card in the same commit.
    if (former && this.#byKey.get(sessionKey(former)) === former) this.#byKey.delete(sessionKey(former));
    this.#byCard.set(session.cardId, session);
    this.#byKey.set(sessionKey(session), session);
  }
}
