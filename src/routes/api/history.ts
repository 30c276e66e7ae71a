import { Readable } from 'node:stream';
import { type Static, Type } from 'typebox';
import { type ConversationPage, findConversations } from '../../features/history/conversations.ts';
import { markdownOf } from '../../features/history/markdown.ts';
import { NullableText, nullable } from '../../lib/schema.ts';
import { midnight } from '../../state/lane.ts';
import { SessionSchema } from '../../state/view-schema.ts';
import { findSession, MachineQuery, SessionParams } from '../find-session.ts';
import { reads } from '../options.ts';
import type { Http, Parts } from '../parts.ts';
import { ErrorSchema } from '../plugins/errors.ts';

type Deps = Pick<Parts, 'store' | 'tracker' | 'machines' | 'present' | 'adapters'>;

const one = (description: string): Type.TOptional<Type.TString> => Type.Optional(Type.String({ description }));
const day = Type.Optional(Type.String({ format: 'date', description: 'a day as YYYY-MM-DD' }));

export const HistoryQuery = Type.Object({
  q: one('words to search for'),
  project: one("one project's name or path"),
  cli: one("one CLI's name"),
  ...MachineQuery.properties,
  since: day,
  until: day,
  before: Type.Optional(
    Type.String({ pattern: '^\\d{1,16}(\\.\\d+)?(_.*)?$', description: 'the "next" of the page before' }),
  ),
  limit: Type.Optional(Type.Integer({ minimum: 1, maximum: 1000, description: 'a whole number from 1 to 1000' })),
});

const PAGE = 30;

export function conversationsFor(
  deps: Pick<Deps, 'store' | 'tracker' | 'machines'>,
  query: Static<typeof HistoryQuery>,
): ConversationPage {
  const { q: search, project, cli, machine, since, until, before, limit = PAGE } = query;
  const startOf = (date: string | undefined, daysLater: number): number | undefined =>
    date ? midnight(new Date(`${date}T12:00`).getTime(), daysLater) : undefined;
  const filter = {
    search,
    project,
    cli,
    machineId: machine && deps.machines.idFor(machine),
    from: startOf(since, 0),
    until: startOf(until, 1),
  };
  return findConversations(deps, filter, limit, before);
}

export async function historyRoutes(http: Http, deps: Deps): Promise<void> {
  const Conversation = Type.Object({
    ...SessionSchema.properties,
    turns: Type.Integer(),
    match: Type.Optional(Type.String({ description: 'The passage that a search has found.' })),
    match_event_id: Type.Optional(nullable(Type.Integer())),
  });
  const sessions = reads({
    summary: 'Every conversation, latest first, or those that a search finds',
    querystring: HistoryQuery,
    response: { 200: Type.Object({ sessions: Type.Array(Conversation), next: NullableText }), '4xx': ErrorSchema },
  });
  http.get('/api/sessions', sessions, ({ query }) => {
    const { conversations, next } = conversationsFor(deps, query);
    const listed = conversations.map(({ session, turns, match }) =>
      Object.assign(deps.present.json(session), { turns, match: match?.text, match_event_id: match?.eventId }),
    );
    return { sessions: listed, next };
  });

  const markdown = reads({ summary: 'A conversation as Markdown', params: SessionParams, querystring: MachineQuery });
  http.get('/api/sessions/:session_id/export', { ...markdown, exposeHeadRoute: false }, (request, reply) => {
    const session = findSession(deps, request);
    return reply
      .type('text/markdown; charset=utf-8')
      .header('content-disposition', `attachment; filename="${session.id.replace(/[^\w-]/g, '-')}.md"`)
      .send(Readable.from(markdownOf(deps, session), { objectMode: false }));
  });
}
