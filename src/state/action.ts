// What the user can do to a session. It is plain data, so that a hub can pass it on to the machine that runs the session.
import type { JsonObject } from '../json.ts';
import type { Request, Session } from './session.ts';

export interface Answer {
  decision: 'allow' | 'allow_always' | 'deny';
  message?: string;
  answers?: Record<string, string | string[]>;
}

export type Action =
  | { kind: 'answer'; requestId: string; answer: Answer }
  | { kind: 'prompt'; text: string }
  | { kind: 'cancel-prompt'; promptId: string }
  | { kind: 'interrupt' | 'reload' | 'focus' | 'peek' };

/** The way by which an action came, for the log. */
export type Door = 'dashboard' | 'api' | 'websocket' | 'relay';

/** Resolves to fields for the reply; rejects with a Refusal that says why the session cannot take it now. */
export type Perform = (session: Session, action: Action, door: Door) => Promise<JsonObject>;

/** What "always allow" would grant: the rules and folders that Claude Code suggested, never a change of mode. */
export const alwaysGrants = ({ suggestions }: Request): JsonObject[] =>
  suggestions.filter(
    ({ type, behavior }) => type === 'addDirectories' || (type === 'addRules' && behavior === 'allow'),
  );
