// Pairs the starts and ends of calls in a stretch of the log.

import { type JsonObject, objectOf } from '../lib/json.ts';
import type { LoggedEvent } from './event.ts';
import { type CallFields, type CallOutcome, type FactOf, factIn } from './facts.ts';
import { type CallEnd, outcomeOf } from './outcome.ts';

export interface Call extends CallFields {
  kind: 'call';
  /** The event that first told of it. */
  entry: LoggedEvent;
  /** The event that tells most about it: its result, once there is one. */
  fullest: LoggedEvent;
  input: JsonObject;
  ends: CallEnd[];
  /** Null while the log has no end for it. */
  outcome: CallOutcome | null;
  durationMs: number | null;
  result?: unknown;
  /** The subagent that its result names. */
  subagentId?: string;
}

export function pairCalls(entries: LoggedEvent[]): Call[] {
  const calls: Call[] = [];
  const byId = new Map<string | null, Call>();
  for (const entry of entries) {
    for (const fact of entry.facts) {
      if (fact.kind !== 'call-started' && fact.kind !== 'call-ended') continue;
      const { id } = fact.call;
      const known = id ? byId.get(id) : calls.find((call) => fact.kind === 'call-ended' && awaits(call, fact, entry));
      if (!known && entry.kind === 'calls-ended') continue;
      const call = known ?? newCall(entry, fact.call);
      if (!known) calls.push(call);
      if (id) byId.set(id, call);
      // A result can be logged before its start, and a plan's lacks the input.
      call.input = { ...objectOf(fact.input), ...call.input };
      if (fact.kind === 'call-ended') endWith(call, fact, entry);
    }
  }
  return calls;
}

export function endWith(call: Call, end: FactOf<'call-ended'>, entry: LoggedEvent): void {
  call.ends.push({ outcome: end.outcome, basis: end.basis });
  call.outcome = outcomeOf(call.ends);
  if (end.basis === 'omission') {
    call.result ??= end.result;
  } else {
    call.fullest = entry;
    call.input = { ...call.input, ...objectOf(end.input) };
    call.result = end.result;
    call.subagentId = factIn(entry, 'subagent-linked')?.id;
    // The end of a call that was stopped can be told long after, as at a resume.
    const isTimely = call.entry.kind === 'call-started' && call.outcome !== 'interrupted';
    call.durationMs = end.durationMs ?? (isTimely ? entry.at - call.entry.at : null);
  }
  if (call.outcome === 'denied') call.durationMs = null;
}

function newCall(entry: LoggedEvent, fields: CallFields): Call {
  return { ...fields, kind: 'call', entry, fullest: entry, input: {}, ends: [], outcome: null, durationMs: null };
}

/** With no id to go by, a result belongs to the oldest open call of its tool. */
const awaits = ({ id, outcome, tool, entry }: Call, end: FactOf<'call-ended'>, { subagentId }: LoggedEvent): boolean =>
  !id && outcome === null && tool === end.call.tool && entry.subagentId === subagentId;
