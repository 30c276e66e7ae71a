import compress from '@fastify/compress';
import type { FastifyError } from 'fastify';
import { HttpError } from '../../lib/errors.ts';
import type { Http, PageParts } from '../parts.ts';
import { inPageWording } from '../plugins/errors.ts';
import { pageSender } from '../plugins/html.ts';
import { staticFiles } from '../plugins/static.ts';
import { actionRoutes } from './actions.ts';
import { agentRoutes } from './agent.ts';
import { boardRoutes } from './board.ts';
import { changesPageRoutes } from './changes.ts';
import { devicePageRoutes } from './devices.ts';
import { historyPageRoutes } from './history.ts';
import { insightsRoutes } from './insights.ts';
import { launchPageRoutes } from './launch.ts';
import { loggingRoutes } from './logging.ts';
import { streamRoutes } from './stream.ts';

/** All that a browser asks for. Only this is compressed: hooks and the API mostly stay on this machine. */
export async function pageRoutes(http: Http, parts: PageParts): Promise<void> {
  await http.register(compress, { encodings: ['br', 'gzip'], globalDecompression: false });
  http.setErrorHandler((error: FastifyError) => {
    throw inPageWording(error);
  });
  http.register(staticFiles);
  for (const routes of [
    streamRoutes,
    boardRoutes,
    loggingRoutes,
    agentRoutes,
    changesPageRoutes,
    historyPageRoutes,
    insightsRoutes,
    actionRoutes,
    launchPageRoutes,
    devicePageRoutes,
  ])
    http.register(routes, parts);
  const { signIn, options } = pageSender(parts);
  http.get('/*', { ...options, schema: { hide: true } }, ({ headers, url }, reply) => {
    if (!headers.accept?.includes('text/html') || url.startsWith('/api/')) return reply.callNotFound();
    throw new HttpError(404, 'There is no page at this address.');
  });
  http.get('/sign-in', { config: { access: 'public' }, schema: { hide: true } }, (_, reply) => signIn(reply));
}
