import { setImmediate as nextTurn } from 'node:timers/promises';
import type { LoggedEvent } from '../../state/event.ts';
import type { Session } from '../../state/session.ts';
import type { Store } from '../../store/store.ts';

/** Gives an event with its payload, and so with the long texts that its outline lacks. */
export type ReadWhole = (outline: LoggedEvent) => LoggedEvent;

const PAGE = 500;
// The hook that waits for a brief gives up after two seconds.
const MOST_EVENTS = 100_000;

/** Visits the outlines of a session's trusted events, oldest first. Other sessions' hooks are answered between pages. */
export async function walkHistory(
  store: Store,
  session: Session,
  visit: (outline: LoggedEvent) => void,
): Promise<void> {
  let after: number | undefined = store.contextEvents.startOfLast(session, MOST_EVENTS);
  while (after !== undefined) {
    const page = store.contextEvents.outline(session, after, PAGE);
    page.forEach(visit);
    after = page[PAGE - 1]?.id;
    await nextTurn();
  }
}
