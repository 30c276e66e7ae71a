import { fastifyCookie } from '@fastify/cookie';
import type { FastifyReply, FastifyRequest } from 'fastify';
import fp from 'fastify-plugin';
import { commandLine } from '../../config/command-line.ts';
import { HttpError } from '../../lib/errors.ts';
import type { ActionOrigin } from '../../state/action.ts';
import type { Parts } from '../parts.ts';
import {
  type Access,
  type Caller,
  checkAccess,
  checkHost,
  checkOrigin,
  hostNameOf,
  isForwarded,
  isLoopback,
} from './access.ts';
import type { Identity } from './credentials.ts';

type Deps = Pick<Parts, 'config' | 'problems' | 'credentials' | 'devices' | 'listeners'>;

declare module 'fastify' {
  interface FastifyContextConfig {
    /** A route that does not say is treated as acting. */
    access?: Access;
    /** It is the same for everyone. Behind a proxy that we do not know of, a page needs its scripts to say so. */
    anyOrigin?: boolean;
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
export const trust = fp<Deps>(async (http, { config, problems, credentials, devices, listeners }) => {
  const outside = config.server.public_url ? new URL(config.server.public_url) : undefined;

  function identityOf(request: FastifyRequest): Identity {
    const { authorization, cookie } = request.headers;
    if (authorization && /^Bearer\b/i.test(authorization)) {
      const identity = credentials.ofBearer(authorization.slice('Bearer'.length).trim());
      if (!identity.credential)
        throw new HttpError(
          401,
          `Authorization: this token is not known here. A browser signs in with "${commandLine('open')}".`,
        );
      return identity;
    }
    const value = cookie && fastifyCookie.parse(cookie)[cookieName(request)];
    return value ? credentials.ofCookie(value) : { credential: undefined };
  }

  function isLocal({ headers, socket }: FastifyRequest): boolean {
    const host = headers.host?.toLowerCase() ?? '';
    if (!isLoopback(hostNameOf(host)) || !isLoopback(socket.remoteAddress ?? '')) return false;
    if (host === outside?.host || isForwarded(headers)) return false;
    if (!outside || headers.origin !== outside.origin) return true;
    // Most requests have no Origin, and those that come through this proxy cannot be told from this machine's own.
    if (!config.server.require_token)
      problems.report(
        'proxy',
        `The proxy at ${outside.origin} rewrites Host and adds no X-Forwarded-For, so whoever reaches it can read without a key. Mend that, or set server.require_token.`,
        { isPast: true },
      );
    return false;
  }

  /** A stream, a WebSocket or a long download ends when its browser is signed out. */
  function endWithDevice({ raw: { socket }, ws }: FastifyRequest, reply: FastifyReply, deviceId: number): void {
    const cancel = devices.revoked.subscribe((id) => id === deviceId && socket.destroy());
    (ws ? socket : reply.raw).once('close', cancel);
  }

  function identify(request: FastifyRequest): Caller {
    const listener = listeners.of(request.socket);
    // Only the user can enter the folder that the socket is in.
    if (listener === 'socket') return { listener, credential: 'owner', local: true };
    const { host = '', origin } = request.headers;
    const hostName = hostNameOf(host);
    // The ingest listener is reached under any proxy's name, and always wants a token.
    if (listener === 'main') checkHost(hostName, config.server, outside?.host);
    if (!request.routeOptions.config.anyOrigin) checkOrigin(origin, host, outside?.origin);
    return { listener, local: listener === 'main' && isLocal(request), ...identityOf(request) };
  }

  http.decorateRequest('caller');
  http.addHook('onRequest', (request, reply, done) => {
    request.caller = identify(request);
    checkAccess(request.caller, request.is404 ? 'read' : (request.routeOptions.config.access ?? 'act'), config.server);
    const { deviceId } = request.caller;
    if (deviceId !== undefined) devices.noteUse(deviceId, request.headers['user-agent']);
    if (deviceId !== undefined && request.method === 'GET') endWithDevice(request, reply, deviceId);
    done();
  });
  // A browser may have been revoked while its request's body was on the way.
  http.addHook('preValidation', (request, _, done) => {
    if (request.caller.deviceId !== undefined && request.body !== undefined) identityOf(request);
    done();
  });
});
