import { Readable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Type } from 'typebox';
import { Refusal } from '../errors.ts';
import type { EventFilter } from '../store/event-queries.ts';
import { feedView, filtersFor } from '../views/logging/feed.ts';
import { statusView } from '../views/logging/status.ts';
import { EventFilterQuery, eventFilterFrom } from './event-filter.ts';
import { pageSender } from './page-sender.ts';
import type { Http, Parts } from './parts.ts';

const PAGE_SIZE = 100;

const position = Type.Optional(Type.Integer({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER }));
const RowsQuery = Type.Object({ ...EventFilterQuery.properties, before: position, after: position });

export function loggingPageRoutes(http: Http, parts: Parts): void {
  const { store, machines, hookStatus, present } = parts;
  const send = pageSender(parts);
  const { config } = send.options;
  const filtered = { hide: true, querystring: EventFilterQuery };

  http.get('/logging', { ...send.options, schema: filtered }, ({ query }, reply) => {
    const data = {
      status: statusView(hookStatus.report(), parts),
      filters: filtersFor(query, parts),
      search: query.q,
      feed: feedView(store.events.page(eventFilterFrom(query, machines), PAGE_SIZE), parts),
    };
    return send.page(reply, { template: 'logging/page', title: 'Logging', tab: 'logging', data });
  });

  // `before` pages back by id. `after` gives what was committed since, which may belong anywhere in time.
  http.get('/logging/rows', { config, schema: { hide: true, querystring: RowsQuery } }, ({ query }, reply) => {
    const page = store.events.page(
      { ...eventFilterFrom(query, machines), afterSeq: query.after },
      PAGE_SIZE,
      query.before,
    );
    return send.fragment(reply, 'logging/rows', feedView(page, parts));
  });

  const params = Type.Object({ id: Type.Integer() });
  http.get('/logging/rows/:id', { config, schema: { hide: true, params } }, ({ params: { id } }, reply) => {
    const entry = store.events.get(id);
    if (!entry) throw new Refusal(404, 'This event has been pruned from the history.');
    return send.fragment(reply, 'logging/event', { event: present.event(entry), machineId: entry.machineId });
  });

  /** A page at a time, with a pause after each in which hooks are answered. */
  async function* jsonLines(filter: EventFilter): AsyncGenerator<string> {
    for (let before: number | null | undefined; before !== null; await nextTurn()) {
      const { entries, next } = store.events.page(filter, PAGE_SIZE, before);
      yield entries.map((entry) => `${JSON.stringify(present.event(entry))}\n`).join('');
      before = next;
    }
  }

  http.get('/logging/export', { config, schema: filtered, exposeHeadRoute: false }, ({ query }, reply) =>
    reply
      .type('application/x-ndjson; charset=utf-8')
      .header('content-disposition', 'attachment; filename="headspace-events.jsonl"')
      .send(Readable.from(jsonLines(eventFilterFrom(query, machines)), { objectMode: false })),
  );
}
