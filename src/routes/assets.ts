import { Type } from 'typebox';
import { Refusal } from '../errors.ts';
import { assets } from '../views/assets.ts';
import { compress, negotiateEncoding } from './compress.ts';
import type { Http } from './parts.ts';

/** They are public, because the sign-in page needs them. */
export function assetRoutes(http: Http): void {
  const compressed = new Map<string, Promise<Buffer>>();
  const params = Type.Object({ version: Type.String(), name: Type.String() });

  http.get(
    '/assets/:version/:name',
    { config: { access: 'public' }, schema: { hide: true, params } },
    (request, reply) => {
      const { version, name } = request.params;
      const asset = version === assets().version ? assets().files.get(name) : undefined;
      if (!asset) throw new Refusal(404, `There is no asset ${version}/${name}. Reload the page.`);
      const encoding = negotiateEncoding(reply);
      const key = `${encoding}/${name}`;
      const body = compressed.get(key) ?? compress(asset.text, encoding, 'best');
      compressed.set(key, body);
      reply.type(asset.type).header('cache-control', 'public, max-age=31536000, immutable');
      return body;
    },
  );
}
