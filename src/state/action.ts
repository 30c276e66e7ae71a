// What the user can do to a session. It is plain data, so that a hub can pass it on to the machine that runs the session.
import type { JsonObject } from '../json.ts';
import type { Request, Session, SteeringAction } from './session.ts';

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

export const NO_PANE = 'This session is not known to run in tmux.';

/** The same reason against every action. */
export const refusing = (why: string): Record<SteeringAction, string> => ({
  prompt: why,
  interrupt: why,
  reload: why,
  peek: why,
  focus: why,
});

export const hasNoTerminal = ({ attributes }: Session): boolean =>
  attributes.unattended === true || attributes.entrypoint?.startsWith('sdk') === true;

/** What the session's own state rules out, wherever it runs. */
export function ruledOut(session: Session): Partial<Record<SteeringAction, string>> {
  const { status } = session;
  if (status.state === 'ended') return refusing('This session has ended.');
  if (hasNoTerminal(session)) {
    const why = 'This session runs under -p or the SDK, and takes no keys.';
    return { prompt: why, interrupt: why, reload: why };
  }
  return status.state === 'idle' ? { interrupt: 'This session is idle: there is no turn to interrupt.' } : {};
}

/** Why each action that cannot work now cannot. That there is no pane is the more lasting reason, and comes first. */
export function unavailableActions(session: Session): Partial<Record<SteeringAction, string>> {
  const inPane = session.status.state === 'ended' ? {} : (session.notes.unavailable ?? refusing(NO_PANE));
  return { ...ruledOut(session), ...inPane };
}
