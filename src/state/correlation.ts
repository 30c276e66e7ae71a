import { isStarting, keepsCard } from './board.ts';
import { isSameProcess } from './lifecycle.ts';
import type { SessionState } from './working-state.ts';

export type CorrelationMethod = 'session_id' | 'process' | 'working_directory' | 'created';

type Correlation = { method: Exclude<CorrelationMethod, 'created'>; cardId: number } | { method: 'created' };

const hasUndelivered = ({ notes: { prompts = [], dismissedAt = 0 }, status }: SessionState): boolean =>
  dismissedAt < status.since && prompts.some((prompt) => prompt.status !== 'delivered');

/** Finds a session its card. `cards` has each card's newest session. Two live sessions never share one. */
export function correlate(session: SessionState, cards: ReadonlyMap<number, SessionState>): Correlation {
  const { cardId, attributes, root, machineId } = session;
  const holder = cardId === null ? undefined : cards.get(cardId);
  if (cardId !== null && (!holder || holder.id === session.id || !keepsCard(holder))) {
    return { method: 'session_id', cardId };
  }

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
