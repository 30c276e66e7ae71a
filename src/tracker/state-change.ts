import type { Draft } from '../events/entry.ts';
import { lastOutcome } from '../state/activity.ts';
import type { Session, Status } from '../state/session.ts';

/** The log's line for a change of state, so that a user can see why a card says what it says. */
export function stateChangeDraft(previous: Session | undefined, session: Session): Draft | undefined {
  const before = previous?.agentId == null ? undefined : previous.status;
  const { state, reason, source, confidence } = session.status;
  if (session.agentId === null || (before?.state === state && before.reason === reason)) return undefined;
  return {
    type: 'StateChange',
    summary: `${before ? `${nameOf(before)} → ` : ''}${nameOf(session.status)}, by ${source}`,
    data: {
      from: before?.state ?? null,
      to: state,
      waiting_reason: reason,
      outcome: lastOutcome(session)?.kind ?? null,
      source,
      confidence,
      agent_id: session.agentId,
    },
  };
}

const nameOf = ({ state, reason }: Status): string => (reason ? `${state} (${reason})` : state);
