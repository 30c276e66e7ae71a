import { ECDH } from 'node:crypto';
import { Type } from 'typebox';
import { HttpError } from '../../lib/errors.ts';
import type { Subscription } from '../../store/devices.ts';

export const SubscriptionSchema = Type.Object({
  endpoint: Type.String({ maxLength: 2048, description: 'an https:// address of up to 2048 characters' }),
  keys: Type.Object({
    p256dh: Type.String({ maxLength: 100, description: 'a P-256 public key in base64url' }),
    auth: Type.String({ maxLength: 100, description: '16 bytes in base64url' }),
  }),
});

/** The part of a browser's subscription that is kept. Throws a 400 for one that no push could be sent to. */
export function checked({ endpoint, keys }: Subscription): Subscription {
  const url = URL.parse(endpoint);
  if (url?.protocol !== 'https:' || url.username || url.password)
    throw new HttpError(400, 'endpoint: expected an https:// address, with no user or password');
  const [point, secret] = [Buffer.from(keys.p256dh, 'base64url'), Buffer.from(keys.auth, 'base64url')];
  if (secret.length !== 16) throw new HttpError(400, 'keys.auth: expected 16 bytes in base64url');
  try {
    const p256dh = String(ECDH.convertKey(point, 'prime256v1', undefined, 'base64url', 'uncompressed'));
    if (p256dh) return { endpoint: url.href, keys: { p256dh, auth: secret.toString('base64url') } };
  } catch {
    // It is no point on the curve.
  }
  throw new HttpError(400, 'keys.p256dh: expected a P-256 public key in base64url');
}
