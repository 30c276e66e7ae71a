import { Type } from 'typebox';
import { isoTime } from '../../lib/text.ts';
import { groupOf } from '../../state/board.ts';
import type { Session } from '../../state/session.ts';
import { placeCards } from '../../views/agents/board.ts';
import { filterFor, scopeIn, selectCards } from '../../views/agents/crowd.ts';
import { drawCard } from '../../views/agents/draw-card.ts';
import { sharedFailures } from '../../views/agents/failures.ts';
import { cardNames } from '../../views/agents/names.ts';
import { statusView } from '../../views/logging/status.ts';
import type { Http, PageParts } from '../parts.ts';
import { maySeeSource } from '../plugins/access.ts';
import { CARD_SCRIPTS, pageSender } from '../plugins/html.ts';

const SeenBody = Type.Object({
  cards: Type.Array(Type.Object({ agent_id: Type.Integer(), state_since: Type.String() }), { maxItems: 1000 }),
  // On a crowded board: also the folded cards that match this query, and had finished by then.
  folded: Type.Optional(Type.Object({ scope: Type.String(), until: Type.Number() })),
});

export async function boardRoutes(http: Http, deps: PageParts): Promise<void> {
  const { tracker } = deps;
  const send = pageSender(deps);

  http.get('/', { ...send.options, schema: { hide: true } }, ({ caller, url }, reply) => {
    const namesOf = cardNames(deps);
    const { placement, folds, crowd } = selectCards(placeCards(deps), scopeIn(url), namesOf, deps);
    const places = Object.entries(placement);
    deps.reviewer.viewed(Object.values(placement).flat());
    const cards = Object.fromEntries(
      places.map(([place, sessions]) => [
        place,
        sessions.map((it) => drawCard(it, namesOf(it), deps, maySeeSource(caller)).html),
      ]),
    );
    const data = {
      cards,
      folds: [...folds.values()],
      unsent: crowd?.unsent,
      causes: sharedFailures(deps),
      status: statusView(deps),
    };
    return send.page(reply, {
      template: 'agents/page',
      title: 'Agents',
      tab: 'agents',
      scripts: [...CARD_SCRIPTS, 'board', 'board-views'],
      data,
    });
  });

  // Having looked is part of reading. A card is named with the finish that was shown, so that a later one stays unseen.
  http.post('/seen', { config: { access: 'read' }, schema: { hide: true, body: SeenBody } }, async ({ body }) => {
    const seen = new Map<number | null, string>(body.cards.map(({ agent_id, state_since }) => [agent_id, state_since]));
    const { folded } = body;
    const matches = folded && filterFor(new URLSearchParams(folded.scope), cardNames(deps), deps);
    const isSeen = (session: Session): boolean =>
      seen.get(session.cardId) === isoTime(session.status.since) ||
      (session.status.since <= (folded?.until ?? 0) && matches?.(session) === true);
    const sessions = tracker.cards().filter((session) => groupOf(session) === 'finished' && isSeen(session));
    await Promise.all(sessions.map((session) => tracker.markSeen(session)));
    return { status: 'ok' };
  });
}
