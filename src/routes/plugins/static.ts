import { constants } from 'node:zlib';
import send, { type SendOptions } from '@fastify/send';
import type { FastifyReply } from 'fastify';
import { Type } from 'typebox';
import { HttpError } from '../../lib/errors.ts';
import { allStyles, assetVersion, locateAsset } from '../../views/assets.ts';
import type { Http } from '../parts.ts';

const config = { access: 'public', anyOrigin: true } as const;

const FOR_EVER = { maxAge: '365d', immutable: true, lastModified: false };
// They are small and fetched once, so a tighter compression is worth its time.
const compress = { brotliOptions: { params: { [constants.BROTLI_PARAM_QUALITY]: 9 } } };

async function sendAsset(reply: FastifyReply, asset: string, options: SendOptions = {}): Promise<FastifyReply> {
  const [name, root] = locateAsset(asset);
  const { type, statusCode, headers, stream } = await send(reply.request.raw, encodeURI(name), { ...options, root });
  if (statusCode === 412 || statusCode === 416) return reply.code(statusCode).headers(headers).send(stream);
  if (type !== 'file') throw new HttpError(404, `There is no asset ${asset}.`);
  return reply.code(statusCode).headers(headers).send(stream);
}

/** They are public, because the sign-in page needs them. */
export async function staticFiles(http: Http): Promise<void> {
  const schema = { hide: true, params: Type.Object({ version: Type.String(), '*': Type.String() }) };
  http.get('/assets/:version/*', { config, schema, compress }, async ({ params }, reply) => {
    const { version, '*': name } = params;
    if (version !== assetVersion()) throw new HttpError(404, `There is no asset ${version}/${name}. Reload the page.`);
    if (name === 'styles.css')
      return reply
        .type('text/css; charset=utf-8')
        .header('cache-control', 'public, max-age=31536000, immutable')
        .send(allStyles());
    return sendAsset(reply, name, FOR_EVER);
  });
  // A browser knows each of these by its address, and a service worker sees only the pages below its own.

  http.get('/service-worker.js', { config, schema: { hide: true } }, (_, reply) =>
    sendAsset(reply, 'worker/service-worker.js'),
  );
  http.get('/manifest.webmanifest', { config, schema: { hide: true } }, (_, reply) =>
    sendAsset(reply, 'app/manifest.webmanifest'),
  );
  for (const name of ['icon-192.png', 'icon-512.png', 'badge.png'])
    http.get(`/${name}`, { config, schema: { hide: true } }, (_, reply) => sendAsset(reply, `app/${name}`));
}
