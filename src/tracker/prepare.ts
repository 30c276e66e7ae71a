// From an event as it was reported to the one that is reduced and logged.

import { projectOf } from '../state/board.ts';
import type { LogLine, NewEvent, SessionEvent } from '../state/event.ts';
import { inContext } from '../state/outcome.ts';
import type { Session } from '../state/session.ts';
import type { SessionState } from '../state/working-state.ts';

export function prepared(given: SessionEvent, session: SessionState): SessionEvent {
  const event = { ...given };
  // A reload runs the CLI in its session's directory, which an event that anyone could have posted must not change.
  if (!event.trusted && session.attributes.process && session.root !== null)
    event.attributes = { ...event.attributes, cwd: undefined };
  // Clocks and file times are coarser than hooks are quick, so within a millisecond the order of arrival decides.
  // For the SDK alone it always does: it posts one event at a time, and a slow request makes a remote one look newer.
  const lead = session.lastHookAt - event.at;
  const isSerial = event.line?.channel === 'sdk' && !session.channels.includes('hook');
  if (event.source === 'hook' && lead >= 0 && (lead < 1 || isSerial)) event.at += lead + 0.001;
  event.facts = event.facts.map((fact) => inContext(fact, session, event.at));
  return event;
}

// Spelled out, because V8 takes a hundred times as long over a literal that begins with a spread and adds fields.
export function loggable(event: SessionEvent, line: LogLine, session: Session | undefined): NewEvent {
  const { kind, type, summary, data, words } = line;
  const { at, machineId, sessionId, cli, source, trusted, delivery, facts, turnId, subagentId } = event;
  const project = session ? projectOf(session) : null;
  return {
    at,
    machineId,
    sessionId,
    project,
    cli,
    source,
    trusted,
    delivery,
    facts,
    turnId,
    subagentId,
    kind,
    type,
    summary,
    data,
    words,
  };
}
