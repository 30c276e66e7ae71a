// What the pages' forms and buttons post. The reply is a toast, or nothing.

import formbody from '@fastify/formbody';
import type { FastifyReply } from 'fastify';
import { Type } from 'typebox';
import { HttpError, messageOf } from '../../lib/errors.ts';
import { type JsonObject, textOf } from '../../lib/json.ts';
import { type Action, type Answer, LONGEST_TEXT } from '../../state/action.ts';
import { needOf } from '../../state/board.ts';
import { escapeExactly } from '../../views/escape.ts';
import { agentNumber } from '../../views/format.ts';
import { RenameBody, WhenSchema } from '../api/control.ts';
import { findSession, ItemParams, MachineQuery, SessionParams, type SessionRequest } from '../find-session.ts';
import type { Http, PageParts } from '../parts.ts';
import { pageSender } from '../plugins/html.ts';
import { originOf } from '../plugins/trust.ts';

const Field = Type.String({ maxLength: LONGEST_TEXT, description: `text of at most ${LONGEST_TEXT} characters` });

const AnswerForm = Type.Object(
  {
    decision: Type.Enum(['allow', 'allow_always', 'deny']),
    message: Type.Optional(Field),
    permission_mode: Type.Optional(Field),
    shownDiff: Type.Optional(Field),
  },
  { additionalProperties: Type.Union([Field, Type.Array(Field)]), description: 'the fields of an answer form' },
);

/** Each agent is named with the time of the failure that was shown. */
const FailuresForm = Type.Object({
  action: Type.Enum(['continue', 'dismiss']),
  agents: Type.Union([Field, Type.Array(Field)]),
});

const NOTE_WOULD_BE_LOST =
  'Nothing was sent: your note would be lost, since it reaches the agent only with a refusal. Clear it to go ahead, or refuse with it.';

export async function actionRoutes(http: Http, deps: PageParts): Promise<void> {
  await http.register(formbody);
  const { present, adapters, control } = deps;
  const send = pageSender(deps);
  const schema = { hide: true, params: SessionParams, querystring: MachineQuery };
  const act = (request: SessionRequest, action: Action): Promise<JsonObject> =>
    deps.perform(findSession(deps, request), action, originOf(request));
  const say = (reply: FastifyReply, words?: unknown): unknown =>
    words ? send.fragment(reply, 'frame/toast', { words }) : reply.code(204).send();

  /** The form numbers the questions and their options, so that no text of theirs has to survive a browser. */
  function answersIn(request: SessionRequest, id: string, fields: JsonObject): Answer['answers'] {
    const view = present.view(findSession(deps, request));
    const asked = view.requests.find((open) => open.id === id);
    const questions = asked && adapters.describe(view).request(asked).questions;
    const answers = questions?.map(({ text, options }, index) => {
      const chosen = [fields[`choice-${index}`] ?? []].flat().flatMap((place) => options[Number(place)]?.label ?? []);
      return [text, [...chosen, textOf(fields[`other-${index}`])?.trim() || []].flat()];
    });
    return answers && Object.fromEntries(answers);
  }

  http.post(
    '/sessions/:session_id/requests/:id',
    { schema: { ...schema, params: ItemParams, body: AnswerForm } },
    async (request, reply) => {
      const [{ id }, { decision, message, permission_mode, shownDiff }] = [request.params, request.body];
      if (decision !== 'deny' && message?.trim()) throw new HttpError(400, NOTE_WOULD_BE_LOST);
      // Words that were typed as an answer go with a refusal to answer, too.
      const typed = Object.entries(request.body).flatMap(
        ([name, text]) => (name.startsWith('other-') && String(text).trim()) || [],
      );
      const answer =
        decision === 'deny'
          ? { decision, message: message ?? typed.join('\n') }
          : { decision, permission_mode, shownDiff, answers: answersIn(request, id, request.body) };
      const { detail } = await act(request, { kind: 'answer', requestId: id, answer });
      // After an Allow it is all the same who said yes first.
      return say(reply, decision !== 'allow' && detail);
    },
  );

  http.post(
    '/sessions/:session_id/prompt',
    { schema: { ...schema, body: Type.Object({ text: Field, when: Type.Optional(WhenSchema) }) } },
    (request, reply) =>
      act(request, { kind: 'prompt', text: request.body.text, when: request.body.when }).then(() => say(reply)),
  );

  http.post(
    '/sessions/:session_id/command',
    { schema: { ...schema, body: Type.Object({ command: Field }) } },
    (request, reply) => act(request, { kind: 'command', command: request.body.command }).then(() => say(reply)),
  );

  for (const verb of ['cancel', 'resend'] as const)
    http.post(
      `/sessions/:session_id/prompts/:id/${verb}`,
      { schema: { ...schema, params: ItemParams } },
      (request, reply) => act(request, { kind: `${verb}-prompt`, promptId: request.params.id }).then(() => say(reply)),
    );

  http.post('/failures', { schema: { hide: true, body: FailuresForm } }, async (request, reply) => {
    const shown = new Set([request.body.agents].flat());
    const action: Action =
      request.body.action === 'continue' ? { kind: 'prompt', text: 'Continue.' } : { kind: 'dismiss' };
    // A second click finds the first one's prompt on its way.
    const failed = deps.tracker.cards().filter((session) => {
      if (needOf(session) !== 'error') return false;
      const { agent_id, state_since, queued_prompts } = present.view(session);
      const isPrompted = queued_prompts.some(({ status }) => status === 'queued' || status === 'sent');
      return shown.has(`${agent_id} ${state_since}`) && !(isPrompted && action.kind === 'prompt');
    });
    const refusals = await Promise.all(
      failed.map((session) =>
        deps.perform(session, action, originOf(request)).then(
          () => [],
          (error) => `Agent ${agentNumber(session.cardId ?? 0)}: ${messageOf(error)}`,
        ),
      ),
    );
    return say(reply, refusals.flat().join(' '));
  });

  http.post('/sessions/:session_id/interrupt', { schema }, async (request, reply) => {
    const { confirmed } = await act(request, { kind: 'interrupt' });
    return say(reply, !confirmed && 'It was told to stop, but the turn has not been seen to end.');
  });

  http.post('/sessions/:session_id/focus', { schema }, async (request, reply) =>
    say(reply, (await act(request, { kind: 'focus' })).detail),
  );

  http.post('/sessions/:session_id/reload', { schema }, async (request, reply) => {
    const { label } = adapters.of(findSession(deps, request));
    const { confirmed } = await act(request, { kind: 'reload' });
    return say(
      reply,
      confirmed ? 'Reloaded' : `${label} is starting again. If its card does not come back, look at the pane.`,
    );
  });

  http.post('/sessions/:session_id/peek', { schema }, async (request, reply) =>
    reply.type('text/html; charset=utf-8').send(escapeExactly(String((await act(request, { kind: 'peek' })).text))),
  );

  http.post('/sessions/:session_id/rename', { schema: { ...schema, body: RenameBody } }, (request, reply) =>
    act(request, { kind: 'rename', title: request.body.title }).then(() => say(reply)),
  );

  for (const kind of ['dismiss', 'unread'] as const) {
    const body = Type.Object({ since: Field });
    http.post(`/sessions/:session_id/${kind}`, { schema: { ...schema, body } }, async (request, reply) => {
      if (present.view(findSession(deps, request)).state_since !== request.body.since)
        throw new HttpError(409, 'This card has just changed. Look at it again.');
      await act(request, { kind });
      return say(reply);
    });
  }

  http.post('/import', { schema: { hide: true } }, (_request, reply) => {
    deps.importOffer.accept();
    return say(reply);
  });

  http.post('/import/dismiss', { schema: { hide: true } }, (_request, reply) =>
    deps.importOffer.dismiss().then(() => say(reply)),
  );

  http.post('/problems/dismiss', { schema: { hide: true, body: Type.Object({ key: Field }) } }, (request, reply) => {
    deps.problems.dismiss(request.body.key);
    return say(reply);
  });

  http.post(
    '/away',
    { schema: { hide: true, body: Type.Object({ away: Type.Enum(['on', 'off']) }) } },
    (request, reply) => control.away.set(request.body.away === 'on', originOf(request)).then(() => say(reply)),
  );
}
