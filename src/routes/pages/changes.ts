// The Changes page. A navigation carries no key, so the page is a frame that then posts for what it shows.

import formbody from '@fastify/formbody';
import { type Static, Type } from 'typebox';
import { CommentsSchema, promptFor } from '../../features/review/comments.ts';
import { HttpError } from '../../lib/errors.ts';
import { parseObject } from '../../lib/json.ts';
import { checkerFor } from '../../lib/validate.ts';
import { LONGEST_TEXT } from '../../state/action.ts';
import { type PatchQuestion, PatchQuestionSchema } from '../../state/changes.ts';
import { isLive, type Session } from '../../state/session.ts';
import { fileRows } from '../../views/review/files.ts';
import { drawPatch } from '../../views/review/patch.ts';
import { findSession, MachineQuery, SessionParams } from '../find-session.ts';
import type { Http, PageParts } from '../parts.ts';
import { hasGrant } from '../plugins/access.ts';
import { pageSender } from '../plugins/html.ts';
import { originOf } from '../plugins/trust.ts';
import { AgentParams } from './agent.ts';

const { Optional } = Type;
const Layout = Optional(Type.Enum(['unified', 'split']));
const View = Type.Object({ scope: Optional(Type.Enum(['all', 'uncommitted'])), layout: Layout });

export async function changesPageRoutes(http: Http, deps: PageParts): Promise<void> {
  await http.register(formbody);
  const { tracker, present } = deps;
  const send = pageSender(deps);
  const schema = { hide: true, params: SessionParams, querystring: MachineQuery };
  const checkComments = checkerFor(CommentsSchema, 'comments');

  /** What cannot be read is told in its place, and the rest is still shown. */
  const orReason = <Value>(reading: Promise<Value>): Promise<Value | { reason: string }> =>
    reading.catch((error) => (error instanceof HttpError ? { reason: error.message } : Promise.reject(error)));

  const patchView = (session: Session, question: PatchQuestion, layout = 'unified'): Promise<object> =>
    orReason(
      deps
        .readerFor(session)
        .patch(session, question)
        .then(async ({ text, isCut }) => ({
          rows: await drawPatch(question.path, text, layout === 'split'),
          isCut,
          layout,
        })),
    );

  async function listView(
    session: Session,
    { scope, layout = 'unified' }: { scope?: string; layout?: string },
  ): Promise<object> {
    const changes = await orReason(deps.readerFor(session).changes(session, scope === 'uncommitted'));
    if ('reason' in changes) return changes;
    const { rows, isCutShort } = fileRows(changes);
    const files = rows.map(async (row) => {
      const question = {
        path: row.path,
        ...(changes.base && { base: changes.base }),
        ...(row.renamed_from && { from: row.renamed_from }),
      };
      return { ...row, question, patch: row.isFirst && (await patchView(session, question, layout)) };
    });
    return { session: present.view(session), changes, layout, isCutShort, files: await Promise.all(files) };
  }

  /** The page belongs to a card, whose session changes at /clear. */
  function sessionOn({ agent_id }: { agent_id: number }): Session {
    const session = tracker.card(agent_id);
    if (!session) throw new HttpError(404, `There is no agent ${agent_id}.`);
    return session;
  }

  const page = { ...send.options, schema: { hide: true, params: AgentParams, querystring: View } };
  http.get('/agents/:agent_id/changes', page, async ({ params, query, caller }, reply) => {
    const session = sessionOn(params);
    const list = hasGrant(caller, 'act') && (await listView(session, query));
    const data = { session: present.view(session), scope: query.scope, list };
    return send.page(reply.code(caller.credential ? 200 : 401), {
      template: 'review/page',
      title: 'Changes',
      tab: 'agents',
      scripts: ['review'],
      data,
    });
  });

  http.post(
    '/agents/:agent_id/changes',
    { schema: { hide: true, params: AgentParams, body: View } },
    async (request, reply) =>
      send.fragment(reply, 'review/list', await listView(sessionOn(request.params), request.body)),
  );

  const PatchForm = Type.Object({ ...PatchQuestionSchema.properties, layout: Layout });
  http.post('/sessions/:session_id/patch', { schema: { ...schema, body: PatchForm } }, async (request, reply) => {
    const { layout, base, path, from } = request.body;
    return send.fragment(
      reply,
      'review/patch',
      await patchView(findSession(deps, request), { base, path, from }, layout),
    );
  });

  http.post(
    '/agents/:agent_id/comments',
    {
      schema: {
        hide: true,
        params: AgentParams,
        body: Type.Object({ comments: Type.String(), resumes: Optional(Type.String()) }),
      },
    },
    async (request, reply) => {
      const { comments } = parseObject(request.body.comments) ?? {};
      const fault = checkComments(comments);
      if (fault) throw fault;
      const [session, text] = [sessionOn(request.params), promptFor(comments as Static<typeof CommentsSchema>)];
      if (text.length > LONGEST_TEXT)
        throw new HttpError(400, 'These comments are too long for one prompt. Delete some, and send those afterwards.');
      if (!isLive(session) && request.body.resumes !== session.id)
        throw new HttpError(409, 'This session has ended. Reload the page to resume it with your comments.');
      await deps.perform(
        session,
        isLive(session) ? { kind: 'prompt', text } : { kind: 'resume', prompt: text },
        originOf(request),
      );
      return send.fragment(reply, 'frame/toast', {
        words: "Your comments are on their way. The agent's card shows when they arrive.",
      });
    },
  );
}
