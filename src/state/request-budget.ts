// An open request is kept whole and in memory, so that the user sees just what they allow. One that does not fit is answered
// in the terminal. Sizes are lengths of JSON.

import { measure } from '../lib/json-depth.ts';
import type { SessionEvent } from './event.ts';
import type { RelayedSession, Session } from './session.ts';
import { withoutSource } from './view.ts';
import type { SessionView } from './view-schema.ts';
import { isOwn } from './working-state.ts';

const MB = 1024 * 1024;
// Several times what a model can write in one call.
const LARGEST = 6 * MB;
const BUDGET = 24 * MB;
// So that a few huge requests cannot send the ordinary ones to the terminal.
const ALWAYS_FITS = 32 * 1024;

// A parsed value takes about this much memory, however short its text.
const VALUE_BYTES = 64;

export const TOO_LARGE = {
  input: { note: 'This request is too large to show. Answer it in the terminal.' },
  grants: [],
};

export const fitsBudget = (size: number, spent: () => number): boolean =>
  size <= ALWAYS_FITS || (size <= LARGEST && size + spent() <= BUDGET);

export const sizeOfJson = (json: string): number => json.length + VALUE_BYTES * measure(json).values;

const sizes = new WeakMap<object, number>();

function sizeOf(part: object): number {
  const size = sizes.get(part) ?? sizeOfJson(JSON.stringify(part));
  sizes.set(part, size);
  return size;
}

const exactSize = ({ input, grants }: { input: object; grants: object }): number => sizeOf(input) + sizeOf(grants);

const shownSize = ({ requests }: SessionView): number =>
  requests.reduce((sum, { tool_input, always }) => sum + exactSize({ input: tool_input, grants: always ?? [] }), 0);

const spentBy = (sessions: Session[]): number =>
  sessions
    .flatMap((it) => (isOwn(it) ? it.requests.map(exactSize) : shownSize((it as RelayedSession).view)))
    .reduce((sum, size) => sum + size, 0);

export function eventWithinBudget(event: SessionEvent, sessions: () => Session[]): SessionEvent {
  const { exact } = event;
  if (!exact || fitsBudget(exactSize(exact), () => spentBy(sessions()))) return event;
  const facts = event.facts.map((fact) =>
    fact.kind === 'request-opened' ? { ...fact, request: { ...fact.request, doubtful: true } } : fact,
  );
  const subject = facts.find((fact) => fact.kind === 'request-opened')?.request.subject;
  return { ...event, facts, exact: { ...TOO_LARGE, input: { subject, ...TOO_LARGE.input } } };
}

/** The same for what a relay sends. */
export function viewWithinBudget(view: SessionView, others: () => Session[]): SessionView {
  if (fitsBudget(shownSize(view), () => spentBy(others()))) return view;
  const unshown = { tool_input: TOO_LARGE.input, always: null, answerable: false };
  return { ...withoutSource(view), requests: view.requests.map((request) => ({ ...request, ...unshown })) };
}
