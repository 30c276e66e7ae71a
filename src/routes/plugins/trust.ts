import { fastifyCookie } from '@fastify/cookie';
import type { FastifyRequest } from 'fastify';
import fp from 'fastify-plugin';
import { commandLine } from '../../config/command-line.ts';
import { HttpError } from '../../lib/errors.ts';
import type { ActionOrigin } from '../../state/action.ts';
import type { Parts } from '../parts.ts';
import { type Access, type Caller, checkAccess, checkHost, checkOrigin, hostNameOf, isLoopback } from './access.ts';
import type { Credential } from './credentials.ts';

type Deps = Pick<Parts, 'config' | 'credentials' | 'listeners'>;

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

export const originOf = ({ caller }: FastifyRequest): ActionOrigin =>
  caller.credential === 'browser' ? 'dashboard' : 'api';

/** Checks Host, Origin and credentials before every route, stream and WebSocket. */
export const trust = fp<Deps>(async (http, { config, credentials, listeners }) => {
  function credentialOf(request: FastifyRequest): Credential | undefined {
    const { authorization, cookie } = request.headers;
    if (authorization && /^Bearer\b/i.test(authorization)) {
      const credential = credentials.ofBearer(authorization.slice('Bearer'.length).trim());
      if (!credential)
        throw new HttpError(
          401,
          `Authorization: this token is not known here. A browser signs in with "${commandLine('open')}".`,
        );
      return credential;
    }
    const value = cookie && fastifyCookie.parse(cookie)[cookieName(request)];
    return value ? credentials.ofCookie(value) : undefined;
  }

  function identify(request: FastifyRequest): Caller {
    const listener = listeners.of(request.socket);
    // Only the user can enter the folder that the socket is in.
    if (listener === 'socket') return { listener, credential: 'owner', local: true };
    const { host = '', origin } = request.headers;
    const hostName = hostNameOf(host);
    // The ingest listener is reached under any proxy's name, and always wants a token.
    if (listener === 'main') checkHost(hostName, config.server);
    checkOrigin(origin, host);
    const local = listener === 'main' && isLoopback(hostName) && isLoopback(request.socket.remoteAddress ?? '');
    return { listener, credential: credentialOf(request), local };
  }

  http.decorateRequest('caller');
  http.addHook('onRequest', (request, _reply, done) => {
    request.caller = identify(request);
    checkAccess(request.caller, request.is404 ? 'read' : (request.routeOptions.config.access ?? 'act'), config.server);
    done();
  });
});
