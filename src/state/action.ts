// What the user can do to a session. It is plain data, so that a hub can pass it on to the machine that runs the session.

import type { JsonObject } from '../lib/json.ts';
import { worksOnlyInBackground } from './activity.ts';
import type { Session } from './session.ts';
import type { CliTraits } from './view.ts';
import type { SessionState } from './working-state.ts';

export interface Answer {
  decision: 'allow' | 'allow_always' | 'deny';
  message?: string;
  /** The mode that follows an approved plan. */
  permission_mode?: string;
  answers?: Record<string, string | string[]>;
  /** A digest of the change to a file that the user was shown. */
  shownDiff?: string;
}

/** Something to say to a session. */
export interface Message {
  text: string;
  /** After the running turn, or before its next step. */
  when: 'next' | 'now';
  /** It is a slash command, and not words for the model. */
  isCommand: boolean;
}

export type Action =
  | { kind: 'answer'; requestId: string; answer: Answer }
  | { kind: 'prompt'; text: string; when?: Message['when'] }
  | { kind: 'command'; command: string }
  | { kind: 'cancel-prompt' | 'resend-prompt'; promptId: string }
  | { kind: 'interrupt' | 'reload' | 'focus' | 'peek' }
  | { kind: 'rename'; title: string }
  | { kind: 'dismiss' | 'unread' }
  | { kind: 'resume'; prompt?: string }
  | { kind: 'end' | 'remove-worktree' };

export type ActionOf<Kind extends Action['kind']> = Action & { kind: Kind };

export type LifecycleAction = 'resume' | 'end' | 'remove-worktree';

/** These reach a session through its mod, if it has one. The others need its terminal. */
export type SpokenAction = 'prompt' | 'command' | 'interrupt';
export type SteeringAction = SpokenAction | 'reload' | 'peek' | 'focus';

/** Why an action cannot work, for each one that cannot. */
export type Unavailable = Partial<Record<SteeringAction | 'answer' | 'resume' | 'end', string>>;

/** The way by which an action came, for the log. */
export type ActionOrigin = 'dashboard' | 'api' | 'websocket' | 'relay';

/** Resolves to fields for the reply; rejects with an HttpError that says why the session cannot take it now. */
export type Perform = (session: Session, action: Action, origin: ActionOrigin) => Promise<JsonObject>;

export const HAS_ENDED = 'This session has ended.';
export const NO_PROCESS = "This session's process is not known here. End it in its terminal.";
export const NO_PANE = 'This session is not known to run in tmux.';

export const refusingToSpeak = (why: string): Record<SpokenAction, string> => ({
  prompt: why,
  command: why,
  interrupt: why,
});

/** The same reason against every action. */
export const refusing = (why: string): Record<SteeringAction, string> => ({
  ...refusingToSpeak(why),
  reload: why,
  peek: why,
  focus: why,
});

export const hasNoTerminal = ({ attributes }: SessionState): boolean =>
  !attributes.detached && (attributes.headless === true || attributes.embedded === true);

export const hasLostFolder = ({ notes, status }: SessionState): boolean =>
  notes.folderRemovedAt !== undefined && notes.folderRemovedAt >= status.since;

/** What the session's own state rules out, wherever it runs. */
export function ruledOut(session: SessionState): Unavailable {
  const { status, attributes, notes } = session;
  if (status.state === 'ended')
    return {
      ...refusing(HAS_ENDED),
      ...(hasLostFolder(session) && { resume: 'The worktree that it ran in has been removed.' }),
      ...(attributes.contained && { resume: 'This session ran in a sandbox, which a resume would leave.' }),
    };
  const noKeys = 'This session runs under -p or the SDK, and takes no keys.';
  return {
    ...(attributes.contained && { reload: 'This session runs in a sandbox, which a reload would leave.' }),
    ...(attributes.hosted && { end: NO_PROCESS }),
    ...(status.state === 'idle' && { interrupt: 'This session is idle: there is no turn to interrupt.' }),
    ...(worksOnlyInBackground(session) && {
      interrupt: 'Only subagents are running, in the background. Ask the agent to stop them.',
    }),
    ...(hasNoTerminal(session) && { reload: noKeys, ...(!notes.hasMod && refusingToSpeak(noKeys)) }),
  };
}

/** The more lasting reason comes first: what the CLI cannot do, then the lack of a pane, then the session's state. */
export function unavailableActions(session: SessionState, traits: CliTraits): Unavailable {
  if (session.status.state === 'ended') {
    const resume =
      traits.unsupported.resume ??
      (traits.resume ? undefined : 'This session has no conversation that can be resumed.');
    return { ...ruledOut(session), ...(resume && { resume }) };
  }
  if (session.notes.start && session.notes.start.status !== 'started' && !session.attributes.process)
    return refusing('This session is still starting.');
  const { resume: _resume, ...unsupported } = traits.unsupported;
  const inPane: Unavailable = session.notes.unavailable ?? refusing(NO_PANE);
  const { prompt: noPane, command: _command, interrupt: _interrupt, ...besidesSpeaking } = inPane;
  const needsPane = traits.steersByPane && !session.notes.hasMod;
  return {
    ...ruledOut(session),
    ...besidesSpeaking,
    ...(needsPane && noPane && refusingToSpeak(noPane)),
    ...unsupported,
  };
}

export const LONGEST_TITLE = 120;

/** Of a prompt, an answer or a reason. */
export const LONGEST_TEXT = 100_000;
