import { Type } from 'typebox';
import { ErrorSchema } from '../present/schemas.ts';
import { VERSION } from '../version.ts';
import { cookieName } from './guard.ts';
import type { Http, Parts } from './parts.ts';

const YEAR_SECONDS = 365 * 86_400;

export function systemRoutes(http: Http, { credentials, entrances }: Parts): void {
  http.get(
    '/health',
    {
      config: { access: 'read' },
      schema: {
        summary: 'Answers once the watchers run',
        response: {
          200: Type.Object({
            status: Type.Literal('ok'),
            version: Type.String(),
            pid: Type.Integer(),
            url: Type.String(),
          }),
        },
      },
    },
    () => ({ status: 'ok' as const, version: VERSION, pid: process.pid, url: entrances.url }),
  );

  http.get('/openapi.json', { config: { access: 'read' }, schema: { hide: true } }, () => http.swagger());

  http.post(
    '/api/sign-in-links',
    {
      config: { access: 'act' },
      schema: {
        summary: 'Makes a link that signs one browser in, once',
        response: { 200: Type.Object({ url: Type.String() }), '4xx': ErrorSchema },
      },
    },
    () => ({ url: entrances.url + credentials.signInPath() }),
  );

  http.post(
    '/api/keys',
    {
      config: { access: 'public' },
      bodyLimit: 1024,
      schema: {
        summary: "Trades a sign-in link's code for a browser's key",
        body: Type.Object({ code: Type.String({ description: "a sign-in link's code" }) }),
        response: { 200: Type.Object({ key: Type.String() }), '4xx': ErrorSchema },
      },
    },
    async (request, reply) => {
      const { key, cookie } = await credentials.redeem(request.body.code);
      reply.header(
        'set-cookie',
        `${cookieName(request)}=${cookie}; Path=/; Max-Age=${YEAR_SECONDS}; HttpOnly; SameSite=Strict`,
      );
      return { key };
    },
  );
}
