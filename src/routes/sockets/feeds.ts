import type { Services } from '../../adapters/adapters.ts';
import { RELAY_PATH } from '../../features/relay/protocol.ts';
import { HttpError } from '../../lib/errors.ts';
import type { Http, Parts } from '../parts.ts';
import { hasGrant } from '../plugins/access.ts';
import { webSocketRoute } from '../plugins/web-socket.ts';
import { EventFeed } from './event-feed.ts';
import { SessionFeed } from './session-feed.ts';

type Deps = Omit<Services, 'paths' | 'env' | 'demo' | 'problems'> & Pick<Parts, 'control' | 'relay' | 'perform'>;

export async function socketRoutes(http: Http, deps: Deps): Promise<void> {
  const sessions = new SessionFeed(deps, deps.control.capture);
  const events = new EventFeed(deps, deps.perform);

  webSocketRoute(http, '/ws/sessions', {
    access: 'read',
    admit: () => sessions.clients.checkRoom(),
    open: (socket, request) => sessions.open(socket, request.socket),
  });

  webSocketRoute(http, '/ws/events', {
    access: 'read',
    admit: () => events.clients.checkRoom(),
    open: (socket, request) => events.open(socket, request.socket, hasGrant(request.caller, 'act')),
  });
  webSocketRoute(http, RELAY_PATH, {
    access: 'report',
    // A relay says which of its events are trusted, so even loopback needs a token.
    admit({ caller }) {
      if (!hasGrant(caller, 'report'))
        throw new HttpError(401, 'Authorization: expected "Bearer" and the text of the hub\'s file "ingest-token".');
    },
    open: (socket, request) => deps.relay.accept(socket, request.socket),
  });
}
