// What the user has decided in a session, and which failures still stand.
import type { Entry } from '../events/entry.ts';
import { describeCall, PLAN_TOOL, QUESTION_TOOL } from '../events/tools.ts';
import { objectOf, objectsOf, textOf } from '../json.ts';
import type { Decision, Memory } from '../present/context-schemas.ts';
import { clip } from '../text.ts';
import { distinct, type History } from './history.ts';
import { rejectionIn, resultText, wasInterrupted } from './payloads.ts';

interface Dated extends Decision {
  eventId: number;
  callId?: unknown;
}

const DECISIONS_KEPT = 40;
const FAILURES_KEPT = 10;
const EVENTS_READ = 200;
const LONGEST_PLAN = 2000;
const LONGEST_ANSWER = 4000;
const LONGEST_ERROR = 300;

export function decisionsAndFailures(history: History): Pick<Memory, 'decisions' | 'failures'> {
  const failed = history.read(history.ofType('PostToolUseFailure').slice(-EVENTS_READ));
  const denials = [...deniedHere(history), ...failed.flatMap(deniedInTranscript), ...deniedInBatches(history)];
  const decisions = [...answersAndPlans(history), ...denials]
    .sort((a, b) => a.eventId - b.eventId)
    .slice(-DECISIONS_KEPT)
    .map(({ kind, about, said }) => ({ kind, about, said: said && clip(said, LONGEST_ANSWER) }));

  const lastTries = new Set(distinct(history.ofType('PostToolUse', 'PostToolUseFailure')).map(({ id }) => id));
  const wasDenied = ({ data }: Entry): boolean => denials.some(({ callId }) => callId && callId === data.tool_use_id);
  const failures = failed
    .filter((entry) => lastTries.has(entry.id) && !wasDenied(entry) && !wasInterrupted(entry.data))
    .slice(-FAILURES_KEPT)
    .map(({ summary, data }) => ({ call: summary, error: clip(textOf(data.error) ?? '', LONGEST_ERROR) }));
  return { decisions, failures };
}

function answersAndPlans(history: History): Dated[] {
  const calls = history.calls((tool) => tool === QUESTION_TOOL || tool === PLAN_TOOL).slice(-DECISIONS_KEPT);
  return history.read(calls).flatMap(({ id: eventId, data }): Dated[] => {
    const { answers, plan, isAgent } = { ...objectOf(data.tool_input), ...objectOf(data.tool_response) };
    if (data.tool_name === PLAN_TOOL) {
      // A subagent's plan goes to its parent, not to the user.
      return textOf(plan) && !isAgent
        ? [{ eventId, kind: 'plan', about: clip(String(plan), LONGEST_PLAN), said: null }]
        : [];
    }
    return Object.entries(objectOf(answers)).map(([about, answer]) => ({
      eventId,
      kind: 'answer',
      about: clip(about, LONGEST_PLAN),
      said: [answer].flat().join(', '),
    }));
  });
}

/** Denials from the dashboard or the API, and by Claude Code's auto mode. */
function deniedHere(history: History): Dated[] {
  const told = history.read(history.ofType('Action', 'PermissionDenied').slice(-EVENTS_READ));
  return told.flatMap(({ id: eventId, type, summary, data }): Dated[] => {
    const denied = { eventId, callId: data.tool_use_id };
    if (type !== 'Action')
      return [{ ...denied, kind: 'auto_denial', about: summary, said: textOf(data.reason) ?? null }];
    const about = textOf(data.call) ?? textOf(data.tool_name) ?? 'a request';
    return data.decision === 'deny' ? [{ ...denied, kind: 'denial', about, said: textOf(data.message) ?? null }] : [];
  });
}

/** A hook reports only calls that ran, so in its error these words would be the tool's own. */
function deniedInTranscript({ id: eventId, source, summary, data }: Entry): Dated[] {
  const rejection = source === 'transcript' && rejectionIn(textOf(data.error) ?? '');
  return rejection
    ? [{ eventId, callId: data.tool_use_id, kind: 'denial', about: summary, said: rejection.reason }]
    : [];
}

/** With no transcript to read, a denial shows as a call that asked for permission, never ended, and is in a batch. */
function deniedInBatches(history: History): Dated[] {
  const ended = new Set(history.ofType('PostToolUse', 'PostToolUseFailure').map(({ callId }) => callId));
  const asked = new Set(history.ofType('PermissionRequest').map(({ summary }) => summary));
  const batches = history.ofType('PostToolBatch');
  const unended = history
    .ofType('PreToolUse')
    .filter(({ callId, summary }) => !ended.has(callId) && asked.has(summary));
  return unended.slice(-DECISIONS_KEPT).flatMap(({ id: eventId, callId }): Dated[] => {
    // Subagents' batches can come between.
    const next = history.read(batches.filter(({ id }) => id > eventId).slice(0, 5));
    const call = next.flatMap(({ data }) => objectsOf(data.tool_calls)).find((told) => told.tool_use_id === callId);
    const rejection = call && rejectionIn(resultText(call.tool_response));
    if (!rejection) return [];
    const about = describeCall(String(call.tool_name), call.tool_input);
    return [{ eventId, callId, kind: 'denial', about, said: rejection.reason }];
  });
}
