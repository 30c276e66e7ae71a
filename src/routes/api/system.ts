import { fastifyCookie } from '@fastify/cookie';
import { Type } from 'typebox';
import { VERSION } from '../../config/version.ts';
import { IsoTime } from '../../lib/schema.ts';
import { isoTime } from '../../lib/text.ts';
import { acts, reads } from '../options.ts';
import type { Http, Parts } from '../parts.ts';
import { ErrorSchema } from '../plugins/errors.ts';
import { cookieName } from '../plugins/trust.ts';

type Deps = Pick<Parts, 'clock' | 'machines' | 'credentials' | 'listeners'>;

const COOKIE = { path: '/', maxAge: 365 * 86_400, httpOnly: true, sameSite: 'strict' } as const;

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
  http.get('/api/machines', reads({ summary: 'This machine, and those that report to it', response }), () => ({
    machines: machines.all().map(({ id, label, kind, online, lastSeenAt }) => ({
      machine: label,
      machine_id: id,
      kind,
      online,
      last_seen_at: isoTime(kind === 'local' ? clock.now() : lastSeenAt),
    })),
  }));
  const [text, status] = [Type.String(), Type.Literal('ok')];
  const health = reads({
    summary: 'Answers once the watchers run',
    response: { 200: Type.Object({ status, version: text, pid: Type.Integer(), url: text }) },
  });
  http.get('/health', health, () => ({ status: status.const, version: VERSION, pid: process.pid, url: listeners.url }));

  http.get('/openapi.json', reads({ hide: true }), () => http.swagger());

  const link = acts({
    summary: 'Makes a link that signs one browser in, once',
    response: { 200: Type.Object({ url: text }), '4xx': ErrorSchema },
  });
  http.post('/api/sign-in-links', link, async () => ({ url: listeners.url + (await credentials.signInPath()) }));

  const schema = {
    summary: "Trades a sign-in link's code for a browser's key",
    body: Type.Object({ code: Type.String({ description: "a sign-in link's code" }) }),
    response: { 200: Type.Object({ key: text }), '4xx': ErrorSchema },
  };
  http.post('/api/keys', { config: { access: 'public' }, bodyLimit: 1024, schema }, async (request, reply) => {
    const { key, cookie } = await credentials.redeem(request.body.code);
    reply.setCookie(cookieName(request), cookie, COOKIE);
    return { key };
  });
}
