// Saving a session costs ten times what logging an event does. So most events are only logged, and after a crash
// they are reduced again from the log. Every few thousand events, and at a clean stop, all sessions are saved.

import type { EventKind, LoggedEvent } from '../state/event.ts';
import { type ReducerOptions, reduce } from '../state/reducer.ts';
import { isLive, sessionKey } from '../state/session.ts';
import { isOwn, type SessionState } from '../state/working-state.ts';
import type { Store } from '../store/store.ts';
import type { Board } from './board.ts';

/** The key in `meta` of the event up to which every session is saved. */
export const CHECKPOINT_SEQ = 'checkpoint_seq';
export const EVENTS_PER_CHECKPOINT = 4000;

const REPLAYED = new Set<EventKind>(['prompt', 'turn-ended', 'call-started', 'call-ended', 'calls-ended']);

/** Whether the log alone would lead from one state to the other. It has no attributes, cards or exact requests. */
export const isReplayable = (logged: LoggedEvent, before: SessionState, after: SessionState): boolean =>
  REPLAYED.has(logged.kind) &&
  logged.source === 'hook' &&
  isLive(before) &&
  isLive(after) &&
  before.attributes === after.attributes &&
  before.root === after.root &&
  before.repository === after.repository &&
  before.channels === after.channels &&
  before.tentativeReply === null &&
  before.requests.length === 0;

export function replayUnsaved(store: Store, board: Board, options: ReducerOptions): void {
  const checkpoint = store.meta.get<number>(CHECKPOINT_SEQ) ?? store.log.lastSeq;
  for (const event of store.events.committedAfter(checkpoint)) {
    const session = board.get(sessionKey({ machineId: event.machineId, id: event.sessionId ?? '' }));
    const isChange = event.kind === 'state-change';
    if (
      !session ||
      !isOwn(session) ||
      !(isChange || REPLAYED.has(event.kind)) ||
      event.seq <= store.sessions.savedSeq(session)
    )
      continue;
    const replayed = isChange
      ? { ...session, changedAt: event.at }
      : reduce(session, { ...event, source: 'hook' }, options);
    board.put(replayed);
    board.unsaved.add(sessionKey(replayed));
  }
}
