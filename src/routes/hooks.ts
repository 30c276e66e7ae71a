import type { FastifyReply, FastifyRequest } from 'fastify';
import { type Static, Type } from 'typebox';
import { CATALOGUE } from '../catalogue.ts';
import { NamedPayloadSchema, PayloadSchema } from '../hooks/payload.ts';
import type { Arrival, Reception } from '../hooks/receiver.ts';
import { SenderClocks } from '../hooks/sender-clocks.ts';
import { HookStatusSchema } from '../hooks/status.ts';
import { ErrorSchema, StateSchema } from '../present/schemas.ts';
import { isFromScript, replyToScript, signScriptReplies } from './hook-script.ts';
import type { Http, Parts } from './parts.ts';
import { arrivalOf } from './sender.ts';

const ReplySchema = Type.Union([
  Type.Object({
    status: Type.Literal('ok'),
    agent_id: Type.Union([Type.Integer(), Type.Null()]),
    state: Type.Union([StateSchema, Type.Null()]),
    state_changed: Type.Boolean(),
    is_new_agent: Type.Boolean(),
    correlation_method: Type.Enum(['session_id', 'process', 'working_directory', 'created']),
  }),
  Type.Object({ status: Type.Literal('ignored'), reason: Type.String() }),
]);

export function hookRoutes(http: Http, parts: Parts): void {
  const clocks = new SenderClocks();
  const take =
    (name: string | undefined) =>
    async (request: FastifyRequest, reply: FastifyReply): Promise<void> => {
      const arrival = (): Arrival => ({ name, ...arrivalOf(request, parts, clocks) });
      if (isFromScript(request)) return replyToScript(request, reply, parts, arrival);
      return reply.send(replyTo(await parts.receive(arrival())));
    };
  signScriptReplies(http);

  // The receiver checks payloads, whichever way they come; the body schemas here only describe them.
  const options = { config: { access: 'report' }, validatorCompiler: () => () => true } as const;
  const response = { 200: ReplySchema, '4xx': ErrorSchema };

  for (const { name, slug } of CATALOGUE) {
    const schema = { summary: `Takes a ${name} event`, body: PayloadSchema, response };
    http.post(`/hook/${slug}`, { ...options, schema }, take(name));
  }

  const schema = { summary: 'Takes any event, named by hook_event_name', body: NamedPayloadSchema, response };
  http.post('/hooks', { ...options, schema }, take(undefined));

  http.get(
    '/hook/status',
    {
      config: { access: 'read' },
      schema: { summary: 'How hooks have been arriving', response: { 200: HookStatusSchema } },
    },
    () => parts.hookStatus.report(),
  );
}

function replyTo(reception: Reception): Static<typeof ReplySchema> {
  if (reception.status === 'ignored') return reception;
  const { session, stateChanged, correlation } = reception;
  return {
    status: 'ok',
    agent_id: session?.agentId ?? null,
    state: session?.status.state ?? null,
    state_changed: stateChanged,
    is_new_agent: correlation === 'created',
    correlation_method: correlation,
  };
}
