// Who may do what. Everything that is not allowed here is refused.

import { isIP } from 'node:net';
import { commandLine } from '../../config/command-line.ts';
import type { Config } from '../../config/schema.ts';
import { HttpError } from '../../lib/errors.ts';
import type { Credential, Identity } from './credentials.ts';

/** What a route does. `public` is only for what a browser needs in order to sign in. */
export type Access = 'public' | 'read' | 'report' | 'act';

/** The TCP port, the hook script's Unix socket, or `server.ingest_listen`. */
export type ListenerName = 'main' | 'socket' | 'ingest';

export interface Caller extends Identity {
  listener: ListenerName;
  /** Both its address and the Host that it asked for are loopback, and nothing shows that it came through a proxy. */
  local: boolean;
}

const GRANTS: Record<Credential, Access[]> = {
  owner: ['read', 'report', 'act'],
  browser: ['read', 'report', 'act'],
  cookie: ['read'],
  ingest: ['report'],
};

const FORWARDING =
  /^(via|forwarded|x-forwarded-.+|x-real-ip|x-client-ip|true-client-ip|cf-connecting-ip|tailscale-.+)$/;

export const isForwarded = (headers: object): boolean => Object.keys(headers).some((name) => FORWARDING.test(name));

export const isLoopback = (host: string): boolean =>
  host === 'localhost' || host === '::1' || /^(::ffff:)?127(\.\d{1,3}){3}$/.test(host);

/** A Host header without its port and brackets. */
export const hostNameOf = (header: string): string =>
  header
    .toLowerCase()
    .replace(/:\d+$/, '')
    .replace(/^\[(.*)\]$/, '$1');

export const hasGrant = ({ credential }: Caller, access: Access): boolean =>
  credential !== undefined && GRANTS[credential].includes(access);

/** Loopback alone is not enough for what is in the user's files, since every user of this machine has that. */
export const maySeeSource = (caller: Caller): boolean => hasGrant(caller, 'read');

/** A page on another site can point its own name at us, but not an address. */
export function checkHost(host: string, { allowed_hosts, host: bound }: Config['server'], publicHost = bound): void {
  if (
    isLoopback(host) ||
    isIP(host) ||
    [bound, publicHost, ...allowed_hosts].some((allowed) => hostNameOf(allowed) === host)
  )
    return;
  throw new HttpError(
    403,
    `Host: "${host}" is not allowed. If it is yours, set server.public_url, or add it to server.allowed_hosts.`,
  );
}

export function checkOrigin(origin: string | undefined, hostHeader: string, publicOrigin?: string): void {
  const own = [publicOrigin, ...['http', 'https'].map((scheme) => `${scheme}://${hostHeader.toLowerCase()}`)];
  if (origin === undefined || own.includes(origin)) return;
  throw new HttpError(
    403,
    "Origin: expected the dashboard's own, and another site may not use Headspace. If this is your proxy's address, set server.public_url to it.",
  );
}

export function checkAccess(caller: Caller, access: Access, settings: Config['server']): void {
  const { listener, credential, local } = caller;
  if (listener === 'ingest' && access !== 'report')
    throw new HttpError(403, 'This address (server.ingest_listen) only takes reports.');
  if (access === 'public' || hasGrant(caller, access)) return;
  if (credential === 'ingest') throw new HttpError(403, 'The ingest token can only report events.');
  if (local && listener === 'main' && !settings.require_token && access !== 'act') return;
  const file = access === 'report' ? 'ingest-token' : 'token';
  throw new HttpError(
    401,
    `Authorization: expected "Bearer" and the text of the file "${file}" in Headspace's home. A browser signs in with "${commandLine('open')}".`,
  );
}
