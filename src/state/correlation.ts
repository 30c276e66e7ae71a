import { isSameProcess } from './life.ts';
import { isLive, type Session } from './session.ts';

export type CorrelationMethod = 'session_id' | 'process' | 'working_directory' | 'created';

type Correlation = { method: Exclude<CorrelationMethod, 'created'>; agentId: number } | { method: 'created' };

/** Finds a session its card. `cards` has each card's newest session. Two live sessions never share one. */
export function correlate(session: Session, cards: ReadonlyMap<number, Session>): Correlation {
  const { agentId, attributes, root, machineId } = session;
  const holder = agentId === null ? undefined : cards.get(agentId);
  if (agentId !== null && (!holder || holder.id === session.id || !isLive(holder))) {
    return { method: 'session_id', agentId };
  }

  const vacant = [...cards]
    .filter(([, other]) => other.machineId === machineId && !isLive(other))
    .sort(([, a], [, b]) => b.status.since - a.status.since);
  const ranBefore = vacant.find(([, other]) => isSameProcess(other.attributes.process, attributes.process));
  if (ranBefore) return { method: 'process', agentId: ranBefore[0] };
  const neighbour = vacant.find(([, other]) => root !== null && (other.root === root || other.attributes.cwd === root));
  return neighbour ? { method: 'working_directory', agentId: neighbour[0] } : { method: 'created' };
}
