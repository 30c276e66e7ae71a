import type { FastifyReply, FastifyRequest } from 'fastify';
import { type Static, Type } from 'typebox';
import { NamedPayloadSchema, PayloadSchema } from '../../hooks/payload.ts';
import type { HookInput, Ignored } from '../../hooks/receiver.ts';
import { SenderClocks } from '../../hooks/sender-clocks.ts';
import { HookStatusSchema } from '../../hooks/status.ts';
import { StateSchema } from '../../state/view-schema.ts';
import type { OwnChange } from '../../tracker/change.ts';
import { reads } from '../options.ts';
import type { Http, Parts } from '../parts.ts';
import { ErrorSchema } from '../plugins/errors.ts';
import { holdRoutes } from './holds.ts';
import { isFromScript, replyToScript } from './script.ts';
import { inputOf } from './sender.ts';

type Deps = Pick<
  Parts,
  'paths' | 'clock' | 'machines' | 'problems' | 'adapters' | 'hookStatus' | 'receive' | 'outbox' | 'control' | 'context'
>;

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

export async function hookRoutes(http: Http, deps: Deps): Promise<void> {
  const clocks = new SenderClocks();
  const take = (name?: string, cli?: string) => async (request: FastifyRequest, reply: FastifyReply) => {
    const input = (): HookInput => inputOf(request, { cli, name }, deps, clocks);
    if (isFromScript(request)) return replyToScript(request, reply, deps, input);
    return reply.send(replyTo(await deps.receive(input())));
  };
  http.register(holdRoutes, deps);

  // The receiver checks payloads, whichever way they come; the body schemas here only describe them.
  const options = { config: { access: 'report' }, validatorCompiler: () => () => true } as const;
  const response = { 200: ReplySchema, '4xx': ErrorSchema };

  for (const { name, slug } of deps.adapters.usual.hooks?.events ?? []) {
    const schema = { summary: `Takes a ${name} event`, body: PayloadSchema, response };
    http.post(`/hook/${slug}`, { ...options, schema }, take(name));
  }

  const schema = { summary: 'Takes any event, named by hook_event_name', body: NamedPayloadSchema, response };
  http.post('/hooks', { ...options, schema }, take());
  for (const { cli, label } of deps.adapters.all.filter(({ hooks }) => hooks)) {
    const summary = `Takes any event of ${label}, named by hook_event_name`;
    http.post(`/hooks/${cli}`, { ...options, schema: { ...schema, summary } }, take(undefined, cli));
  }

  const status = reads({ summary: 'How hooks have been arriving', response: { 200: HookStatusSchema } });
  http.get('/hook/status', status, () => deps.hookStatus.report());
}

function replyTo(change: OwnChange | Ignored): Static<typeof ReplySchema> {
  if ('ignored' in change) return { status: 'ignored', reason: change.ignored };
  const { session, entries, correlation = 'session_id' } = change;
  return {
    status: 'ok',
    agent_id: session?.cardId ?? null,
    state: session?.status.state ?? null,
    state_changed: entries.some(({ kind }) => kind === 'state-change'),
    is_new_agent: correlation === 'created',
    correlation_method: correlation,
  };
}
