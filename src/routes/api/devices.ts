// Signing browsers in and out.

import { fastifyCookie } from '@fastify/cookie';
import { Type } from 'typebox';
import { LONGEST_NAME } from '../../features/push/devices.ts';
import { IsoTime } from '../../lib/schema.ts';
import { isoTime } from '../../lib/text.ts';
import { acts } from '../options.ts';
import { pairingLink } from '../pairing.ts';
import type { Http, Parts } from '../parts.ts';
import { ErrorSchema } from '../plugins/errors.ts';
import { cookieName } from '../plugins/trust.ts';

type Deps = Pick<Parts, 'config' | 'clock' | 'credentials' | 'devices' | 'listeners'>;

const COOKIE = { path: '/', maxAge: 365 * 86_400, httpOnly: true, sameSite: 'strict' } as const;

export const DeviceParams = Type.Object({ id: Type.Integer({ description: "a device's id" }) });
export const NameBody = Type.Object({
  name: Type.String({ maxLength: LONGEST_NAME, description: `a name of up to ${LONGEST_NAME} characters` }),
});

const DeviceSchema = Type.Object({
  id: Type.Integer(),
  name: Type.String(),
  created_at: IsoTime,
  last_seen_at: IsoTime,
  push: Type.Boolean({ description: 'It has subscribed to pushes.' }),
  current: Type.Boolean({ description: 'It is the one that asks.' }),
});

export async function deviceRoutes(http: Http, deps: Deps): Promise<void> {
  const { credentials, devices, listeners } = deps;
  http.register(fastifyCookie);
  const text = Type.String();

  const link = acts({
    summary: 'Makes a link that signs one browser in, once',
    response: { 200: Type.Object({ url: text, local_url: text }), '4xx': ErrorSchema },
  });
  http.post('/api/sign-in-links', link, async ({ caller }) => {
    const path = await credentials.signInPath(caller.deviceId);
    return { url: listeners.publicUrl + path, local_url: listeners.url + path };
  });

  const pairing = acts({
    summary: 'Makes a sign-in link for another device, which expires in minutes',
    response: { 200: Type.Object({ url: text, expires_at: IsoTime }), '4xx': ErrorSchema },
  });
  http.post('/api/pairing-links', pairing, async ({ caller }) => {
    const { url, expiresAt } = await pairingLink(deps, caller);
    return { url, expires_at: isoTime(expiresAt) };
  });

  const schema = {
    summary: "Trades a sign-in link's code for a browser's key",
    body: Type.Object({
      code: Type.String({ description: "a sign-in link's code" }),
      replaces: Type.Optional(Type.String({ description: 'the key that this browser has had' })),
    }),
    response: { 200: Type.Object({ key: text }), '4xx': ErrorSchema },
  };
  http.post('/api/keys', { config: { access: 'public' }, bodyLimit: 1024, schema }, async (request, reply) => {
    const { body, headers } = request;
    const { key, cookie } = await credentials.redeem(body.code, headers['user-agent'], body.replaces);
    reply.setCookie(cookieName(request), cookie, { ...COOKIE, secure: headers.origin?.startsWith('https:') });
    return { key };
  });

  const list = acts({
    summary: 'The browsers that are signed in, the one used last first',
    response: { 200: Type.Object({ devices: Type.Array(DeviceSchema) }), '4xx': ErrorSchema },
  });
  http.get('/api/devices', list, ({ caller }) => ({
    devices: devices.all().map(({ id, name, createdAt, lastSeenAt, push }) => ({
      id,
      name,
      created_at: isoTime(createdAt),
      last_seen_at: isoTime(lastSeenAt),
      push: push !== null,
      current: id === caller.deviceId,
    })),
  }));

  const ofDevice = {
    params: DeviceParams,
    response: { 200: Type.Object({ status: Type.Literal('ok') }), '4xx': ErrorSchema },
  };
  http.patch(
    '/api/devices/:id',
    acts({ ...ofDevice, summary: 'Renames a device', body: NameBody }),
    async ({ params, body }) => {
      await devices.rename(params.id, body.name);
      return { status: 'ok' } as const;
    },
  );
  const revoke = acts({ ...ofDevice, summary: 'Signs a browser out: its keys, streams, unused links and pushes end' });
  http.delete('/api/devices/:id', revoke, async ({ params }) => {
    await devices.revoke(params.id);
    return { status: 'ok' } as const;
  });
}
