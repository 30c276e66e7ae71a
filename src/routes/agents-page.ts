import { Type } from 'typebox';
import { groupOf } from '../state/board.ts';
import { isoTime } from '../text.ts';
import { placeCards } from '../views/agents/board.ts';
import { drawCard } from '../views/agents/draw-card.ts';
import { statusView } from '../views/logging/status.ts';
import { pageSender } from './page-sender.ts';
import type { Http, Parts } from './parts.ts';

const SeenBody = Type.Object({
  cards: Type.Array(Type.Object({ agent_id: Type.Integer(), state_since: Type.String() }), { maxItems: 1000 }),
});

export function agentsPageRoutes(http: Http, parts: Parts): void {
  const { tracker, clock, hookStatus } = parts;
  const send = pageSender(parts);

  http.get('/', { ...send.options, schema: { hide: true } }, (_, reply) => {
    const places = Object.entries(placeCards(tracker.cards(), clock.now()));
    const cards = Object.fromEntries(
      places.map(([place, sessions]) => [place, sessions.map((it) => drawCard(it, parts).html)]),
    );
    const data = { cards, status: statusView(hookStatus.report(), parts) };
    return send.page(reply, { template: 'agents/page', title: 'Agents', tab: 'agents', data });
  });

  // Having looked is part of reading. A card is named with the finish that was shown, so that a later one stays unseen.
  http.post('/seen', { config: { access: 'read' }, schema: { hide: true, body: SeenBody } }, async ({ body }) => {
    const seen = new Map<number | null, string>(body.cards.map(({ agent_id, state_since }) => [agent_id, state_since]));
    const sessions = tracker
      .cards()
      .filter(
        (session) => groupOf(session) === 'finished' && seen.get(session.agentId) === isoTime(session.status.since),
      );
    await Promise.all(sessions.map((it) => tracker.tell(it, { kind: 'noted', notes: { seenAt: it.status.since } })));
    return { status: 'ok' };
  });
}
