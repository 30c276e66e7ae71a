// From an event as it was reported to the one that is reduced and logged.

import { latestTimeIn, setBack } from '../state/clock-change.ts';
import type { LogLine, NewEvent, SessionEvent } from '../state/event.ts';
import { factIn } from '../state/facts.ts';
import { isSameProcess } from '../state/lifecycle.ts';
import { inContext } from '../state/outcome.ts';
import { projectOf } from '../state/project.ts';
import { isAskedAlready } from '../state/requests.ts';
import { isLive, type Session } from '../state/session.ts';
import type { Attributes, SessionState } from '../state/working-state.ts';

// Files are dated by a coarser clock, and events a few microseconds apart to keep their order.
const CLOCK_NOISE_MS = 50;
// An event that happened since the clock was set back may have taken this long to reach us.
const DELIVERY_MS = 1000;

/** A session as it is on today's clock. No event is dated ahead, so a time in the future shows that the clock was set back. */
export function onPresentClock(session: SessionState, now: number): SessionState {
  const lead = latestTimeIn(session) - now;
  return lead > CLOCK_NOISE_MS ? setBack(session, lead + DELIVERY_MS) : session;
}

/** Whether an event only repeats the one before it, as when each handler is installed twice. */
export function isRepeat(event: SessionEvent, session: SessionState | undefined): boolean {
  const request = event.mayBeRepeat && factIn(event, 'request-opened')?.request;
  if (!request) return event.mayBeRepeat === true;
  return session !== undefined && isAskedAlready(session, { ...request, subagentId: event.subagentId ?? null });
}

/** A pid that could not be confirmed still tells the session's own process from a former one, but is never taken for it. */
function confirmed(event: SessionEvent, session: SessionState): Attributes {
  const [reported, known] = [event.attributes?.process, session.attributes.process];
  // In a namespace of its own a process has another pid, but the same start.
  if (known && (isSameProcess(known, reported) || known.start === reported?.start))
    return { ...event.attributes, process: known };
  const isFormers = known && isLive(session) && !session.attributes.contained && factIn(event, 'ended');
  return isFormers
    ? { ...event.attributes }
    : { ...event.attributes, process: undefined, terminal: undefined, contained: true };
}

export function prepared(given: SessionEvent, session: SessionState): SessionEvent {
  const event = { ...given };
  if (event.unconfirmedPid) event.attributes = confirmed(event, session);
  // An event that anyone could have posted must not choose where, or in what mode, a reload or an approved plan runs.
  if (!event.trusted && event.attributes?.modeBeforePlan)
    event.attributes = { ...event.attributes, modeBeforePlan: undefined };
  if (!event.trusted && session.attributes.process && session.root !== null)
    event.attributes = { ...event.attributes, cwd: undefined, permissionMode: undefined, transcriptPath: undefined };
  const cwd = event.trusted ? event.attributes?.cwd : undefined;
  if (cwd && cwd !== session.attributes.trustedCwd) event.attributes = { ...event.attributes, trustedCwd: cwd };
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
