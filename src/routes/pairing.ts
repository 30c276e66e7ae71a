import { HttpError } from '../lib/errors.ts';
import type { Parts } from './parts.ts';
import { type Caller, hostNameOf, isLoopback } from './plugins/access.ts';

type Deps = Pick<Parts, 'config' | 'clock' | 'credentials' | 'listeners'>;

// A QR code is on show to whoever passes by.
const LIFETIME_MS = 5 * 60_000;

/** Why no other device could follow a link, if none could. */
export function whyUnreachable({ config, listeners }: Deps): string | undefined {
  if (config.server.public_url || !isLoopback(hostNameOf(new URL(listeners.url).host))) return undefined;
  return 'Headspace does not know an address at which a phone can reach it. Set server.public_url in config.yaml, and restart it.';
}

export async function pairingLink(deps: Deps, { deviceId }: Caller): Promise<{ url: string; expiresAt: number }> {
  const why = whyUnreachable(deps);
  if (why) throw new HttpError(409, `${why} docs/phone.md shows how, with Tailscale, with Caddy and on a LAN.`);
  const expiresAt = deps.clock.now() + LIFETIME_MS;
  return { url: deps.listeners.publicUrl + (await deps.credentials.signInPath(deviceId, expiresAt)), expiresAt };
}
