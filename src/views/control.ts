import type { SteeringAction } from '../state/action.ts';
import type { Group } from '../state/board.ts';
import type { SessionView } from '../state/view-schema.ts';

interface SessionAction {
  kind: SteeringAction;
  label: string;
  icon: string;
  why: string | undefined;
}

const ACTIONS: Omit<SessionAction, 'why'>[] = [
  { kind: 'prompt', label: 'Send a prompt', icon: 'message-square' },
  { kind: 'interrupt', label: 'Interrupt', icon: 'circle-stop' },
  { kind: 'peek', label: 'Peek at the pane', icon: 'eye' },
  { kind: 'focus', label: 'Jump to the terminal', icon: 'square-terminal' },
  { kind: 'reload', label: 'Reload', icon: 'rotate-cw' },
];

export const actionPath = ({ session_id, machine_id }: SessionView, ...action: string[]): string =>
  `/sessions/${[session_id, ...action].map(encodeURIComponent).join('/')}?machine=${encodeURIComponent(machine_id)}`;

export const whereToAnswer = (session: SessionView): string =>
  offline(session) ?? session.unavailable.answer ?? 'Answer in the terminal';

export const actionsOf = (session: SessionView): SessionAction[] =>
  ACTIONS.map((action) => ({ ...action, why: offline(session) ?? session.unavailable[action.kind] }));

/** The one way in which a card can be sorted by hand now, if there is one. */
export function markFor(session: SessionView, group: Group): { kind: 'dismiss' | 'unread'; label: string } | undefined {
  const { needs_you, stale, display } = session;
  const dismiss = { kind: 'dismiss', label: 'Dismiss' } as const;
  if (group === 'ended') return stale || display.dismissed_at >= display.since ? undefined : dismiss;
  if (stale || needs_you === 'question' || needs_you === 'error') return dismiss;
  if (group === 'finished') return { kind: 'dismiss', label: 'Mark read' };
  return group === 'idle' ? { kind: 'unread', label: 'Mark unread' } : undefined;
}

const offline = ({ stale, machine }: SessionView): string | undefined => (stale ? `${machine} is offline.` : undefined);
