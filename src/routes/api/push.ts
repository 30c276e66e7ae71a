import { Type } from 'typebox';
import { SubscriptionSchema } from '../../features/push/subscription.ts';
import { HttpError } from '../../lib/errors.ts';
import { acts, reads } from '../options.ts';
import type { Http, Parts } from '../parts.ts';
import type { Caller } from '../plugins/access.ts';
import { ErrorSchema } from '../plugins/errors.ts';

type Deps = Pick<Parts, 'push'>;

const OK = { status: 'ok' } as const;
const status = Type.Literal('ok');
const response = { 200: Type.Object({ status }), '4xx': ErrorSchema };

function deviceOf({ deviceId }: Caller): number {
  if (deviceId === undefined)
    throw new HttpError(400, "Authorization: expected a signed-in browser's key, since this is about that browser");
  return deviceId;
}

export async function pushRoutes(http: Http, { push }: Deps): Promise<void> {
  const key = reads({
    summary: 'The public key that a browser subscribes with',
    response: { 200: Type.Object({ key: Type.String() }) },
  });
  http.get('/api/push/key', key, async () => ({ key: await push.publicKey() }));

  const subscribe = acts({
    summary: "Takes a browser's PushSubscription",
    body: SubscriptionSchema,
    response: { ...response, 200: Type.Object({ status, device_id: Type.Integer() }) },
  });
  http.post('/api/push/subscriptions', subscribe, async ({ caller, body }) => ({
    ...OK,
    device_id: await push.subscribe(caller.deviceId, body),
  }));

  http.delete(
    '/api/push/subscriptions',
    acts({ summary: "Ends this browser's pushes", response }),
    async ({ caller }) => {
      await push.unsubscribe(deviceOf(caller));
      return OK;
    },
  );

  http.post('/api/push/test', acts({ summary: 'Sends this browser a push now', response }), async ({ caller }) => {
    await push.test(deviceOf(caller));
    return OK;
  });

  // Being at a dashboard is part of reading.
  const body = Type.Object({
    tab: Type.String({ maxLength: 40 }),
    in_use: Type.Boolean(),
    order: Type.Optional(Type.Number()),
  });
  http.post('/presence', reads({ hide: true, body }), ({ body }) => {
    push.notePresence(body);
    return OK;
  });
}
