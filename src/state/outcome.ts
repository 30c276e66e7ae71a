// How a call ended. The card, the agent page, the brief and the statistics all ask here.

import type { CallOutcome, Fact, FactOf } from './facts.ts';
import { isScheduled } from './turns.ts';
import type { SessionState, ToolCall } from './working-state.ts';

export type CallEnd = Pick<FactOf<'call-ended'>, 'outcome' | 'basis'>;

/** `ends` are all the reports of one call's end, in any order. `call` is what the session saw of it before. */
export function outcomeOf(ends: CallEnd[], call?: Pick<ToolCall, 'asked' | 'ran'>): CallOutcome {
  const by = (basis: CallEnd['basis']): CallOutcome | undefined => ends.findLast((end) => end.basis === basis)?.outcome;
  const [reported, read] = [by('report'), by('result')];
  if (reported || !read) return reported ?? 'denied';
  // The model is told the same of a No as of an Esc (permission-denied and interrupt-tool).
  if (call?.ran) return read === 'denied' ? 'interrupted' : read;
  // A refusal reaches the model as an error too, but had the call run, the CLI would have reported that (print-mode).
  return read === 'failed' && (call?.asked || by('omission')) ? 'denied' : read;
}

/** Completes a fact with what only its session knows, so that readers of the log need no session. */
export function inContext(fact: Fact, session: SessionState, at: number): Fact {
  // A CLI's own helpers end under the type of the session that they serve.
  if (fact.kind === 'subagent-ended' && fact.type && fact.type === session.attributes.agentType)
    return { ...fact, type: undefined };
  if (fact.kind === 'turn-started' && fact.author === 'user' && isScheduled(session, fact.text ?? '', at))
    return { ...fact, author: 'system' };
  if (fact.kind !== 'call-ended' || fact.basis === 'omission') return fact;
  if (fact.basis === 'report' && fact.durationMs !== undefined) return fact;
  const call = session.calls.findLast(({ id }) => id === fact.call.id);
  // The time between a call's two events would include the wait for a permission.
  const began = call?.resumedAt ?? (call?.asked ? undefined : call?.at);
  // A call that was cut off gets its result only when the session is resumed.
  const elapsed = began !== undefined && at >= began && began >= session.revivedAt ? at - began : undefined;
  const outcome = outcomeOf([...(call?.ends ?? []), fact], call);
  return {
    ...fact,
    outcome,
    denial: outcome === 'denied' ? fact.denial : undefined,
    durationMs: fact.durationMs ?? elapsed,
  };
}
