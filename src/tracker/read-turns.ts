import type { LoggedEvent } from '../state/event.ts';
import { factIn } from '../state/facts.ts';
import type { Session, SessionName } from '../state/session.ts';
import { type Turn, turnsOf } from '../state/story.ts';
import { type Call, endWith, pairCalls } from '../state/story-calls.ts';
import type { EventRange, HistoryQueries, PageSize } from '../store/history.ts';
import type { Store } from '../store/store.ts';

export interface TurnPage {
  /** Oldest first. */
  turns: Turn[];
  /** Its first event. */
  first: LoggedEvent | undefined;
  /** The `before` of the page of earlier turns. */
  next: number | null;
}

/** A session's last turns in a range of its log. The agent page and the API both read them here. */
export function readTurns({ history, events }: Store, session: Session, range: EventRange, size: PageSize): TurnPage {
  const { entries, next } = history.turns(session, range, size);
  const calls = pairCalls(entries);
  if (range.before !== undefined) settleFromLaterPages(history, session, calls, range.before);
  const { state } = session.status;
  const isOver =
    range.before === undefined ? state === 'idle' || state === 'ended' : events.get(range.before)?.kind === 'prompt';
  return { turns: turnsOf(entries, calls, isOver), first: entries[0], next };
}

function settleFromLaterPages(history: HistoryQueries, session: SessionName, calls: Call[], from: number): void {
  const open = new Map(calls.flatMap((call) => (call.id && call.outcome === null ? [[call.id, call] as const] : [])));
  if (open.size === 0) return;
  for (const entry of history.callResults(session, [...open.keys()], from)) {
    const end = factIn(entry, 'call-ended');
    const call = open.get(end?.call.id ?? '');
    if (call && end) endWith(call, end, entry);
  }
}
