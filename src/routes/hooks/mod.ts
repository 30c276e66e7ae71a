import type { FastifyRequest } from 'fastify';
import { ModMessageSchema } from '../../features/control/mod-protocol.ts';
import { HttpError } from '../../lib/errors.ts';
import type { Http, Parts } from '../parts.ts';

type Deps = Pick<Parts, 'control'>;

/** Whoever polls here receives the user's prompts, so only the socket in the home serves it. */
export async function modRoutes(http: Http, { control: { mods } }: Deps): Promise<void> {
  http.addHook('onRequest', async ({ caller }: FastifyRequest) => {
    if (caller.listener !== 'socket')
      throw new HttpError(403, "A mod connects only by the socket in Headspace's home.");
  });
  const options = { schema: { hide: true, body: ModMessageSchema } };

  http.post('/mod/1/poll', options, async ({ body }, reply) => {
    const order = await mods.poll(body, (listener) => reply.raw.once('close', listener));
    return order ?? reply.code(204).send();
  });

  http.post('/mod/1/report', options, ({ body }, reply) => {
    mods.report(body);
    reply.code(204).send();
  });
}
