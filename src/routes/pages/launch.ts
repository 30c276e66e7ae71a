// The forms that start, resume and end sessions.

import { randomUUID } from 'node:crypto';
import formbody from '@fastify/formbody';
import type { FastifyReply } from 'fastify';
import { Type } from 'typebox';
import { HttpError } from '../../lib/errors.ts';
import { objectOf } from '../../lib/json.ts';
import type { Action } from '../../state/action.ts';
import { isCutOff, isStarting, keptPrompt, needOf } from '../../state/board.ts';
import type { Session } from '../../state/session.ts';
import { PromptSchema } from '../../state/task.ts';
import { agentNumber } from '../../views/format.ts';
import { taskChoices } from '../../views/new-task.ts';
import { NewTaskBody } from '../api/launch.ts';
import { findSession, MachineQuery, SessionParams, type SessionRequest } from '../find-session.ts';
import type { Http, PageParts } from '../parts.ts';
import { pageSender } from '../plugins/html.ts';
import { originOf } from '../plugins/trust.ts';

export async function launchPageRoutes(http: Http, deps: PageParts): Promise<void> {
  await http.register(formbody);
  const { tracker, present } = deps;
  const send = pageSender(deps);
  const schema = { hide: true, params: SessionParams, querystring: MachineQuery };
  const act = (request: SessionRequest, action: Action): ReturnType<typeof deps.perform> =>
    deps.perform(findSession(deps, request), action, originOf(request));
  const say = (reply: FastifyReply, words: string): unknown => send.fragment(reply, 'frame/toast', { words });

  // A form sends the fields that were left empty too, and a space that nobody can see.
  http.addHook('preValidation', async (request) => {
    const fields = Object.entries(objectOf(request.body)).map(([name, value]) => [
      name,
      typeof value === 'string' ? value.trim() : value,
    ]);
    request.body = Object.fromEntries(fields.filter(([, value]) => value !== ''));
  });

  // These two are posts, since a prompt that was kept and the list of folders are for the key's holder.
  http.post('/tasks/form', { schema: { hide: true } }, (_, reply) =>
    send.fragment(reply, 'launch/new-task', { ...taskChoices(deps), task: {}, id: randomUUID() }),
  );

  http.post('/sessions/:session_id/form', { schema }, (request, reply) => {
    const session = findSession(deps, request);
    const view = present.view(session);
    const prompt = keptPrompt(session);
    if (!view.display.failed_task) return send.fragment(reply, 'launch/resume', { session: view, prompt });
    const task = { ...view.display.failed_task, prompt, machine: session.machineId };
    return send.fragment(reply, 'launch/new-task', {
      ...taskChoices(deps),
      task,
      id: randomUUID(),
      replaces: session.cardId,
    });
  });

  const replacing = Type.Object({ replaces: Type.Optional(Type.Integer()) });
  http.post('/tasks', { schema: { hide: true, querystring: replacing, body: NewTaskBody } }, async (request, reply) => {
    const failed = tracker.card(request.query.replaces ?? 0);
    const { agent_id } = await deps.startTask(request.body, originOf(request));
    if (failed && needOf(failed) === 'error' && failed.status.state === 'ended')
      await deps.perform(failed, { kind: 'dismiss' }, originOf(request));
    return say(reply, `The task is on card ${agentNumber(Number(agent_id))}.`);
  });

  const withPrompt = Type.Object({ prompt: Type.Optional(PromptSchema) });
  http.post('/sessions/:session_id/resume', { schema: { ...schema, body: withPrompt } }, async (request, reply) => {
    const { agent_id } = await act(request, { kind: 'resume', prompt: request.body.prompt });
    // From another page, the user is taken to where it is coming up.
    const from = String(request.headers['hx-current-url']);
    if (URL.canParse(from) && new URL(from).pathname !== '/' && agent_id)
      reply.header('hx-redirect', `/agents/${agent_id}`);
    return reply.code(204).send();
  });

  http.post('/restore', { schema: { hide: true } }, async (request, reply) => {
    const { resumed, failed } = await deps.restore(originOf(request));
    const failures = failed.map(({ agent_id, message }) => ` Agent ${agentNumber(agent_id ?? 0)}: ${message}`);
    return say(reply, `Resumed ${resumed.length} of ${resumed.length + failed.length}.${failures.join('')}`);
  });

  http.post('/restore/dismiss', { schema: { hide: true } }, async (request, reply) => {
    const isDue = (session: Session): boolean => isCutOff(session) && !isStarting(session);
    await Promise.all(
      tracker
        .cards()
        .filter(isDue)
        .map((it) => deps.perform(it, { kind: 'dismiss' }, originOf(request))),
    );
    return say(reply, 'They can still be resumed from History.');
  });

  const asked = Type.Object({ confirmed: Type.Optional(Type.String()) });
  http.post('/sessions/:session_id/end', { schema: { ...schema, body: asked } }, async (request, reply) => {
    const { state } = findSession(deps, request).status;
    if (!request.body.confirmed && (state === 'processing' || state === 'waiting'))
      throw new HttpError(409, 'This session has just begun to work. Look at it again.');
    const { confirmed, detail = 'It was told to end, but is still running.' } = await act(request, { kind: 'end' });
    return say(reply, confirmed ? 'The session has ended.' : String(detail));
  });

  http.post('/sessions/:session_id/remove-worktree', { schema }, async (request, reply) => {
    await act(request, { kind: 'remove-worktree' });
    return say(reply, 'The worktree and its branch are removed.');
  });
}
