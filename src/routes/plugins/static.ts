import fastifyStatic from '@fastify/static';
import { Type } from 'typebox';
import { HttpError } from '../../lib/errors.ts';
import { allStyles, assetVersion, locateAsset } from '../../views/assets.ts';
import type { Http } from '../parts.ts';

/** They are public, because the sign-in page needs them. */
export async function staticFiles(http: Http): Promise<void> {
  await http.register(fastifyStatic, { serve: false, maxAge: '365d', immutable: true });
  const schema = { hide: true, params: Type.Object({ version: Type.String(), '*': Type.String() }) };
  http.get('/assets/:version/*', { config: { access: 'public' }, schema }, async ({ params }, reply) => {
    const { version, '*': name } = params;
    if (version !== assetVersion()) throw new HttpError(404, `There is no asset ${version}/${name}. Reload the page.`);
    if (name === 'styles.css')
      return reply
        .type('text/css; charset=utf-8')
        .header('cache-control', 'public, max-age=31536000, immutable')
        .send(allStyles());
    return reply.sendFile(...locateAsset(name));
  });
}
