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
    { config: { access: 'read' }, schema: { hide: true }, exposeHeadRoute: false },
    ({ caller, url }, reply) => {
      if (broadcast.size >= MOST_STREAMS)
        throw new HttpError(503, `${MOST_STREAMS} streams are open, which is the limit.`);
      reply.hijack();
      reply.raw.writeHead(200, {
        'content-type': 'text/event-stream',
        'cache-control': 'no-store, no-transform',
        'x-accel-buffering': 'no',
      });
      reply.raw.write(RELOAD_OLD_PAGE);
      if (!reply.raw.destroyed) broadcast.add(reply.raw, maySeeSource(caller), scopeIn(url));
    },
  );
}
