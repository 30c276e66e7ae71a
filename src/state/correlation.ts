import { isStarting, keepsCard } from './board.ts';
import { isSameProcess } from './lifecycle.ts';
import type { SessionState } from './working-state.ts';

export type CorrelationMethod = 'session_id' | 'process' | 'working_directory' | 'created';

type Correlation = { method: Exclude<CorrelationMethod, 'created'>; cardId: number } | { method: 'created' };

const hasUndelivered = ({ notes: { prompts = [], dismissedAt = 0 }, status }: SessionState): boolean =>
  dismissedAt < status.since && prompts.some((prompt) => prompt.status !== 'delivered');

// A CLI may date a session's beginning to the second.
const ROUNDING_MS = 1000;

/** Whether a card was made for a task whose CLI chooses the id, and this is the session that it has begun. */
export const standsInFor = (other: SessionState, session: SessionState): boolean =>
  other.notes.start?.awaitsId === true &&
  isStarting(other) &&
  session.cardId === null &&
  !session.attributes.headless &&
  session.startedAt >= other.notes.start.at - ROUNDING_MS &&
  other.machineId === session.machineId &&
  other.cli === session.cli &&
  other.root === session.root;

/** Finds a session its card. `cards` has each card's newest session. Two live sessions never share one. */
export function correlate(session: SessionState, cards: ReadonlyMap<number, SessionState>): Correlation {
  const { cardId, attributes, root, machineId } = session;
  const holder = cardId === null ? undefined : cards.get(cardId);
  if (cardId !== null && (!holder || holder.id === session.id || !keepsCard(holder))) {
    return { method: 'session_id', cardId };
  }

  const awaited = [...cards].find(([, other]) => standsInFor(other, session));
  if (awaited) return { method: 'working_directory', cardId: awaited[0] };

  const vacant = [...cards]
    .filter(([, other]) => other.machineId === machineId && !keepsCard(other))
    .sort(([, a], [, b]) => b.status.since - a.status.since);
  const ranBefore = vacant.find(([, other]) => isSameProcess(other.attributes.process, attributes.process));
  if (ranBefore) return { method: 'process', cardId: ranBefore[0] };
  // A prompt that did not arrive was not meant for another process. It stays on its card, as a worktree to remove does.
  const isAnother = attributes.process !== undefined || isStarting(session);
  const neighbour = vacant.find(
    ([, other]) =>
      root !== null &&
      (other.root === root || other.attributes.cwd === root) &&
      !(isAnother && (hasUndelivered(other) || other.notes.worktree)),
  );
  return neighbour ? { method: 'working_directory', cardId: neighbour[0] } : { method: 'created' };
}
