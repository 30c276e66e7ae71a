import { PassThrough } from 'node:stream';
import { constants } from 'node:zlib';
import type { RouteOptions } from '@fastify/compress';
import { HttpError } from '../../lib/errors.ts';
import { scopeIn } from '../../views/agents/crowd.ts';
import { sharedFailures } from '../../views/agents/failures.ts';
import { limitGauges } from '../../views/limits.ts';
import { Broadcast } from '../../views/live/broadcast.ts';
import { machinesView } from '../../views/logging/machines.ts';
import { statusView } from '../../views/logging/status.ts';
import { render } from '../../views/render.ts';
import type { Http, PageParts } from '../parts.ts';
import { maySeeSource } from '../plugins/access.ts';

// A browser needs one, however many tabs it has.
const MOST_STREAMS = 64;
// A page of the first release reads every unnamed message as JSON, and reloads at a version that is not its own.
const RELOAD_OLD_PAGE = 'data: {"version":"newer"}\n\n';

// Without the flush, a message would be held back until there were more.
const compress: RouteOptions['compress'] = {
  customTypes: /^text\/event-stream/,
  encodings: ['gzip'],
  zlibOptions: { flush: constants.Z_SYNC_FLUSH, level: 1 },
};

export async function streamRoutes(http: Http, deps: PageParts): Promise<void> {
  const { control } = deps;
  const broadcast = new Broadcast(deps, () => {
    const status = statusView(deps);
    return {
      'system-status': render('logging/status', status),
      machines: render('logging/machines', { machines: machinesView(deps) }),
      notices: render('agents/notices', status),
      failures: render('agents/failures', { causes: sharedFailures(deps) }),
      limits: render('frame/limits', { gauges: limitGauges(deps) }),
      away: render('control/header', { away: control.away.on }),
    };
  });
  control.away.changed.subscribe(() => broadcast.refresh());
  deps.importOffer.changed.subscribe(() => broadcast.refresh());
  http.addHook('preClose', async () => broadcast.close());

  http.get(
    '/stream',
    { config: { access: 'read' }, schema: { hide: true }, exposeHeadRoute: false, compress },
    ({ caller, url }, reply) => {
      if (broadcast.size >= MOST_STREAMS)
        throw new HttpError(503, `${MOST_STREAMS} streams are open, which is the limit.`);
      const body = new PassThrough();
      body.write(RELOAD_OLD_PAGE);
      if (!reply.raw.destroyed) broadcast.add(body, maySeeSource(caller), scopeIn(url));
      const headers = { 'cache-control': 'no-store, no-transform', 'x-accel-buffering': 'no' };
      return reply.type('text/event-stream').headers(headers).send(body);
    },
  );
}
