// Adds what an event tells of tokens and cost to the totals.

import type { SessionEvent } from '../state/event.ts';
import { factIn } from '../state/facts.ts';
import { inMainCheckout } from '../state/project.ts';
import { reduce } from '../state/reducer.ts';
import { isLive } from '../state/session.ts';
import type { SessionState } from '../state/working-state.ts';
import type { UsageStore } from '../store/usage.ts';
import type { BatchOptions } from './batch.ts';

/** Gives the session with its new total. */
export function countUsage(
  usage: UsageStore,
  session: SessionState,
  event: SessionEvent,
  options: BatchOptions,
): SessionState {
  const { replies, cost, at, source } = event;
  if (!replies && !cost && !factIn(event, 'noted')?.notes.spent) return session;
  usage.addReplies(session, replies ?? []);
  if (cost) usage.settleCost(session, cost);
  // The mod's figure and the reply that it covers come in either order.
  else if (session.notes.spent && isLive(session)) usage.priceRun(session, session.notes.spent);
  const facts = [{ kind: 'usage-totalled', usage: usage.totalOf(session) } as const];
  return reduce(session, { at, source, passive: true, facts }, options);
}

/** Of a conversation that is too old to keep, the usage still counts. */
export function countWithoutSession(usage: UsageStore, event: SessionEvent, { repositoryOf }: BatchOptions): void {
  const { machineId, sessionId: id, attributes: { cwd } = {}, replies, cost } = event;
  if (!replies && !cost) return;
  const spender = {
    machineId,
    id,
    cli: event.cli,
    projectPath: cwd ? inMainCheckout(cwd, repositoryOf(event, cwd)) : null,
  };
  usage.addReplies(spender, replies ?? []);
  if (cost) usage.settleCost(spender, cost);
}
