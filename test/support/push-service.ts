import { createECDH, createPublicKey, randomBytes, verify } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:https';
import { buffer } from 'node:stream/consumers';
import ece from 'http_ece';
import { onTestFinished, vi } from 'vitest';

/** The claims of a VAPID header, if the key that it names has signed them. */
function claimsIn(authorization: string) {
  const [, head, claims, signature, key] = /^vapid t=([\w-]+)\.([\w-]+)\.([\w-]+), k=([\w-]+)$/.exec(authorization);
  const point = Buffer.from(key, 'base64url');
  const [x, y] = [point.subarray(1, 33), point.subarray(33)].map((half) => half.toString('base64url'));
  const publicKey = createPublicKey({ format: 'jwk', key: { kty: 'EC', crv: 'P-256', x, y } });
  const isSigned = verify(
    'sha256',
    Buffer.from(`${head}.${claims}`),
    { key: publicKey, dsaEncoding: 'ieee-p1363' },
    Buffer.from(signature, 'base64url'),
  );
  const read = (part: string) => JSON.parse(Buffer.from(part, 'base64url').toString());
  return isSigned ? { key, ...read(head), ...read(claims) } : undefined;
}

/** Stands in for a push service and the browser behind it. It gives the scripted replies in turn, and then 201. */
export async function pushService({ key, cert }, replies = []) {
  const browser = createECDH('prime256v1');
  const keys = { p256dh: browser.generateKeys('base64url'), auth: randomBytes(16).toString('base64url') };
  const pushes = [];
  const server = createServer({ key, cert }, async (request, response) => {
    const body = await buffer(request);
    const text = ece.decrypt(body, { version: 'aes128gcm', privateKey: browser, authSecret: keys.auth }).toString();
    const { headers, url: path } = request;
    pushes.push({ path, headers, body, text, message: JSON.parse(text), vapid: claimsIn(headers.authorization) });
    response.writeHead(...(replies.shift() ?? [201])).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const origin = `https://127.0.0.1:${server.address().port}`;
  return { origin, pushes, replies, subscription: { endpoint: `${origin}/push/secret`, expirationTime: null, keys } };
}

/** For an app in this process, which cannot be given another authority to trust once it runs. */
export function trustAnyCertificate() {
  vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  vi.stubEnv('NODE_TLS_REJECT_UNAUTHORIZED', '0');
}
