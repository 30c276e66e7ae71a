import { Readable } from 'node:stream';
import type { FastifyReply } from 'fastify';
import fp from 'fastify-plugin';
import { LARGEST_BODY } from '../../lib/json-body.ts';

const SMALL_BODY = 256 * 1024;

interface Claim {
  bytes: number;
  grant(): void;
}

/** Large bodies take turns to be read, so that together they need no more memory than the largest that is allowed. */
export const limits = fp(async (http) => {
  const claims = new Set<Claim>();

  function grantInOrder(): void {
    let total = 0;
    for (const { bytes, grant } of claims) {
      total += bytes;
      if (total > LARGEST_BODY) return;
      grant();
    }
  }

  const turnFor = (bytes: number, { raw }: FastifyReply): Promise<void> =>
    new Promise((grant) => {
      if (raw.destroyed) return grant();
      const claim = { bytes, grant };
      claims.add(claim);
      raw.once('close', () => {
        claims.delete(claim);
        grant();
        grantInOrder();
      });
      grantInOrder();
    });

  async function* paced(body: Readable, bytes: number, reply: FastifyReply): AsyncGenerator<Buffer> {
    let read = 0;
    for await (const chunk of body) {
      if (read <= SMALL_BODY && read + chunk.length > SMALL_BODY) await turnFor(bytes, reply);
      read += chunk.length;
      yield chunk;
    }
  }

  http.addHook('preParsing', ({ headers }, reply, body, done) => {
    const bytes = headers['transfer-encoding'] ? LARGEST_BODY : Number(headers['content-length'] ?? 0);
    if (bytes <= SMALL_BODY || bytes > LARGEST_BODY) return done(null, body);
    const stream = Readable.from(paced(body, bytes, reply), { objectMode: false });
    // Once it has refused a body, Fastify no longer listens for the end of its connection.
    done(
      null,
      stream.on('error', () => {}),
    );
  });
});
