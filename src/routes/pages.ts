import { agentsPageRoutes } from './agents-page.ts';
import { assetRoutes } from './assets.ts';
import { loggingPageRoutes } from './logging-page.ts';
import { pageSender } from './page-sender.ts';
import type { Http, Parts } from './parts.ts';
import { streamRoutes } from './stream.ts';

export function pageRoutes(http: Http, parts: Parts): void {
  const send = pageSender(parts);
  assetRoutes(http);
  streamRoutes(http, parts);
  agentsPageRoutes(http, parts);
  loggingPageRoutes(http, parts);
  http.get('/sign-in', { config: { access: 'public' }, schema: { hide: true } }, (_, reply) => send.signIn(reply));
}
