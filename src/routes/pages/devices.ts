// The Devices page. A navigation carries no key, so the page is a frame that then posts for what it shows.

import formbody from '@fastify/formbody';
import type { FastifyReply } from 'fastify';
import { renderSVG } from 'uqr';
import { DeviceParams, NameBody } from '../api/devices.ts';
import { pairingLink, whyUnreachable } from '../pairing.ts';
import type { Http, PageParts } from '../parts.ts';
import { pageSender } from '../plugins/html.ts';

export async function devicePageRoutes(http: Http, deps: PageParts): Promise<void> {
  await http.register(formbody);
  const { devices } = deps;
  const send = pageSender(deps);
  const list = (reply: FastifyReply): Promise<FastifyReply> =>
    send.fragment(reply, 'devices/list', { devices: devices.all(), currentId: reply.request.caller.deviceId });

  http.get('/devices', { ...send.options, schema: { hide: true } }, (_, reply) =>
    send.page(reply, {
      template: 'devices/page',
      title: 'Devices',
      scripts: ['devices'],
      data: { whyUnreachable: whyUnreachable(deps), port: new URL(deps.listeners.url).port },
    }),
  );
  http.post('/devices', { schema: { hide: true } }, (_, reply) => list(reply));

  http.post('/devices/pair', { schema: { hide: true } }, async ({ caller }, reply) => {
    const link = await pairingLink(deps, caller);
    return send.fragment(reply, 'devices/code', { ...link, svg: renderSVG(link.url, { border: 4, ecc: 'M' }) });
  });

  const schema = { hide: true, params: DeviceParams };
  http.post('/devices/:id/rename', { schema: { ...schema, body: NameBody } }, async ({ params, body }, reply) => {
    await devices.rename(params.id, body.name);
    return send.fragment(reply, 'frame/toast', { words: 'Renamed' });
  });
  http.post('/devices/:id/revoke', { schema }, async ({ params }, reply) => {
    await devices.revoke(params.id);
    return list(reply);
  });
}
