import { EventFeed } from '../sockets/event-feed.ts';
import { SessionFeed } from '../sockets/session-feed.ts';
import { hasGrant } from '../trust/policy.ts';
import type { Http, Parts } from './parts.ts';
import { webSocketRoute } from './web-socket.ts';

export function socketRoutes(http: Http, parts: Parts): void {
  const sessions = new SessionFeed(parts, parts.control.capture);
  const events = new EventFeed(parts, parts.perform);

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
}
