// Sorting the board. None of this reaches the agent.

import { HttpError } from '../../lib/errors.ts';
import { oneLine } from '../../lib/text.ts';
import { type ActionOf, LONGEST_TITLE } from '../../state/action.ts';
import { isStarting, needOf } from '../../state/board.ts';
import { latestTimeIn } from '../../state/clock-change.ts';
import type { Notes } from '../../state/notes.ts';
import type { SessionState } from '../../state/working-state.ts';

/** What an action notes on its session. */
export function triage(session: SessionState, action: ActionOf<'rename' | 'dismiss' | 'unread'>, now: number): Notes {
  const { state } = session.status;
  // Events are dated a little apart to keep their order, and so can be ahead of the clock.
  const at = Math.max(now, latestTimeIn(session), (session.notes.seenAt ?? 0) + 1, session.notes.start?.at ?? 0);
  switch (action.kind) {
    case 'rename':
      return { title: oneLine(action.title, LONGEST_TITLE) || undefined };
    case 'unread':
      if (state !== 'idle') throw new HttpError(409, 'Only an idle session can be marked unread.');
      return { unreadAt: at, dismissedAt: 0 };
    case 'dismiss':
      if (state === 'waiting')
        throw new HttpError(409, 'This session waits for an answer. Answer or deny its request.');
      if (isStarting(session)) throw new HttpError(409, 'This session is still starting. End it instead.');
      if (state === 'processing' && !needOf(session))
        throw new HttpError(409, 'This session is working, so there is nothing to dismiss.');
      return { dismissedAt: at, seenAt: at, unreadAt: 0 };
  }
}
