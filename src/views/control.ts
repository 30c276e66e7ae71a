import type { SteeringAction } from '../state/action.ts';
import type { Group } from '../state/board.ts';
import type { RequestView, SessionView } from '../state/view-schema.ts';

interface MenuAction {
  kind: SteeringAction | 'rename' | 'end';
  label: string;
  icon: string;
}

/** Those that are wanted less often, and wait behind a card's More. */
export const MENU: MenuAction[] = [
  { kind: 'command', label: 'Run a command', icon: 'terminal' },
  { kind: 'peek', label: 'Peek at the pane', icon: 'eye' },
  { kind: 'focus', label: 'Jump to the terminal', icon: 'square-terminal' },
  { kind: 'reload', label: 'Reload', icon: 'rotate-cw' },
  { kind: 'rename', label: 'Rename', icon: 'pencil' },
  { kind: 'end', label: 'End', icon: 'x' },
];

/** Why an action cannot work now, if it cannot. */
export function whyNot({ stale, machine, unavailable, display }: SessionView, action: string): string | undefined {
  if (stale) return `${machine} is offline.`;
  const why = unavailable[action];
  const isSpoken = action === 'prompt' || action === 'command' || action === 'interrupt';
  return why && isSpoken && display.steering_advice ? `${why} ${display.steering_advice}` : why;
}

export const whereToAnswer = (session: SessionView, { subagent_id }: RequestView): string =>
  whyNot(session, 'answer') ??
  `Answer in the terminal${subagent_id ? ". A background subagent's requests come here only with Away on." : ''}`;

export const isAtWork = ({ state, background_tasks }: SessionView): boolean =>
  state === 'processing' || state === 'waiting' || background_tasks.length > 0;

export const canCompact = (session: SessionView): boolean =>
  !whyNot(session, 'command') &&
  !session.display.compacting &&
  !session.queued_prompts.some(({ text, status }) => text === '/compact' && (status === 'queued' || status === 'sent'));

/** The one way in which a card can be sorted by hand now, if there is one. */
export function markFor(session: SessionView, group: Group): { kind: 'dismiss' | 'unread'; label: string } | undefined {
  const { needs_you, stale, display } = session;
  const dismiss = { kind: 'dismiss', label: 'Dismiss' } as const;
  if (group === 'ended') return stale || display.dismissed_at >= display.since ? undefined : dismiss;
  if (stale || needs_you === 'question' || needs_you === 'error') return dismiss;
  if (group === 'finished') return { kind: 'dismiss', label: 'Mark read' };
  return group === 'idle' ? { kind: 'unread', label: 'Mark unread' } : undefined;
}
