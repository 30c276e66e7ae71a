import { projectOf } from '../state/board.ts';
import { statusOf } from '../state/status.ts';
import type { Batch } from '../tracker/batch.ts';
import { stateChangeDraft } from '../tracker/state-change.ts';

/** Ends a relay's session that nobody else is going to. If the relay sends it again, that stands. */
export function presumeEnded(transaction: Batch, machineId: string, id: string, reason: string, now: number): void {
  const live = transaction.session(machineId, id);
  if (!live || live.status.state === 'ended') return;
  const end = { at: Math.max(live.lastActiveAt, live.revivedAt), source: 'timeout', reason, presumed: true } as const;
  const facts = { ...live, end, requests: [] };
  const ended = transaction.mirror({ ...facts, status: statusOf(facts) }, false, {
    delivery: 'backlog',
    trusted: true,
  });
  const draft = stateChangeDraft(live, ended);
  const about = { at: now, machineId, sessionId: id, project: projectOf(ended) };
  if (draft) transaction.log({ ...draft, ...about, source: 'timeout', trusted: true }, 'backlog');
}
