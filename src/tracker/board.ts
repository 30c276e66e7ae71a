import { isConversation, keepsCard } from '../state/board.ts';
import { type Session, sessionKey } from '../state/session.ts';
import { isOwn } from '../state/working-state.ts';

/** Besides those that were cut off or need the user. History has the rest. */
export const ENDED_KEPT = 200;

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

  /** Takes off the cards that ended longest ago. The store keeps them, so their addresses go on working. */
  trim(): void {
    if (this.#byCard.size <= ENDED_KEPT) return;
    const ended = this.sessions().filter((it) => !keepsCard(it));
    for (const session of ended.sort((a, b) => b.status.since - a.status.since).slice(ENDED_KEPT)) this.remove(session);
  }

  put(session: Session): void {
    if (session.cardId === null) return;
    const [former, left] = [this.#byCard.get(session.cardId), this.#byKey.get(sessionKey(session))];
    if (left?.cardId && this.#byCard.get(left.cardId) === left && left !== former) this.#byCard.delete(left.cardId);
    // A revived session may have moved to another card in the same commit.
    if (former && this.#byKey.get(sessionKey(former)) === former) this.#byKey.delete(sessionKey(former));
    this.#byCard.set(session.cardId, session);
    this.#byKey.set(sessionKey(session), session);
    if (wasPlaceholder(session)) this.remove(session);
  }
}

/** A process can go by a fresh id for a moment, before it takes up a conversation that has a card of its own. */
const wasPlaceholder = (session: Session): boolean =>
  isOwn(session) && session.end?.reason === 'replaced' && !keepsCard(session) && !isConversation(session);
