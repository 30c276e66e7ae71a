import { Type } from 'typebox';
import { marked } from '../../features/history/passage.ts';
import { projectLabels } from '../../state/project.ts';
import { storyOf } from '../../views/agent/story.ts';
import { cliFilter, filtersFor } from '../../views/logging/feed.ts';
import { conversationsFor, HistoryQuery } from '../api/history.ts';
import { findSession, ItemParams, MachineQuery } from '../find-session.ts';
import type { Http, PageParts } from '../parts.ts';
import { pageSender } from '../plugins/html.ts';

// Well within a page of turns, so that the page has the event and what led to it.
const EVENTS_AFTER = 60;

export async function historyPageRoutes(http: Http, deps: PageParts): Promise<void> {
  const { store, present, machines } = deps;
  const send = pageSender(deps);

  http.get('/history', { ...send.options, schema: { hide: true, querystring: HistoryQuery } }, ({ query }, reply) => {
    const { conversations, next } = conversationsFor(deps, query);
    const clis = cliFilter(deps, query.cli);
    const labelOf = projectLabels(conversations.map(({ session }) => session));
    const rows = conversations.map(({ session, turns, match }) => ({
      session: present.view(session),
      project: labelOf(session),
      cli: clis && deps.adapters.of(session).label,
      turns,
      passage: match && marked(match.text, query.q ?? ''),
      eventId: match?.eventId,
    }));
    const given = Object.entries({ ...query, before: next }).flatMap(([name, value]) =>
      value ? [[name, String(value)]] : [],
    );
    const showsMachine = machines.all().length > 1;
    const filters = filtersFor(query, deps).filter(
      ({ name }) => name === 'project' || (name === 'machine' && showsMachine),
    );
    const data = {
      rows,
      query,
      filters: clis ? [...filters, clis] : filters,
      showsMachine,
      lacksSome: deps.importOffer.owed() !== undefined,
      more: next && `/history?${new URLSearchParams(Object.fromEntries(given))}`,
    };
    return send.page(reply, {
      template: 'history/page',
      title: 'History',
      tab: 'history',
      scripts: ['launching', 'history'],
      data,
    });
  });

  const params = Type.Object({
    ...ItemParams.properties,
    id: Type.Integer({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER }),
  });
  http.get(
    '/sessions/:session_id/events/:id',
    { ...send.options, schema: { hide: true, params, querystring: MachineQuery } },
    (request, reply) => {
      const [session, { id }] = [findSession(deps, request), request.params];
      const before = store.conversations.pageEndAfter(session, id, EVENTS_AFTER);
      const { settled, recent } = storyOf(deps, session, { before });
      const turn = [...settled, ...recent].findLast(({ entry }) => entry.id <= id);
      const query = new URLSearchParams({ machine: session.machineId, ...(before && { before: String(before) }) });
      return reply.redirect(
        `/sessions/${encodeURIComponent(session.id)}?${query}${turn ? `#turn-${turn.entry.id}` : ''}`,
      );
    },
  );
}
