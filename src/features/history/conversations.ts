// Every conversation, or those that a search finds, a page at a time.

import type { Services } from '../../adapters/adapters.ts';
import { isConversation, titleOf } from '../../state/board.ts';
import { projectNames } from '../../state/project.ts';
import { isLive, type Session, sessionKey } from '../../state/session.ts';
import type { ConversationFilter, Hit, Position } from '../../store/conversations.ts';
import { idAt } from '../../store/event-log.ts';
import { searchable } from '../../store/search-words.ts';
import { passageIn, wordsOf } from './passage.ts';

type Deps = Pick<Services, 'store' | 'tracker'>;

export interface Conversation {
  session: Session;
  turns: number;
  /** For a search: the passage that matched, and its event unless only the title did. */
  match?: { text: string; eventId: number | null };
}

export interface ConversationPage {
  conversations: Conversation[];
  next: string | null;
}

interface Found {
  session: Session;
  /** Its place in the results, as an event's id. */
  rank: number;
}

const START = 9e15;
const HITS_PER_STEP = 100;
// A search that its filters leave little of gives a short page after this, and goes on with the next.
const MOST_STEPS = 60;
const MOST_SKIPPED = 200;

function fits(session: Session, { project, machineId, cli, from = 0, until = START }: ConversationFilter): boolean {
  const isHere =
    (!project || projectNames(session).includes(project)) && (!machineId || machineId === session.machineId);
  return isHere && (!cli || cli === session.cli) && session.lastActiveAt >= from && session.lastActiveAt < until;
}

const liveOnes = ({ tracker }: Deps, filter: ConversationFilter): Session[] =>
  tracker.cards().filter((session) => isLive(session) && isConversation(session) && fits(session, filter));

/** `before` is the `next` of the page before. */
export function findConversations(
  deps: Deps,
  query: ConversationFilter & { search?: string },
  limit: number,
  before?: string,
): ConversationPage {
  const search = query.search?.trim();
  return search
    ? searchIn(deps, search, query, limit, Number.parseInt(before ?? '', 10) || START)
    : list(deps, query, limit, before);
}

function list(deps: Deps, filter: ConversationFilter, limit: number, cursor = `${START}_`): ConversationPage {
  const { store, tracker } = deps;
  const [at = '', id = ''] = cursor.split(/_(.*)/s);
  const before = { at: Number(at), id };
  const order = (a: Position, b: Position): number => b.at - a.at || (a.id < b.id ? 1 : a.id > b.id ? -1 : 0);
  const live = liveOnes(deps, filter).map(({ id, machineId, lastActiveAt }) => ({ id, machineId, at: lastActiveAt }));
  const listed = [
    ...live.filter((it) => order(before, it) < 0),
    ...store.conversations.ended(filter, before, limit + 1),
  ].sort(order);
  const last = listed.length > limit ? listed[limit - 1] : undefined;
  const sessions = listed.slice(0, limit).flatMap((it) => tracker.session(it.machineId, it.id) ?? []);
  return {
    conversations: sessions.map((session) => ({ session, turns: store.conversations.turnCount(session) })),
    next: last ? `${last.at}_${last.id}` : null,
  };
}

/** A conversation ranks by its latest match, and one whose title matches by its latest activity. */
function searchIn(
  deps: Deps,
  search: string,
  filter: ConversationFilter,
  limit: number,
  before: number,
): ConversationPage {
  const { conversations: queries, events } = deps.store;
  const words = wordsOf(search);
  const expression = queries.expression(search, filter, events.loggedNames(filter.project));
  const isTitled = (session: Session): boolean =>
    words.every((word) => searchable(titleOf(session) ?? '').includes(word));
  const rankOf = ({ lastActiveAt }: Session): number => Math.floor(lastActiveAt * 1000);

  const ended = queries.ended(filter, { at: before / 1000, id: '' }, limit + 1, words);
  const titled = [
    ...liveOnes(deps, filter).filter(isTitled),
    ...ended.flatMap((it) => deps.tracker.session(it.machineId, it.id) ?? []),
  ];
  const found: Found[] = titled
    .map((session) => ({ session, rank: rankOf(session) }))
    .filter(({ rank }) => rank < before);

  // Each session's latest hit.
  const seen = new Map<string, Hit>();
  let reached = Math.min(before, filter.until === undefined ? START : idAt(filter.until));
  const isFull = (): boolean => found.filter(({ rank }) => rank >= reached).length > limit;
  for (let step = 0; step < MOST_STEPS && reached > 0 && !isFull(); step++) {
    const skipped = [...seen.values()].slice(-MOST_SKIPPED).map(({ id }) => id);
    const hits = queries.hits(expression, skipped, reached, HITS_PER_STEP);
    for (const hit of hits) {
      if (isFull()) break;
      reached = hit.eventId;
      if (seen.has(sessionKey(hit))) continue;
      seen.set(sessionKey(hit), hit);
      const session = deps.tracker.session(hit.machineId, hit.id);
      if (!session || !fits(session, filter) || isTitled(session)) continue;
      // It was on an earlier page.
      if (before !== START && queries.latestHit(expression, hit, before) !== undefined) continue;
      found.push({ session, rank: hit.eventId });
    }
    if (hits.length < HITS_PER_STEP && !isFull()) reached = 0;
  }

  const sure = found.filter(({ rank }) => rank >= reached).sort((a, b) => b.rank - a.rank);
  const page = sure.slice(0, limit);
  const next = sure.length > limit ? page.at(-1)?.rank : reached;
  return {
    conversations: page.map(({ session }) => {
      const eventId = seen.get(sessionKey(session))?.eventId ?? queries.latestHit(expression, session);
      const event = eventId === undefined ? undefined : events.get(eventId);
      const texts = event ? [...(event.words ?? []), event.summary] : [titleOf(session) ?? ''];
      return {
        session,
        turns: queries.turnCount(session),
        match: { text: passageIn(texts, words), eventId: eventId ?? null },
      };
    }),
    next: next ? String(next) : null,
  };
}
