import { Readable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Static, Type } from 'typebox';
import { HttpError } from '../../lib/errors.ts';
import type { EventFilter } from '../../store/event-queries.ts';
import { FEED_PAGE, feedView, filtersFor } from '../../views/logging/feed.ts';
import { machinesView } from '../../views/logging/machines.ts';
import { statusView } from '../../views/logging/status.ts';
import { EventFilterQuery, eventFilterFrom } from '../event-filter.ts';
import type { Http, PageParts } from '../parts.ts';
import { pageSender } from '../plugins/html.ts';

const position = Type.Optional(Type.Integer({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER }));
const RowsQuery = Type.Object({ ...EventFilterQuery.properties, before: position, after: position });

export async function loggingRoutes(http: Http, deps: PageParts): Promise<void> {
  const { store, machines, present } = deps;
  const send = pageSender(deps);
  const { config } = send.options;
  const filtered = { hide: true, querystring: EventFilterQuery };

  function rowsFor({ before, after, ...filters }: Static<typeof RowsQuery>): object {
    const page = store.events.page({ ...eventFilterFrom(filters, machines), afterSeq: after }, FEED_PAGE, before);
    return { ...feedView(page, deps), filtered: Object.keys(filters).length > 0 };
  }

  http.get('/logging', { ...send.options, schema: filtered }, ({ query }, reply) => {
    const data = {
      status: statusView(deps),
      machines: machinesView(deps),
      filters: filtersFor(query, deps),
      search: query.q,

      feed: rowsFor(query),
    };
    return send.page(reply, {
      template: 'logging/page',
      title: 'Logging',
      tab: 'logging',
      scripts: ['feed-filters'],
      data,
    });
  });

  // `before` pages back by id. `after` gives what was committed since, which may belong anywhere in time.
  http.get('/logging/rows', { config, schema: { hide: true, querystring: RowsQuery } }, ({ query }, reply) => {
    const template = query.before !== undefined ? 'older' : query.after !== undefined ? 'newer' : 'newest';
    return send.fragment(reply, `logging/${template}`, rowsFor(query));
  });

  const params = Type.Object({ id: Type.Integer() });
  http.get('/logging/rows/:id', { config, schema: { hide: true, params } }, ({ params: { id } }, reply) => {
    const entry = store.events.get(id);
    if (!entry) throw new HttpError(404, 'This event has been pruned from the history.');
    return send.fragment(reply, 'logging/event', { event: present.event(entry), machineId: entry.machineId });
  });

  /** A page at a time, with a pause after each in which hooks are answered. */
  async function* jsonLines(filter: EventFilter): AsyncGenerator<string> {
    for (let before: number | null | undefined; before !== null; await nextTurn()) {
      const { entries, next } = store.events.page(filter, FEED_PAGE, before);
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
