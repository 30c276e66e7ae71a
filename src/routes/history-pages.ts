import { Type } from 'typebox';
import { Refusal } from '../errors.ts';
import { midnight } from '../state/lane.ts';
import { type Session, sessionKey } from '../state/session.ts';
import { dayOf } from '../state/usage.ts';
import { detailOf, WHOLE } from '../views/agent/call-detail.ts';
import { pairCalls } from '../views/agent/calls.ts';
import { type Details, detailsOf } from '../views/agent/details.ts';
import { storyOf } from '../views/agent/story.ts';
import { cardView } from '../views/agents/card.ts';
import { insightsOf, PERIODS } from '../views/insights/insights.ts';
import { findSession, MachineQuery, SessionParams } from './find-session.ts';
import { type Page, pageSender } from './page-sender.ts';
import type { Http, Parts } from './parts.ts';

const SNAPSHOTS_SHOWN = 5;

const EventId = Type.Integer({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER, description: "an event's id" });
const AgentParams = Type.Object({
  agent_id: Type.Integer({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER, description: "an agent's number" }),
});
const SessionQuery = Type.Object({ ...MachineQuery.properties, before: Type.Optional(EventId) });
const ChangesQuery = Type.Object({ from: Type.Optional(EventId), seq: Type.Optional(EventId) });
const InsightsQuery = Type.Object({
  day: Type.Optional(Type.String({ format: 'date', description: 'a day as YYYY-MM-DD' })),
  days: Type.Optional(Type.Integer({ minimum: 1, maximum: 366, description: 'a whole number from 1 to 366' })),
});

/** The pages that look back: one agent, one session, and Insights. */
export function historyPageRoutes(http: Http, parts: Parts): void {
  const { tracker, store, context, clock } = parts;
  const send = pageSender(parts);
  const { options } = send;

  function sessionOn(agentId: number): Session {
    const session = tracker.card(agentId);
    if (!session) throw new Refusal(404, `There is no agent ${agentId}.`);
    return session;
  }

  function isOnCard(session: Session): boolean {
    const holder = session.agentId === null ? undefined : tracker.card(session.agentId);
    return holder !== undefined && sessionKey(holder) === sessionKey(session);
  }

  const about = (session: Session): Details & Record<string, unknown> => ({
    ...detailsOf(parts, session),
    card: isOnCard(session) && cardView(session, parts),
    seq: store.log.lastSeq,
    results: context.results(session),
    brief: context.brief(session),
    snapshots: context.snapshots(session, SNAPSHOTS_SHOWN),
  });

  function sessionPage(session: Session, before?: number): Page {
    const data = { ...about(session), before, story: storyOf(store.history, session, { before }) };
    return { template: 'agent/page', title: data.session.title ?? data.session.project, tab: 'agents', data };
  }

  http.get('/agents/:agent_id', { ...options, schema: { hide: true, params: AgentParams } }, ({ params }, reply) =>
    send.page(reply, sessionPage(sessionOn(params.agent_id))),
  );

  http.get(
    '/agents/:agent_id/changes',
    { ...options, schema: { hide: true, params: AgentParams, querystring: ChangesQuery } },
    ({ params, query: { from, seq } }, reply) => {
      const session = sessionOn(params.agent_id);
      const recent = from === undefined ? undefined : storyOf(store.history, session, { from });
      // The recent turns may have outgrown a page, the card may have passed to another session, or an event that was
      // committed since the page last asked may belong to an earlier turn.
      const whole =
        !recent ||
        recent.first !== from ||
        store.events.page({ sessionId: session.id, afterSeq: seq }, 1, from).entries.length > 0;
      const story = whole ? storyOf(store.history, session, {}) : recent;
      return send.fragment(reply, 'agent/changes', { ...about(session), whole, story });
    },
  );

  http.get(
    '/sessions/:session_id',
    { ...options, schema: { hide: true, params: SessionParams, querystring: SessionQuery } },
    (request, reply) => {
      const [session, { before }] = [findSession(parts, request), request.query];
      if (before === undefined && isOnCard(session)) return reply.redirect(`/agents/${session.agentId}`);
      return send.page(reply, sessionPage(session, before));
    },
  );

  http.get(
    '/calls/:event_id',
    { ...options, schema: { hide: true, params: Type.Object({ event_id: EventId }) } },
    ({ params }, reply) => {
      const entry = store.events.get(params.event_id);
      const [call] = pairCalls(entry ? [entry] : []);
      if (!call) throw new Refusal(404, `There is no tool call ${params.event_id} in the log.`);
      return send.fragment(reply, 'agent/call-detail', { ...detailOf(call, null, WHOLE), whole: true });
    },
  );

  http.get('/insights', { ...options, schema: { hide: true, querystring: InsightsQuery } }, ({ query }, reply) => {
    const start = query.day ? new Date(`${query.day}T00:00`).getTime() : midnight(clock.now());
    if (start < 0 || start > clock.now())
      throw new Refusal(400, `day: expected one from 1970 to ${dayOf(clock.now())}`);
    const data = { ...insightsOf(parts, start, query.days ?? 7), periods: PERIODS, tools: context.tools() };
    return send.page(reply, { template: 'insights/page', title: 'Insights', tab: 'insights', data });
  });
}
