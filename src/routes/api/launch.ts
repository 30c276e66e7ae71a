import { type TProperties, Type } from 'typebox';
import type { JsonObject } from '../../lib/json.ts';
import { nullable } from '../../lib/schema.ts';
import type { Action } from '../../state/action.ts';
import { PromptSchema, TaskSchema } from '../../state/task.ts';
import { findSession, MachineQuery, SessionParams, type SessionRequest } from '../find-session.ts';
import { acts } from '../options.ts';
import type { Http, Parts } from '../parts.ts';
import { ErrorSchema } from '../plugins/errors.ts';
import { originOf } from '../plugins/trust.ts';

type Deps = Pick<Parts, 'store' | 'tracker' | 'machines' | 'perform' | 'startTask' | 'restore'>;

const closed = { additionalProperties: false };
const NAMED = { agent_id: nullable(Type.Integer()), session_id: Type.String() };

export const NewTaskBody = Type.Object({ ...TaskSchema.properties, ...MachineQuery.properties }, closed);

const replies = (fields: TProperties): JsonObject => ({
  200: Type.Object({ status: Type.Literal('ok'), ...fields }),
  '4xx': ErrorSchema,
});

export async function launchRoutes(http: Http, deps: Deps): Promise<void> {
  const act = async (request: SessionRequest, action: Action): Promise<JsonObject> => ({
    status: 'ok',
    ...(await deps.perform(findSession(deps, request), action, originOf(request))),
  });
  const ofSession = { params: SessionParams, querystring: MachineQuery };

  const start = acts({
    summary: 'Starts a session',
    description: "It answers once the session has a card. The session's `launch` then tells whether it has started.",
    querystring: MachineQuery,
    body: NewTaskBody,
    response: replies({ ...NAMED, session_id: nullable(Type.String({ description: 'Null if the CLI chooses it.' })) }),
  });
  http.post('/api/sessions', start, async (request) => ({
    status: 'ok',
    ...(await deps.startTask({ machine: request.query.machine, ...request.body }, originOf(request))),
  }));

  const restore = acts({
    summary: 'Resumes every cut-off session, three at a time, and answers when each has come up or failed',
    response: replies({
      resumed: Type.Array(Type.Object(NAMED)),
      failed: Type.Array(Type.Object({ ...NAMED, message: Type.String() })),
    }),
  });
  http.post('/api/restore', restore, async (request) => ({ status: 'ok', ...(await deps.restore(originOf(request))) }));

  const resume = acts({
    ...ofSession,
    summary: 'Starts an ended session again, as it was started and in its own folder',
    body: Type.Object({ prompt: Type.Optional(PromptSchema) }, closed),
    response: replies({ agent_id: NAMED.agent_id }),
  });
  http.post('/api/sessions/:session_id/resume', resume, (request) => act(request, { kind: 'resume', ...request.body }));

  const end = acts({
    ...ofSession,
    summary: "Ends a session's process in an orderly way, even in mid-turn",
    response: replies({
      confirmed: Type.Boolean({ description: 'Whether it was seen to exit in time' }),
      detail: Type.Optional(Type.String()),
    }),
  });
  http.post('/api/sessions/:session_id/end', end, (request) => act(request, { kind: 'end' }));

  const remove = acts({
    ...ofSession,
    summary: 'Removes the worktree and branch that Headspace made for an ended session, if nothing would be lost',
    response: replies({}),
  });
  http.post('/api/sessions/:session_id/remove-worktree', remove, (request) =>
    act(request, { kind: 'remove-worktree' }),
  );
}
