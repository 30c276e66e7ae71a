import { type TProperties, Type } from 'typebox';
import type { JsonObject } from '../../lib/json.ts';
import { type Action, LONGEST_TEXT, LONGEST_TITLE } from '../../state/action.ts';
import { findSession, ItemParams, MachineQuery, SessionParams, type SessionRequest } from '../find-session.ts';
import { acts, reads } from '../options.ts';
import type { Http, Parts } from '../parts.ts';
import { ErrorSchema } from '../plugins/errors.ts';
import { originOf } from '../plugins/trust.ts';

type Deps = Pick<Parts, 'store' | 'tracker' | 'machines' | 'control' | 'perform'>;

const SESSION = '/api/sessions/:session_id';

const closed = { additionalProperties: false };
const Text = Type.String({ maxLength: LONGEST_TEXT, description: `text of at most ${LONGEST_TEXT} characters` });

export const WhenSchema = Type.Enum(['next', 'now'], { description: 'next or now' });

const AwaySchema = Type.Object({ away: Type.Boolean({ description: 'true or false' }) });

const AnswerBody = Type.Object(
  {
    decision: Type.Enum(['allow', 'allow_always', 'deny'], { description: 'allow, allow_always or deny' }),
    message: Type.Optional(Text),
    permission_mode: Type.Optional(
      Type.String({ description: 'the mode that follows an approved plan or an allowed edit, such as acceptEdits' }),
    ),
    answers: Type.Optional(
      Type.Record(
        // A question can have several lines.
        Type.String({ pattern: '^[\\s\\S]*$' }),
        Type.Union([Text, Type.Array(Text)], { description: 'a string, or an array of them for a multi-select' }),
      ),
    ),
  },
  closed,
);

const DETAIL = { detail: Type.Optional(Type.String({ description: 'Why it may not have had its effect' })) };
const CONFIRMED = { confirmed: Type.Boolean({ description: 'Whether the CLI was seen to comply in time' }) };

export const RenameBody = Type.Object(
  { title: Type.String({ maxLength: LONGEST_TITLE, description: `a title of at most ${LONGEST_TITLE} characters` }) },
  closed,
);

type WithoutBody = 'interrupt' | 'reload' | 'focus' | 'peek' | 'dismiss' | 'unread';

const PLAIN_ACTIONS: [kind: WithoutBody, summary: string, fields: TProperties][] = [
  ['dismiss', 'Takes a closing question, a failure or an ended card off the board', {}],
  ['unread', 'Puts an idle session back among those that you have yet to look at', {}],
  ['interrupt', 'Stops the running turn and its command, as Escape does', CONFIRMED],
  ['reload', "Restarts Claude Code in the session's tmux pane, and resumes the session", CONFIRMED],
  ['focus', "Brings the session's terminal to the front", DETAIL],
  ['peek', "Gives the text in the session's tmux pane", { text: Type.String() }],
];

export async function controlRoutes(http: Http, deps: Deps): Promise<void> {
  const { away } = deps.control;
  const act = async (request: SessionRequest, action: Action): Promise<JsonObject> => ({
    status: 'ok',
    ...(await deps.perform(findSession(deps, request), action, originOf(request))),
  });
  const replies = (fields: TProperties = {}): JsonObject => ({
    200: Type.Object({ status: Type.Literal('ok'), ...fields }),
    '4xx': ErrorSchema,
  });
  const ofSession = { params: SessionParams, querystring: MachineQuery, response: replies() };
  const ofItem = { ...ofSession, params: ItemParams };

  const answer = acts({
    ...ofItem,
    summary: 'Answers a held request, once',
    body: AnswerBody,
    response: replies(DETAIL),
  });
  http.post(`${SESSION}/requests/:id`, answer, (request) =>
    act(request, { kind: 'answer', requestId: request.params.id, answer: request.body }),
  );

  const queued = replies({ prompt_id: Type.String({ description: "its id among the session's queued_prompts" }) });
  const prompt = acts({
    ...ofSession,
    summary: "Sends a prompt: after the running turn, or with when: now before that turn's next step",
    body: Type.Object({ text: Text, when: Type.Optional(WhenSchema) }, closed),
    response: queued,
  });
  http.post(`${SESSION}/prompt`, prompt, (request) => act(request, { kind: 'prompt', ...request.body }));

  const command = acts({
    ...ofSession,
    summary: 'Runs a slash command, such as compact, once the session is idle',
    body: Type.Object({ command: Text }, closed),
    response: queued,
  });
  http.post(`${SESSION}/command`, command, (request) => act(request, { kind: 'command', ...request.body }));

  const resend = acts({ ...ofItem, summary: 'Queues a failed prompt again', response: queued });
  http.post(`${SESSION}/prompts/:id/resend`, resend, (request) =>
    act(request, { kind: 'resend-prompt', promptId: request.params.id }),
  );

  const cancel = acts({ ...ofItem, summary: 'Withdraws a queued prompt, or dismisses a failed one' });
  http.post(`${SESSION}/prompts/:id/cancel`, cancel, (request) =>
    act(request, { kind: 'cancel-prompt', promptId: request.params.id }),
  );

  const rename = acts({
    ...ofSession,
    summary: 'Gives a session a title. An empty one restores its own',
    body: RenameBody,
  });
  http.post(`${SESSION}/rename`, rename, (request) => act(request, { kind: 'rename', title: request.body.title }));

  for (const [kind, summary, fields] of PLAIN_ACTIONS) {
    const options = acts({ ...ofSession, summary, response: replies(fields) });
    http.post(`${SESSION}/${kind}`, options, (request) => act(request, { kind }));
  }

  const isAway = reads({ summary: 'Whether Away mode is on', response: { 200: AwaySchema } });
  http.get('/api/away', isAway, () => ({ away: away.on }));

  const response = replies(AwaySchema.properties);
  http.post(
    '/api/away',
    acts({ summary: 'Turns Away mode on or off', body: AwaySchema, response }),
    async (request) => {
      await away.set(request.body.away, originOf(request));
      return { status: 'ok', away: away.on };
    },
  );
}
