import compress from '@fastify/compress';
import type { Http, PageParts } from '../parts.ts';
import { pageSender } from '../plugins/html.ts';
import { staticFiles } from '../plugins/static.ts';
import { actionRoutes } from './actions.ts';
import { agentRoutes } from './agent.ts';
import { boardRoutes } from './board.ts';
import { insightsRoutes } from './insights.ts';
import { loggingRoutes } from './logging.ts';
import { streamRoutes } from './stream.ts';

/** All that a browser asks for. Only this is compressed: hooks and the API mostly stay on this machine. */
export async function pageRoutes(http: Http, parts: PageParts): Promise<void> {
  await http.register(compress, { encodings: ['br', 'gzip'], globalDecompression: false });
  http.register(staticFiles);
  for (const routes of [streamRoutes, boardRoutes, loggingRoutes, agentRoutes, insightsRoutes, actionRoutes])
    http.register(routes, parts);
  const { signIn } = pageSender(parts);
  http.get('/sign-in', { config: { access: 'public' }, schema: { hide: true } }, (_, reply) => signIn(reply));
}
