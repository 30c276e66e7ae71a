// An open request is kept whole and in memory, so that the user sees just what they allow. One that does not fit is answered
// in the terminal. Sizes are lengths of JSON.

import type { JsonObject } from '../lib/json.ts';
import type { SessionEvent } from './event.ts';
import type { RelayedSession, Session } from './session.ts';
import { withoutSource } from './view.ts';
import type { SessionView } from './view-schema.ts';
import { isOwn } from './working-state.ts';

const MB = 1024 * 1024;
const LARGEST = 6 * MB;
const BUDGET = 24 * MB;
// So that a few huge requests cannot send the ordinary ones to the terminal.
const ALWAYS_FITS = 32 * 1024;

export const TOO_LARGE = {
  input: { note: 'This request is too large to show. Answer it in the terminal.' },
  grants: [],
};

export const fitsBudget = (size: number, spent: () => number): boolean =>
  size <= ALWAYS_FITS || (size <= LARGEST && size + spent() <= BUDGET);

const sizes = new WeakMap<JsonObject, number>();

function sizeOf(input: JsonObject): number {
  const size = sizes.get(input) ?? JSON.stringify(input).length;
  sizes.set(input, size);
  return size;
}

const spentBy = (sessions: Session[]): number =>
  sessions
    .flatMap((it) =>
      isOwn(it) ? it.requests.map(({ input }) => input) : (it as RelayedSession).view.requests.map((r) => r.tool_input),
    )
    .reduce((sum, input) => sum + sizeOf(input), 0);

export function eventWithinBudget(event: SessionEvent, sessions: () => Session[]): SessionEvent {
  const { exact } = event;
  if (!exact || fitsBudget(sizeOf(exact.input) + JSON.stringify(exact.grants).length, () => spentBy(sessions())))
    return event;
  const facts = event.facts.map((fact) =>
    fact.kind === 'request-opened' ? { ...fact, request: { ...fact.request, doubtful: true } } : fact,
  );
  const subject = facts.find((fact) => fact.kind === 'request-opened')?.request.subject;
  return { ...event, facts, exact: { ...TOO_LARGE, input: { subject, ...TOO_LARGE.input } } };
}

/** The same for what a relay sends. */
export function viewWithinBudget(view: SessionView, others: () => Session[]): SessionView {
  const size = view.requests.reduce((sum, { tool_input }) => sum + sizeOf(tool_input), 0);
  if (fitsBudget(size, () => spentBy(others()))) return view;
  const unshown = { tool_input: TOO_LARGE.input, always: null, answerable: false };
  return { ...withoutSource(view), requests: view.requests.map((request) => ({ ...request, ...unshown })) };
}
