import type { Session } from '../../state/session.ts';

// A browser needs several milliseconds for each card that changes.
const STEPS_PER_SECOND = 12;

/**
 * Decides which version of each card to show. When agents take steps faster than a page can draw them, the cards that were
 * drawn longest ago go first and the others wait. A change of state never waits.
 */
export class Pace {
  /** Some card is not shown as it is now. */
  isBehind = false;
  /** By card, with the one that changed longest ago first. */
  readonly #shown = new Map<number | null, Session>();
  #credit = STEPS_PER_SECOND;
  #creditedAt = 0;

  /** `takesSteps` is false for a message that is in a hurry. */
  choose(sessions: Session[], takesSteps: boolean, now = performance.now()): (session: Session) => Session {
    this.#credit = Math.min(STEPS_PER_SECOND, this.#credit + ((now - this.#creditedAt) * STEPS_PER_SECOND) / 1000);
    this.#creditedAt = now;
    this.isBehind = false;
    const latest = new Map(sessions.map((session) => [session.cardId, session]));
    for (const [cardId, shown] of [...this.#shown]) {
      const session = latest.get(cardId);
      if (session === shown) continue;
      const isStep =
        session?.id === shown.id &&
        session.status.state === 'processing' &&
        session.status.since === shown.status.since &&
        shown.status.state === 'processing';
      if (isStep && (!takesSteps || this.#credit < 1)) this.isBehind = true;
      else {
        this.#credit -= Number(isStep);
        this.#shown.delete(cardId);
      }
    }
    for (const [cardId, session] of latest) if (!this.#shown.has(cardId)) this.#shown.set(cardId, session);
    return (session) => this.#shown.get(session.cardId) ?? session;
  }
}
