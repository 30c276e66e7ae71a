import { Type } from 'typebox';
import { NullableText } from '../../lib/schema.ts';
import { inDashboardOrder } from '../../state/board.ts';
import { TurnSchema, turnJson } from '../../state/turn-json.ts';
import { usageJson } from '../../state/view.ts';
import { EventSchema, SessionSchema, UsageSchema } from '../../state/view-schema.ts';
import { readTurns } from '../../tracker/read-turns.ts';
import { EventFilterQuery, eventFilterFrom } from '../event-filter.ts';
import { findSession, MachineQuery, SessionParams } from '../find-session.ts';
import { reads } from '../options.ts';
import type { Http, Parts } from '../parts.ts';
import { ErrorSchema } from '../plugins/errors.ts';

type Deps = Pick<Parts, 'store' | 'tracker' | 'machines' | 'present'>;

const EventsQuery = Type.Object({
  ...EventFilterQuery.properties,
  before: Type.Optional(Type.String({ pattern: '^\\d{1,16}$', description: 'the "next" of the page before' })),
  limit: Type.Optional(Type.Integer({ minimum: 1, maximum: 1000, description: 'a whole number from 1 to 1000' })),
});

const TurnsQuery = Type.Object({
  ...MachineQuery.properties,
  before: EventsQuery.properties.before,
  limit: EventsQuery.properties.limit,
});
// A turn with more than this is given in parts, of which only the first has the prompt.
const LARGEST_TURN = { events: 5000, bytes: 64 * 1024 * 1024 };

const UsageQuery = Type.Object({
  ...MachineQuery.properties,
  by: Type.Optional(
    Type.Enum(['day', 'project', 'model', 'session', 'subagent'], {
      description: 'day, project, model, session or subagent',
    }),
  ),
  session_id: Type.Optional(Type.String({ description: "one session's id" })),
  cli: Type.Optional(Type.String({ description: "one CLI's name" })),
  since: Type.Optional(Type.String({ pattern: '^\\d{4}-\\d\\d-\\d\\d$', description: 'a day as YYYY-MM-DD' })),
});

export async function sessionRoutes(http: Http, deps: Deps): Promise<void> {
  const { tracker, store, machines, present } = deps;

  const agents = reads({
    summary: "Each card's newest session, in dashboard order",
    response: { 200: Type.Object({ agents: Type.Array(SessionSchema) }) },
  });
  http.get('/api/agents', agents, () => ({ agents: inDashboardOrder(tracker.cards()).map((it) => present.json(it)) }));

  const session = reads({
    summary: 'One session, ended ones too',
    params: SessionParams,
    querystring: MachineQuery,
    response: { 200: SessionSchema, '4xx': ErrorSchema },
  });
  http.get('/api/sessions/:session_id', session, (request) => present.json(findSession(deps, request)));

  const turns = reads({
    summary: "A session's turns, latest first",
    params: SessionParams,
    querystring: TurnsQuery,
    response: { 200: Type.Object({ turns: Type.Array(TurnSchema), next: NullableText }), '4xx': ErrorSchema },
  });
  http.get('/api/sessions/:session_id/turns', turns, (request) => {
    const { before, limit = 100 } = request.query;
    const range = { before: before === undefined ? undefined : Number(before) };
    const page = readTurns(store, findSession(deps, request), range, { ...LARGEST_TURN, turns: limit });
    // What is only noted, such as a resume before the first prompt, makes no turn.
    const told = page.turns.map(turnJson).filter(({ prompt, steps, outcome }) => prompt || outcome || steps.length > 0);
    return { turns: told.reverse(), next: page.next === null ? null : String(page.next) };
  });

  const events = reads({
    summary: 'The event log, newest first',
    description:
      'Payloads are whole, except that a string is cut at 64 KB with a marker and well-known credential shapes are masked.',
    querystring: EventsQuery,
    response: { 200: Type.Object({ events: Type.Array(EventSchema), next: NullableText }), '4xx': ErrorSchema },
  });
  http.get('/api/events', events, ({ query }) => {
    const before = query.before === undefined ? undefined : Number(query.before);
    const { entries, next } = store.events.page(eventFilterFrom(query, machines), query.limit ?? 100, before);
    return { events: entries.map((entry) => present.event(entry)), next: next === null ? null : String(next) };
  });

  const Group = Type.Object({ key: Type.String(), ...UsageSchema.properties });
  const usage = reads({
    summary: 'Tokens and cost',
    description: 'A group has its name under "key", and again under the name of the grouping.',
    querystring: UsageQuery,
    response: { 200: Type.Object({ totals: UsageSchema, groups: Type.Array(Group) }), '4xx': ErrorSchema },
  });
  http.get('/api/usage', usage, ({ query: { by = 'day', session_id, machine, since, cli } }) => {
    const filter = { sessionId: session_id, machineId: machine && machines.idFor(machine), since, cli };
    const { totals, groups } = store.usage.report(by, filter);
    return {
      totals: usageJson(totals),
      groups: groups.map((group) => ({ key: group.key, [by]: group.key, ...usageJson(group) })),
    };
  });
}
