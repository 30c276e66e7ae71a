import { HAS_ENDED, refusing } from '../../state/action.ts';
import { isLive, isRelayed } from '../../state/session.ts';
import type { SessionView } from '../../state/view-schema.ts';
import type { Batch } from '../../tracker/batch.ts';
import { ownEvent, stateChangeLine } from '../../tracker/own-events.ts';

/** Ends a relay's session that nobody else is going to. If the relay sends it again, that stands. */
export function presumeEnded(transaction: Batch, machineId: string, id: string, reason: string, now: number): void {
  const live = transaction.session(machineId, id);
  if (!live || !isRelayed(live) || !isLive(live)) return;
  const { view, lastActiveAt } = live;
  const marks = { delivery: 'backlog', trusted: true } as const;
  const endedView: SessionView = {
    ...view,
    ...{ state: 'ended', waiting_reason: null, needs_you: null, source: 'timeout', confidence: 'low' },
    ...{ state_since: view.last_active_at, ended_at: view.last_active_at, end_reason: reason },
    ...{ requests: [], running_tools: [], background_tasks: [], unavailable: refusing(HAS_ENDED) },
    duration_ms: Math.max(0, lastActiveAt - Date.parse(view.started_at)),
    subagents: view.subagents.map((subagent) => ({ ...subagent, running: false })),
    display: { ...view.display, since: lastActiveAt, compacting: false, waiting_calls: [] },
  };
  const ended = transaction.mirror(endedView, false, marks);
  const line = stateChangeLine(live, ended, () => view.last_turn?.outcome);
  if (line) transaction.log(ownEvent(line, ended, now, { ...marks, kind: 'state-change', source: 'timeout' }));
}
