// What a relay and its hub say to each other, as JSON over one WebSocket. Unknown fields and types are passed over.
import { type Static, type TObject, type TProperties, type TSchema, Type } from 'typebox';
import type { RawData, WebSocket } from 'ws';
import { Refusal } from '../errors.ts';
import { DEEPEST, isTooDeep } from '../events/depth.ts';
import { type JsonObject, parseObject } from '../json.ts';
import { AnyObject, nullable } from '../present/schemas.ts';
import { checkerFor } from '../validate.ts';
import { Count, MachineId, SentSessionSchema, SessionId, SourceSchema, Time, USAGE } from './session-schema.ts';

/** Raised only by a change that the other side cannot pass over. `hello.protocol` and `refused` never change. */
export const PROTOCOL = 1;
export const RELAY_PATH = '/relay';
export const PING_MS = 5000;
export const MOST_SESSIONS = 100;
export const MOST_EVENTS = 500;

// A payload may be as deep as a hook's body, and a message wraps it.
const DEEPEST_MESSAGE = DEEPEST + 16;

const text = Type.String();
const message = <Name extends string, Fields extends TProperties>(
  type: Name,
  fields: Fields,
): TObject<{ type: Type.TLiteral<Name> } & Fields> => Type.Object({ type: Type.Literal(type), ...fields });

const SessionName = Type.Object({ machineId: MachineId, id: SessionId });
const marks = { delivery: Type.Enum(['live', 'backlog', 'import']), trusted: Type.Boolean() };

/** How far the hub has committed. The hub stores it with each batch, and gives it back on the next connection. */
const Cursor = Type.Object({
  seq: Count,
  revision: Count,
  /** The start of the relay's server that sent it. */
  start: Type.String({ maxLength: 64 }),
  /** What to add to the relay's times to get the hub's. */
  offset: Type.Number({ minimum: -9e12, maximum: 9e12 }),
});

const UsageRow = Type.Object({
  subagentId: text,
  model: text,
  day: Type.String({ pattern: '^\\d{4}-\\d\\d-\\d\\d$' }),
  project: text,
  ...USAGE,
});

const SessionItem = Type.Object({
  ...marks,
  session: SentSessionSchema,
  /** It is the newest session on its card. */
  onCard: Type.Boolean(),
  usage: Type.Array(UsageRow),
});

const EventItem = Type.Object({
  ...marks,
  at: Time,
  machineId: MachineId,
  sessionId: nullable(SessionId),
  project: nullable(text),
  type: Type.String({ pattern: '^[\\w.:-]{1,100}$', description: "an event's name" }),
  source: Type.Union([SourceSchema, Type.Literal('headspace')]),
  summary: text,
  data: AnyObject,
});

const Hello = message('hello', {
  protocol: Count,
  version: text,
  /** A secret that only this relay knows, so that no other holder of the token can speak as it. */
  identity: Type.String({ minLength: 16, maxLength: 100 }),
  machine: Type.Object({ id: MachineId, name: text }),
  allowControl: Type.Boolean(),
});

const Batch = message('batch', {
  cursor: Cursor,
  /** Those that the batch is about: the relay's own, and containers that report to it. */
  machines: Type.Array(Type.Object({ id: MachineId, name: text })),
  // These are checked one by one, so that a bad one does not hold up all that follow it.
  sessions: Type.Array(Type.Unknown(), { maxItems: MOST_SESSIONS }),
  events: Type.Array(Type.Unknown(), { maxItems: MOST_EVENTS }),
  /** Sessions that the hub shows as live, and that the relay no longer has. */
  gone: Type.Array(SessionName),
});

const Result = message('result', {
  id: Count,
  fields: Type.Optional(AnyObject),
  refusal: Type.Optional(Type.Object({ status: Type.Integer({ minimum: 400, maximum: 599 }), message: text })),
});

const Welcome = message('welcome', { now: Time, cursor: nullable(Cursor), live: Type.Array(SessionName) });
const Ack = message('ack', { now: Time });
const Refused = message('refused', { message: text });
const Act = message('act', { id: Count, session: SessionName, action: AnyObject, expiresAt: Time });

const Action = Type.Union(
  [
    Type.Object({
      kind: Type.Literal('answer'),
      requestId: text,
      answer: Type.Object({
        decision: Type.Enum(['allow', 'allow_always', 'deny']),
        message: Type.Optional(text),
        answers: Type.Optional(
          Type.Record(Type.String({ pattern: '^[\\s\\S]*$' }), Type.Union([text, Type.Array(text)])),
        ),
      }),
    }),
    Type.Object({ kind: Type.Literal('prompt'), text }),
    Type.Object({ kind: Type.Literal('cancel-prompt'), promptId: text }),
    Type.Object({ kind: Type.Enum(['interrupt', 'reload', 'focus', 'peek']) }),
  ],
  { description: 'an action that this Headspace knows' },
);

export type SessionName = Static<typeof SessionName>;
export type Cursor = Static<typeof Cursor>;
export type SessionItem = Static<typeof SessionItem>;
export type EventItem = Static<typeof EventItem>;
export type Hello = Static<typeof Hello>;
export type Batch = Static<typeof Batch>;
export type Result = Static<typeof Result>;
export type Welcome = Static<typeof Welcome>;
export type Act = Static<typeof Act>;
type Message = Hello | Batch | Result | Welcome | Act | Static<typeof Ack> | Static<typeof Refused>;

/** Each gives its value back typed, or throws a Refusal that names the field. */
export const read = {
  hello: reader(Hello),
  batch: reader(Batch),
  session: reader(SessionItem),
  event: reader(EventItem),
  result: reader(Result),
  welcome: reader(Welcome),
  ack: reader(Ack),
  refused: reader(Refused),
  act: reader(Act),
  action: reader(Action),
};

function reader<Schema extends TSchema>(schema: Schema): (value: unknown) => Static<Schema> {
  // Compiling takes time at every start, and most servers are neither hub nor relay.
  let check: ReturnType<typeof checkerFor> | undefined;
  return (value) => {
    check ??= checkerFor(schema, 'message');
    const refusal = check(value);
    if (refusal) throw refusal;
    return value as Static<Schema>;
  };
}

export function parseMessage(data: RawData): JsonObject {
  const json = data.toString();
  const parsed = isTooDeep(json, DEEPEST_MESSAGE) ? undefined : parseObject(json);
  if (!parsed) throw new Refusal(400, `message: expected a JSON object at most ${DEEPEST_MESSAGE} levels deep`);
  return parsed;
}

export const send = (socket: WebSocket, message: Message): void => socket.send(JSON.stringify(message));

export const noControl = (machine: string): string =>
  `${machine} does not take actions from a hub. Set relay.allow_control there to allow them.`;
