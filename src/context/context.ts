import type { Core, Service } from '../core.ts';
import type { JsonObject } from '../json.ts';
import type { ReceivedHook } from '../tracker/received-hook.ts';

export interface Context extends Service {
  /** What the waiting hook script is to print, if anything. `catchUp` reads the session's transcript to its end. */
  answer(hook: ReceivedHook): Promise<JsonObject | undefined>;
}

export const createContext = (
  _core: Core,
  _catchUp: (session: import('../state/session.ts').Session) => Promise<void>,
): Context => ({ start() {}, stop() {}, answer: async () => undefined });
