import { type Session, sessionKey } from '../state/session.ts';

/** Each card's newest session, in memory. Every live session is among them. */
export class Board {
  readonly #byAgent = new Map<number, Session>();
  readonly #byKey = new Map<string, Session>();

  get(key: string): Session | undefined {
    return this.#byKey.get(key);
  }

  card(agentId: number): Session | undefined {
    return this.#byAgent.get(agentId);
  }

  entries(): Iterable<[number, Session]> {
    return this.#byAgent;
  }

  sessions(): Session[] {
    return [...this.#byAgent.values()];
  }

  remove(session: Session): void {
    const key = sessionKey(session);
    if (this.#byKey.delete(key) && session.agentId !== null) this.#byAgent.delete(session.agentId);
  }

  put(agentId: number, session: Session): void {
    const former = this.#byAgent.get(agentId);
    // A revived session may have moved to another card in the same commit.
    if (former && this.#byKey.get(sessionKey(former)) === former) this.#byKey.delete(sessionKey(former));
    this.#byAgent.set(agentId, session);
    this.#byKey.set(sessionKey(session), session);
  }
}
