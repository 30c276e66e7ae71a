import { promisify } from 'node:util';
import { brotliCompress, constants, gzip } from 'node:zlib';
import type { FastifyReply } from 'fastify';

type Encoding = 'br' | 'gzip' | 'identity';

/** Chooses how to compress a reply, and says so in its headers. */
export function negotiateEncoding(reply: FastifyReply): Encoding {
  const accepted = (reply.request.headers['accept-encoding'] ?? '').split(',').map((name) => name.trim());
  const encoding = (['br', 'gzip'] as const).find((name) => accepted.includes(name));
  reply.header('vary', 'accept-encoding');
  if (encoding) reply.header('content-encoding', encoding);
  return encoding ?? 'identity';
}

/** Runs off the main thread, so that no hook waits for it. */
export async function compress(text: string, encoding: Encoding, effort: 'quick' | 'best'): Promise<Buffer> {
  if (encoding === 'identity') return Buffer.from(text);
  if (encoding === 'gzip') return promisify(gzip)(text);
  return promisify(brotliCompress)(text, { params: { [constants.BROTLI_PARAM_QUALITY]: effort === 'best' ? 9 : 4 } });
}
