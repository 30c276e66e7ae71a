import { isoTime } from '../../lib/text.ts';
import { HAS_ENDED, refusing } from '../../state/action.ts';
import { isLive, isRelayed } from '../../state/session.ts';
import type { SessionView } from '../../state/view-schema.ts';
import type { Batch } from '../../tracker/batch.ts';
import { ownEvent, stateChangeLine } from '../../tracker/own-events.ts';

/** Ends a relay's session that nobody else is going to. If the relay sends it again, that stands. */
export function presumeEnded(
  transaction: Batch,
  machineId: string,
  id: string,
  reason: string,
  now: number,
  seenAt = 0,
): void {
  const live = transaction.session(machineId, id);
  if (!live || !isRelayed(live)) return;
  const { view } = live;
  const at = Math.max(live.lastActiveAt, seenAt);
  const marks = { delivery: 'backlog', trusted: true } as const;
  if (!isLive(live)) {
    const display = { ...view.display, dismissed_at: Math.max(now, view.display.since) };
    if (view.cut_off || view.needs_you || view.launch)
      transaction.mirror({ ...view, cut_off: false, needs_you: null, launch: null, display }, false, marks);
    return;
  }
  const endedView: SessionView = {
    ...view,
    ...{
      state: 'ended',
      waiting_reason: null,
      needs_you: null,
      closing_question: null,
      launch: null,
      source: 'timeout',
      confidence: 'low',
    },
    ...{ state_since: isoTime(at), ended_at: isoTime(at), end_reason: reason },
    ...{ requests: [], running_tools: [], background_tasks: [], unavailable: refusing(HAS_ENDED) },
    duration_ms: Math.max(0, at - Date.parse(view.started_at)),
    subagents: view.subagents.map((subagent) => ({ ...subagent, running: false })),
    display: {
      ...view.display,
      since: at,
      dismissed_at: reason === 'dismissed' ? now : 0,
      compacting: false,
      waiting_calls: [],
    },
  };
  const ended = transaction.mirror(endedView, false, marks);
  const line = stateChangeLine(live, ended, () => view.last_turn?.outcome);
  if (line) transaction.log(ownEvent(line, ended, now, { ...marks, kind: 'state-change', source: 'timeout' }));
}
