import { Type } from 'typebox';
import { HttpError } from '../../lib/errors.ts';
import { sessionPath } from '../../state/paths.ts';
import { requestLinkedTo } from '../../state/requests.ts';
import { type Session, sessionKey } from '../../state/session.ts';
import { pairCalls } from '../../state/story-calls.ts';
import { detailOf, WHOLE } from '../../views/agent/call-detail.ts';
import { type Details, detailsOf } from '../../views/agent/details.ts';
import { storyOf } from '../../views/agent/story.ts';
import { cardView } from '../../views/agents/card.ts';
import { cardNames } from '../../views/agents/names.ts';
import { layOut, ON_A_PAGE } from '../../views/agents/request.ts';
import { findSession, ItemParams, MachineQuery, SessionParams } from '../find-session.ts';
import type { Http, PageParts } from '../parts.ts';
import { type Caller, maySeeSource } from '../plugins/access.ts';
import { CARD_SCRIPTS, type Page, pageSender } from '../plugins/html.ts';

const SNAPSHOTS_SHOWN = 5;

const EventId = Type.Integer({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER, description: "an event's id" });
export const AgentParams = Type.Object({
  agent_id: Type.Integer({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER, description: "an agent's number" }),
});
const SessionQuery = Type.Object({ ...MachineQuery.properties, before: Type.Optional(EventId) });
const UpdatesQuery = Type.Object({ from: Type.Optional(EventId), seq: Type.Optional(EventId) });
/** One agent's page, and a past session's. */
export async function agentRoutes(http: Http, deps: PageParts): Promise<void> {
  const { tracker, store, context, adapters } = deps;
  const send = pageSender(deps);
  const { options } = send;

  function sessionOn(cardId: number): Session {
    const session = tracker.card(cardId);
    if (!session) throw new HttpError(404, `There is no agent ${cardId}.`);
    return session;
  }

  function isOnCard(session: Session): boolean {
    const holder = session.cardId === null ? undefined : tracker.card(session.cardId);
    return holder !== undefined && sessionKey(holder) === sessionKey(session);
  }

  const about = (session: Session, caller: Caller): Details & Record<string, unknown> => ({
    ...detailsOf(deps, session),
    card: isOnCard(session) && cardView(session, cardNames(deps)(session), deps, maySeeSource(caller)),
    seq: store.log.lastSeq,
    results: context.results(session),
    brief: context.brief(session),
    snapshots: context.snapshots(session, SNAPSHOTS_SHOWN),
  });

  function sessionPage(session: Session, caller: Caller, before?: number): Page {
    deps.reviewer.viewed([session]);
    const data = { ...about(session, caller), before, story: storyOf(deps, session, { before }) };
    const title = data.session.title ?? data.session.project;
    return {
      template: 'agent/page',
      title,
      tab: 'agents',
      scripts: [...CARD_SCRIPTS, 'refresh', 'conversation'],
      data,
    };
  }

  http.get(
    '/agents/:agent_id',
    { ...options, schema: { hide: true, params: AgentParams } },
    ({ params, caller }, reply) => send.page(reply, sessionPage(sessionOn(params.agent_id), caller)),
  );

  const updates = { ...options, schema: { hide: true, params: AgentParams, querystring: UpdatesQuery } };
  http.get('/agents/:agent_id/updates', updates, ({ params, caller, query: { from, seq } }, reply) => {
    const session = sessionOn(params.agent_id);
    const recent = from === undefined ? undefined : storyOf(deps, session, { from });
    // The recent turns may have outgrown a page, the card may have passed to another session, or an event that was
    // committed since the page last asked may belong to an earlier turn.
    const whole =
      !recent ||
      recent.first !== from ||
      store.events.page({ sessionId: session.id, afterSeq: seq }, 1, from).entries.length > 0;
    const story = whole ? storyOf(deps, session, {}) : recent;
    return send.fragment(reply, 'agent/updates', { ...about(session, caller), whole, story });
  });

  const past = { ...options, schema: { hide: true, params: SessionParams, querystring: SessionQuery } };
  http.get('/sessions/:session_id', past, (request, reply) => {
    const [session, { before }] = [findSession(deps, request), request.query];
    if (before === undefined && isOnCard(session)) return reply.redirect(`/agents/${session.cardId}`);
    return send.page(reply, sessionPage(session, request.caller, before));
  });

  const ofRequest = { ...options, schema: { hide: true, params: ItemParams, querystring: MachineQuery } };
  http.get('/sessions/:session_id/requests/:id', ofRequest, (asked, reply) => {
    const session = deps.present.view(findSession(deps, asked));
    const request = requestLinkedTo(session, asked.params.id);
    const room = { showsSource: maySeeSource(asked.caller), space: ON_A_PAGE };
    const view = request && layOut(request, session, adapters.describe(session), room);
    const data = { session, request, view, href: sessionPath(session, 'requests', request?.id ?? asked.params.id) };
    return send.page(reply, {
      template: 'agent/request',
      title: view?.heading ?? 'Request',
      tab: 'agents',
      scripts: ['answers'],
      data,
    });
  });

  const ofCall = { ...options, schema: { hide: true, params: Type.Object({ event_id: EventId }) } };
  http.get('/calls/:event_id', ofCall, ({ params }, reply) => {
    const entry = store.events.get(params.event_id);
    const [call] = pairCalls(entry ? [entry] : []);
    if (!call) throw new HttpError(404, `There is no tool call ${params.event_id} in the log.`);
    const detail = detailOf(call, null, WHOLE, adapters.describe(call.entry));
    return send.fragment(reply, 'agent/call-detail', { ...detail, whole: true });
  });
}
