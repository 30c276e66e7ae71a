import { HttpError } from '../../lib/errors.ts';
import { type Session, sessionKey } from '../../state/session.ts';

/** Lets one thing at a time be done in a session's pane, so that a double click or two pages cannot interleave keys. */
export class PaneLocks {
  readonly #doing = new Map<string, string>();

  isBusy(session: Session): boolean {
    return this.#doing.has(sessionKey(session));
  }

  async exclusively<Result>(session: Session, what: string, work: () => Promise<Result>): Promise<Result> {
    const key = sessionKey(session);
    const doing = this.#doing.get(key);
    if (doing) throw new HttpError(409, `Headspace is still ${doing} in this pane.`);
    this.#doing.set(key, what);
    try {
      return await work();
    } finally {
      this.#doing.delete(key);
    }
  }
}
