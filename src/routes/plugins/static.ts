import fastifyStatic from '@fastify/static';
import { Type } from 'typebox';
import { HttpError } from '../../lib/errors.ts';
import { allStyles, assetVersion, locateAsset } from '../../views/assets.ts';
import type { Http } from '../parts.ts';

const config = { access: 'public', anyOrigin: true } as const;

/** They are public, because the sign-in page needs them. */
export async function staticFiles(http: Http): Promise<void> {
  await http.register(fastifyStatic, { serve: false, maxAge: '365d', immutable: true });
  const schema = { hide: true, params: Type.Object({ version: Type.String(), '*': Type.String() }) };
  http.get('/assets/:version/*', { config, schema }, async ({ params }, reply) => {
    const { version, '*': name } = params;
    if (version !== assetVersion()) throw new HttpError(404, `There is no asset ${version}/${name}. Reload the page.`);
    if (name === 'styles.css')
      return reply
        .type('text/css; charset=utf-8')
        .header('cache-control', 'public, max-age=31536000, immutable')
        .send(allStyles());
    return reply.sendFile(...locateAsset(name));
  });
  // A browser knows each of these by its address, and a service worker sees only the pages below its own.
  const uncached = { maxAge: 0, immutable: false };
  http.get('/service-worker.js', { config, schema: { hide: true } }, (_, reply) =>
    reply.sendFile(...locateAsset('worker/service-worker.js'), uncached),
  );
  http.get('/manifest.webmanifest', { config, schema: { hide: true } }, (_, reply) =>
    reply.sendFile(...locateAsset('app/manifest.webmanifest'), uncached),
  );
  for (const name of ['icon-192.png', 'icon-512.png', 'badge.png'])
    http.get(`/${name}`, { config, schema: { hide: true } }, (_, reply) =>
      reply.sendFile(...locateAsset(`app/${name}`), uncached),
    );
}
