import { assetRoutes } from './assets.ts';
import { pageSender } from './page-sender.ts';
import type { Http, Parts } from './parts.ts';

export function pageRoutes(http: Http, parts: Parts): void {
  const send = pageSender(parts);
  assetRoutes(http);
  http.get('/sign-in', { config: { access: 'public' }, schema: { hide: true } }, (_, reply) => send.signIn(reply));
}
