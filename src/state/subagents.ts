import { bounded, upsert } from '../lib/lists.ts';
import { isRunning } from './activity.ts';
import type { Moment } from './event.ts';
import type { FactOf } from './facts.ts';
import type { SessionState, Subagent } from './working-state.ts';

const SUBAGENTS_KEPT = 40;
// A finished subagent can be given more work. A start sooner than this after its end is only a late report.
const RESTART_MS = 2000;

export function startSubagent(
  session: SessionState,
  { id, type }: FactOf<'subagent-started'>,
  { at }: Moment,
): SessionState {
  return change(session, id, at, (known) => {
    const restarted = known.endedAt !== null && at > known.endedAt + RESTART_MS;
    return { type: known.type ?? type, startedAt: restarted ? at : Math.min(known.startedAt, at) };
  });
}

/** A transcript has no line for a subagent's second start, and a quick one looks like a late report. */
export function wakeSubagent(session: SessionState, moment: Moment): SessionState {
  const known = session.subagents.find(({ id }) => id === moment.subagentId);
  if (!known || known.endedAt === null || known.startedAt > known.endedAt) return session;
  return startSubagent(session, { kind: 'subagent-started', id: known.id, type: null }, moment);
}

export function linkSubagent(session: SessionState, fact: FactOf<'subagent-linked'>, { at }: Moment): SessionState {
  return change(session, fact.id, at, (known) => ({
    type: known.type ?? fact.type,
    task: known.task ?? fact.task,
    callId: fact.callId,
    background: known.background || fact.background,
  }));
}

export function endSubagent(
  session: SessionState,
  { id }: FactOf<'subagent-ended'>,
  { at, subagentId }: Moment,
): SessionState {
  const background = { ...session.background, tasks: session.background.tasks.filter((task) => task.id !== id) };
  // Background work that reports its end may be a command, not a subagent (background-bash).
  if (subagentId !== id && !session.subagents.some((subagent) => subagent.id === id)) return { ...session, background };
  return change({ ...session, background }, id, at, (known) => ({ endedAt: Math.max(known.endedAt ?? 0, at) }));
}

/** A turn's end lists the subagents that outlive it, some of which we may not have seen start. */
export function adoptBackground(
  session: SessionState,
  { background = [] }: FactOf<'turn-ended'>,
  { at }: Moment,
): SessionState {
  return background
    .filter(({ type }) => type === 'subagent')
    .reduce(
      (next, { id, description }) =>
        change(next, id, at, (known) => ({ background: true, task: known.task ?? description })),
      session,
    );
}

function change(
  session: SessionState,
  id: string,
  at: number,
  update: (known: Subagent) => Partial<Subagent>,
): SessionState {
  const unseen = { id, type: null, task: null, callId: null, background: false, startedAt: at, endedAt: null };
  const known = session.subagents.find((subagent) => subagent.id === id) ?? unseen;
  const subagents = upsert(session.subagents, { ...known, ...update(known) });
  return { ...session, subagents: bounded(subagents, SUBAGENTS_KEPT, (subagent) => isRunning(session, subagent)) };
}
