// Events that Headspace itself logs.

import type { NewEvent, OwnLine } from '../state/event.ts';
import { projectOf } from '../state/project.ts';
import type { Session, Status } from '../state/session.ts';

type About = Pick<NewEvent, 'machineId' | 'sessionId' | 'project' | 'cli'>;

export function ownEvent(line: OwnLine, about: Session | string, at: number, more: Partial<NewEvent> = {}): NewEvent {
  const whose: About =
    typeof about === 'string'
      ? { machineId: about, sessionId: null, project: null, cli: null }
      : { machineId: about.machineId, sessionId: about.id, project: projectOf(about), cli: about.cli };
  return {
    kind: 'headspace',
    source: 'headspace',
    trusted: true,
    delivery: 'live',
    facts: [],
    at,
    ...whose,
    ...line,
    ...more,
  };
}

/** The log's line for a change of state, so that a user can see why a card says what it says. */
export function stateChangeLine(
  previous: Session | undefined,
  session: Session,
  outcome: () => string | undefined,
): OwnLine | undefined {
  const before = previous?.cardId == null ? undefined : previous.status;
  const { state, reason, source, confidence } = session.status;
  if (session.cardId === null || (before?.state === state && before.reason === reason)) return undefined;
  return {
    type: 'StateChange',
    summary: `${before ? `${nameOf(before)} → ` : ''}${nameOf(session.status)}, by ${source}`,
    data: {
      from: before?.state ?? null,
      to: state,
      waiting_reason: reason,
      outcome: outcome() ?? null,
      source,
      confidence,
      agent_id: session.cardId,
    },
  };
}

const nameOf = ({ state, reason }: Status): string => (reason ? `${state} (${reason})` : state);
