import { fastifyCookie } from '@fastify/cookie';
import { Type } from 'typebox';
import { VERSION } from '../../config/version.ts';
import { IsoTime } from '../../lib/schema.ts';
import { isoTime } from '../../lib/text.ts';
import type { Http, Parts } from '../parts.ts';
import { ErrorSchema } from '../plugins/errors.ts';
import { cookieName } from '../plugins/trust.ts';

type Deps = Pick<Parts, 'clock' | 'machines' | 'credentials' | 'listeners'>;

const YEAR_SECONDS = 365 * 86_400;

const MachineSchema = Type.Object({
  machine: Type.String({ description: 'Its label, which no other machine here has.' }),
  machine_id: Type.String(),
  kind: Type.Enum(['local', 'remote', 'relay']),
  online: Type.Boolean({ description: 'False for a relay that is not connected.' }),
  last_seen_at: IsoTime,
});

export async function systemRoutes(http: Http, { credentials, listeners, machines, clock }: Deps): Promise<void> {
  http.register(fastifyCookie);

  const response = { 200: Type.Object({ machines: Type.Array(MachineSchema) }) };
  const schema = { summary: 'This machine, and those that report to it', response };
  http.get('/api/machines', { config: { access: 'read' }, schema }, () => ({
    machines: machines.all().map(({ id, label, kind, online, lastSeenAt }) => ({
      machine: label,
      machine_id: id,
      kind,
      online,
      last_seen_at: isoTime(kind === 'local' ? clock.now() : lastSeenAt),
    })),
  }));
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
    () => ({ status: 'ok' as const, version: VERSION, pid: process.pid, url: listeners.url }),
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
    () => ({ url: listeners.url + credentials.signInPath() }),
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
      reply.setCookie(cookieName(request), cookie, {
        path: '/',
        maxAge: YEAR_SECONDS,
        httpOnly: true,
        sameSite: 'strict',
      });
      return { key };
    },
  );
}
