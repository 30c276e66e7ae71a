// What a relay and its hub say to each other, as JSON over one WebSocket. Unknown fields and types are passed over.

import { type Static, type TObject, type TProperties, type TSchema, Type } from 'typebox';
import type { RawData, WebSocket } from 'ws';
import { HttpError } from '../../lib/errors.ts';
import { type JsonObject, parseObject } from '../../lib/json.ts';
import { DEEPEST, isTooDeep } from '../../lib/json-depth.ts';
import { AnyObject, nullable } from '../../lib/schema.ts';
import { checkerFor } from '../../lib/validate.ts';
import { ChangesSchema, PatchQuestionSchema, PatchSchema } from '../../state/changes.ts';
import { type Fact, LOGGED_FACTS } from '../../state/facts.ts';
import { SESSION_ID_PATTERN } from '../../state/session.ts';
import { PromptSchema, TaskSchema } from '../../state/task.ts';
import { Milliseconds, SourceSchema, ViewSchema } from '../../state/view-schema.ts';

/** Raised only by a change that the other side cannot pass over. `hello.protocol` and `refused` never change. */
export const PROTOCOL = 2;
export const RELAY_PATH = '/relay';
export const PING_MS = 5000;
export const MOST_SESSIONS = 100;
export const MOST_EVENTS = 500;

// A payload may be as deep as a hook's body, and a message wraps it.
const DEEPEST_MESSAGE = DEEPEST + 16;

const text = Type.String();
const amount = Type.Number({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER });
const Count = Type.Integer({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER, description: 'a whole number' });
export const MachineId = Type.String({ pattern: '^[\\w-]{1,64}$', description: "a machine's id" });
export const SessionId = Type.String({ pattern: SESSION_ID_PATTERN, description: "a session's id" });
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
  slot: Type.Integer({ minimum: 0, maximum: 1e7 }),
  knownCost: amount,
  incomplete: Type.Boolean(),
  ...{ input: amount, output: amount, cacheRead: amount, cacheWrite: amount, cost: nullable(amount) },
});

const SessionItem = Type.Object({
  ...marks,
  session: Type.Object({ ...ViewSchema.properties, machine_id: MachineId, session_id: SessionId }),
  /** It is the newest session on its card. */
  onCard: Type.Boolean(),
  /** The rows that have changed on this connection; with `allUsage`, all that it has. */
  usage: Type.Array(UsageRow),
  allUsage: Type.Boolean(),
});

const Path = Type.Array(text);

/** What every protocol has of an event. */
const NativeEvent = Type.Object({
  ...marks,
  at: Milliseconds,
  machineId: MachineId,
  sessionId: nullable(SessionId),
  project: nullable(text),
  type: Type.String({ pattern: '^[\\w.:-]{1,100}$', description: "an event's name" }),
  source: Type.Union([SourceSchema, Type.Literal('headspace')]),
  summary: text,
  data: AnyObject,
});

const EventItem = Type.Object({
  ...NativeEvent.properties,
  cli: nullable(text),
  /** One that this hub does not know is logged as `other`. */
  kind: text,
  turnId: Type.Optional(text),
  subagentId: Type.Optional(text),
  // These two are packed, as they are stored.
  facts: Type.Array(Type.Object({ kind: text, paths: Type.Optional(Type.Record(text, Path)) })),
  words: Type.Array(Type.Union([text, Path])),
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

const Welcome = message('welcome', { now: Milliseconds, cursor: nullable(Cursor), live: Type.Array(SessionName) });
const Ack = message('ack', { now: Milliseconds });
const Refused = message('refused', { message: text });
const Away = message('away', { on: Type.Boolean() });
const Act = message('act', { id: Count, session: SessionName, action: AnyObject, expiresAt: Milliseconds });

const Start = message('start', { id: Count, task: AnyObject, expiresAt: Milliseconds });

/** It asks for a file's patch, or else for the list of changes. */
const Read = message('read', {
  id: Count,
  session: SessionName,
  uncommittedOnly: Type.Optional(Type.Boolean()),
  patch: Type.Optional(PatchQuestionSchema),
  expiresAt: Milliseconds,
});

const Action = Type.Union(
  [
    Type.Object({
      kind: Type.Literal('answer'),
      requestId: text,
      answer: Type.Object({
        decision: Type.Enum(['allow', 'allow_always', 'deny']),
        message: Type.Optional(text),
        permission_mode: Type.Optional(text),
        shownDiff: Type.Optional(text),
        answers: Type.Optional(
          Type.Record(Type.String({ pattern: '^[\\s\\S]*$' }), Type.Union([text, Type.Array(text)])),
        ),
      }),
    }),
    Type.Object({ kind: Type.Literal('prompt'), text, when: Type.Optional(Type.Enum(['next', 'now'])) }),
    Type.Object({ kind: Type.Literal('command'), command: text }),
    Type.Object({ kind: Type.Enum(['cancel-prompt', 'resend-prompt']), promptId: text }),
    Type.Object({ kind: Type.Literal('rename'), title: text }),
    Type.Object({
      kind: Type.Enum(['interrupt', 'reload', 'focus', 'peek', 'dismiss', 'unread', 'end', 'remove-worktree']),
    }),
    Type.Object({ kind: Type.Literal('resume'), prompt: Type.Optional(PromptSchema) }),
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
export type Act = Static<typeof Act | typeof Start | typeof Read>;
type Message = Hello | Batch | Result | Welcome | Act | Static<typeof Ack | typeof Refused | typeof Away>;

/** Each gives its value back typed, or throws an HttpError that names the field. */
export const read = {
  hello: reader(Hello),
  batch: reader(Batch),
  session: reader(SessionItem),
  event: reader(EventItem),
  nativeEvent: reader(NativeEvent),
  result: reader(Result),
  welcome: reader(Welcome),
  ack: reader(Ack),
  refused: reader(Refused),
  away: reader(Away),
  act: reader(Type.Union([Act, Start, Read])),
  changes: reader(ChangesSchema),
  patch: reader(PatchSchema),
  task: reader(TaskSchema),
  action: reader(Action),
};

/** Reads the items of a batch, in the protocol that its relay speaks. */
export type ItemReader = Pick<typeof read, 'session' | 'event'>;

const FACT_READERS = new Map(LOGGED_FACTS.map((schema) => [schema.properties.kind.const as string, reader(schema)]));

/** A kind of fact that a newer relay has added is passed over. */
export const checkedFacts = (facts: Fact[]): Fact[] =>
  facts.flatMap((fact) => FACT_READERS.get(fact.kind)?.(fact) ?? []);

export function reader<Schema extends TSchema>(schema: Schema): (value: unknown) => Static<Schema> {
  const check = checkerFor(schema, 'message');
  return (value) => {
    const error = check(value);
    if (error) throw error;
    return value as Static<Schema>;
  };
}

export function parseMessage(data: RawData): JsonObject {
  const json = data.toString();
  const parsed = isTooDeep(json, DEEPEST_MESSAGE) ? undefined : parseObject(json);
  if (!parsed) throw new HttpError(400, `message: expected a JSON object at most ${DEEPEST_MESSAGE} levels deep`);
  return parsed;
}

export const send = (socket: WebSocket, message: Message): void => socket.send(JSON.stringify(message));

export const noControl = (machine: string): string =>
  `${machine} does not take actions from a hub. Set relay.allow_control there to allow them.`;
