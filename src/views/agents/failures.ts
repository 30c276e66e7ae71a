// Sessions that failed for one cause, such as a usage limit, are shown as one row.

import type { Services } from '../../adapters/adapters.ts';
import { digest } from '../../lib/digest.ts';
import { groupBy } from '../../lib/lists.ts';
import { oneLine } from '../../lib/text.ts';
import { needOf } from '../../state/board.ts';
import { isLive, type Session } from '../../state/session.ts';
import type { SessionView } from '../../state/view-schema.ts';

type Deps = Pick<Services, 'tracker' | 'present'>;

interface Cause {
  id: string;
  name: string;
  message: string;
  limit: SessionView['display']['stopped_by_limit'];
  sessions: Session[];
  agents: SessionView[];
}

export const errorName = (error: string | null): string =>
  oneLine(error === 'unknown' ? '' : (error ?? ''), 60).replaceAll('_', ' ');

/** An error's name can be as broad as "unknown", so its words count too, less the ids and numbers of one request. */
const causeOf = ({ last_turn: turn, display }: SessionView): string =>
  JSON.stringify([
    turn?.error,
    turn?.message?.replace(/\b(?:\w*_\w*\d\w*|[\d.:]{4,}|[\da-f-]{16,})\b/g, ''),
    display.stopped_by_limit,
  ]);

export function sharedFailures({ tracker, present }: Deps): Cause[] {
  const failed = tracker
    .cards()
    .filter((session) => isLive(session) && needOf(session) === 'error' && !present.view(session).stale);
  failed.sort((a, b) => (a.cardId ?? 0) - (b.cardId ?? 0));
  return [...groupBy(failed, (session) => causeOf(present.view(session)))].flatMap(([cause, sessions]) => {
    const agents = sessions.map((session) => present.view(session));
    const [first, second] = agents;
    if (!first || !second) return [];
    const { last_turn: turn, display } = first;
    const [name, message] = [errorName(turn?.error ?? null), oneLine(turn?.message ?? '', 300)];
    return { id: digest(cause).replace(/\W/g, ''), name, message, limit: display.stopped_by_limit, sessions, agents };
  });
}
