// A session's start, end and revival, and the process that it runs in.

import type { ProcessId } from '../lib/processes.ts';
import { hasEnded, latest } from './activity.ts';
import type { Moment } from './event.ts';
import type { FactOf } from './facts.ts';
import type { Observed } from './reducer.ts';
import { markIdle } from './turns.ts';
import type { Attributes, SessionState } from './working-state.ts';

// What a session was doing as it ended can be reported this much later, and what it does first this much sooner.
const OVERLAP_MS = 2000;

export const isSameProcess = (a: ProcessId | undefined, b: ProcessId | undefined): boolean =>
  a !== undefined &&
  b !== undefined &&
  a.pid === b.pid &&
  (a.start === b.start || a.start === null || b.start === null);

export function startSession(session: SessionState, { resumed }: FactOf<'started'>, moment: Moment): SessionState {
  const revived = revive(session, moment.at);
  // The run before this one may have been killed, or timed out, in mid-turn.
  const timedOutAt = session.end?.source === 'timeout' ? session.end.at : 0;
  return markIdle(revived, { ...moment, at: Math.max(timedOutAt, resumed ? moment.at - OVERLAP_MS : 0) });
}

export function endSession(
  session: SessionState,
  { reason, presumed = false, abrupt: seemsAbrupt }: FactOf<'ended'>,
  { at, source }: Moment,
): SessionState {
  // With no hooks, only the transcript tells an exit from a crash.
  const hasExited = session.lastHookAt === 0 && session.exitedAt > 0 && session.exitedAt >= latest(session.busyAt);
  const abrupt = seemsAbrupt && !hasExited;
  const ending = { at: presumed ? Math.max(at, session.lastActiveAt) : at, source, reason, presumed, abrupt };
  const known = session.end;
  // A transcript's guess never overrules a process that we can probe, or hooks that would have said so.
  if (presumed && source === 'transcript' && (session.attributes.process || session.lastHookAt > 0))
    return { ...session, exitedAt: ending.at };
  if (!known || !hasEnded(session)) return at >= (known?.at ?? 0) ? { ...session, end: ending } : session;
  return source === 'hook' && known.source !== 'hook' ? { ...session, end: ending } : session;
}

/** Takes in what an event says in passing, and revives an ended session that it shows to be running. */
export function applyAttributes(session: SessionState, event: Observed): SessionState {
  const { at, source, passive, attributes = {} } = event;
  const next = showsLife(session, event) ? revive(session, Math.max(at, (session.end?.at ?? 0) + 1)) : { ...session };
  const current = passive || source === 'registry' || at >= session.lastActiveAt;
  next.attributes = merge(session.attributes, attributes, current);
  if (source === 'transcript' && at >= session.revivedAt)
    next.attributes = withLatestLine(session.attributes, next.attributes, attributes);
  // The process that it ran in before says nothing of one that we cannot see.
  if (attributes.contained && !attributes.process && hasEnded(session))
    next.attributes = { ...next.attributes, process: undefined };
  if (attributes.hosted && next.attributes.process)
    next.attributes = { ...next.attributes, process: undefined, terminal: undefined };
  if (isReplaced(session.attributes.process, next.attributes.process)) next.registry = null;
  if (attributes.cwd && (session.root === null || at < session.startedAt)) next.root = attributes.cwd;
  if (passive) return next;
  next.startedAt = Math.min(session.startedAt, event.began ?? at);
  next.lastActiveAt = Math.max(session.lastActiveAt, at);
  if (source === 'hook') next.lastHookAt = Math.max(session.lastHookAt, at);
  return next;
}

/** The last words of a process that the session has since left, as when a pane is respawned. */
export function isFromFormerProcess(session: SessionState, { attributes, facts }: Observed): boolean {
  const ends = facts.some(({ kind }) => kind === 'ended');
  return ends && !hasEnded(session) && isReplaced(attributes?.process, session.attributes.process);
}

const isReplaced = (before: ProcessId | undefined, after: ProcessId | undefined): boolean =>
  before !== undefined && after !== undefined && !isSameProcess(before, after);

const revive = (session: SessionState, at: number): SessionState => ({
  ...session,
  revivedAt: Math.max(session.revivedAt, at),
});

function showsLife(session: SessionState, event: Observed): boolean {
  const { at, source, facts, passive, attributes } = event;
  const { end } = session;
  if (!end || !hasEnded(session) || passive || facts.some(({ kind }) => kind === 'ended')) return false;
  if (end.presumed) return source === 'registry' || at > end.at;
  // Its process has just been seen to come back to it.
  if (source === 'registry' && event.replacesPreviousSession) return true;
  // The registry is read only for processes that are alive, and a resume can start before we see the old one go.
  if (isReplaced(session.attributes.process, attributes?.process)) return source === 'registry' || at > end.at;
  return at > end.at + OVERLAP_MS && (source === 'registry' || facts.some(({ kind }) => kind === 'turn-started'));
}

/** Only the transcript follows the branch and the model, and its lines are always older than the latest hook. */
function withLatestLine(known: Attributes, merged: Attributes, reported: Attributes): Attributes {
  const branch = reported.branch ?? merged.branch;
  // A reply names its model without the size of its window.
  const model = known.model?.startsWith(`${reported.model}[`) ? known.model : (reported.model ?? merged.model);
  return branch === merged.branch && model === merged.model ? merged : { ...merged, branch, model };
}

const isNews = (reported: unknown, known: unknown): boolean =>
  reported !== undefined && reported !== known && JSON.stringify(reported) !== JSON.stringify(known);

function merge(known: Attributes, reported: Attributes, current: boolean): Attributes {
  const news = Object.entries(reported).filter(([name, value]) => isNews(value, known[name as keyof Attributes]));
  if (news.length === 0) return known;
  const given = Object.fromEntries(news);
  const merged: Attributes = current ? { ...known, ...given } : { ...given, ...known };
  const { process, terminal } = known;
  if (!process || !reported.process) return merged;
  if (!isSameProcess(process, reported.process)) return current ? { ...merged, terminal: reported.terminal } : merged;
  merged.process = { pid: process.pid, start: process.start ?? reported.process.start };
  // The registry names the pane, but only a hook knows its tmux server.
  if (terminal?.tmuxSocket || terminal?.terminalId) merged.terminal = terminal;
  else if (reported.terminal) merged.terminal = reported.terminal;
  return merged;
}
