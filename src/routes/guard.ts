import type { FastifyRequest } from 'fastify';
import { Refusal } from '../errors.ts';
import type { Credential } from '../trust/credentials.ts';
import {
  type Access,
  type Caller,
  checkAccess,
  checkHost,
  checkOrigin,
  hostNameOf,
  isLoopback,
} from '../trust/policy.ts';
import type { Http, Parts } from './parts.ts';

declare module 'fastify' {
  interface FastifyContextConfig {
    /** A route that does not say is treated as acting. */
    access?: Access;
  }
  interface FastifyRequest {
    caller: Caller;
  }
}

/** Cookies ignore ports, so each server on a host names its own. */
export const cookieName = (request: FastifyRequest): string => `headspace_${request.socket.localPort}`;

/** Checks Host, Origin and credentials before every route, stream and WebSocket. */
export function guardRoutes(http: Http, { config, credentials, entrances }: Parts): void {
  function credentialOf(request: FastifyRequest): Credential | undefined {
    const { authorization, cookie } = request.headers;
    if (authorization && /^Bearer\b/i.test(authorization)) {
      const credential = credentials.ofBearer(authorization.slice('Bearer'.length).trim());
      if (!credential)
        throw new Refusal(
          401,
          'Authorization: this token is not known here. A browser signs in with "headspace open".',
        );
      return credential;
    }
    const value = cookie && new RegExp(`(?:^|; *)${cookieName(request)}=([\\w-]+)`).exec(cookie)?.[1];
    return value ? credentials.ofCookie(value) : undefined;
  }

  function identify(request: FastifyRequest): Caller {
    const entrance = entrances.of(request.socket);
    // Only the user can enter the folder that the socket is in.
    if (entrance === 'socket') return { entrance, credential: 'owner', local: true };
    const { host = '', origin } = request.headers;
    const hostName = hostNameOf(host);
    // The second door is reached under any proxy's name, and always wants a token.
    if (entrance === 'main') checkHost(hostName, config.server);
    checkOrigin(origin, host);
    const local = entrance === 'main' && isLoopback(hostName) && isLoopback(request.socket.remoteAddress ?? '');
    return { entrance, credential: credentialOf(request), local };
  }

  http.decorateRequest('caller');
  http.addHook('onRequest', (request, _reply, done) => {
    request.caller = identify(request);
    checkAccess(request.caller, request.is404 ? 'read' : (request.routeOptions.config.access ?? 'act'), config.server);
    done();
  });
}
