// A session as a relay sends it. A newer relay may add fields anywhere, and an older one may lack top-level ones.
import { type Static, Type } from 'typebox';
import { AnyObject, nullable, ReasonSchema, StateSchema } from '../present/schemas.ts';
import { newSession, SESSION_ID_PATTERN, type Session } from '../state/session.ts';

// An event's id is its time times 1000, and must stay a safe integer.
export const Time = Type.Number({ minimum: 0, maximum: 9e12, description: 'milliseconds since 1970' });
export const Count = Type.Integer({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER, description: 'a whole number' });
export const MachineId = Type.String({ pattern: '^[\\w-]{1,64}$', description: "a machine's id" });
export const SessionId = Type.String({ pattern: SESSION_ID_PATTERN, description: "a session's id" });
export const SourceSchema = Type.Enum(['hook', 'registry', 'transcript', 'process', 'timeout']);

const text = Type.String();
const maybeText = nullable(text);
const flag = Type.Boolean();
const amount = Type.Number({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER });
const marks = { hook: Time, transcript: Time };

export const USAGE = { input: amount, output: amount, cacheRead: amount, cacheWrite: amount, cost: nullable(amount) };

const Attributes = Type.Partial(
  Type.Object({
    cwd: text,
    branch: text,
    name: text,
    version: text,
    entrypoint: text,
    model: text,
    agentType: text,
    reportedPane: text,
    process: Type.Object({ pid: Count, start: maybeText }),
    terminal: Type.Object({ tmuxSocket: maybeText, tmuxPane: maybeText, terminalId: maybeText }),
  }),
);

const Outcome = Type.Object({
  kind: Type.Enum(['done', 'interrupted', 'error']),
  at: Time,
  message: maybeText,
  error: maybeText,
});

const call = { id: text, fingerprint: maybeText, subagentId: maybeText, source: SourceSchema, at: Time };

const Call = Type.Object({
  ...call,
  tool: text,
  subject: text,
  cleared: flag,
  asked: flag,
  input: nullable(AnyObject),
  endedAt: nullable(Time),
  failed: flag,
});

const Request = Type.Object({
  ...call,
  reason: ReasonSchema,
  tool: maybeText,
  input: AnyObject,
  suggestions: Type.Array(AnyObject),
  callId: maybeText,
  turnId: maybeText,
  shownAt: nullable(Time),
  held: flag,
  doubtful: flag,
  selectedIndex: nullable(Type.Number()),
});

const Subagent = Type.Object({
  id: text,
  type: maybeText,
  task: maybeText,
  callId: maybeText,
  background: flag,
  startedAt: Time,
  endedAt: nullable(Time),
});

const Task = Type.Object({
  id: text,
  subject: text,
  status: Type.Enum(['pending', 'in_progress', 'completed', 'deleted']),
  at: Time,
});

const Prompt = Type.Object({
  id: text,
  text,
  status: Type.Enum(['queued', 'sent', 'delivered', 'failed']),
  detail: maybeText,
  at: Time,
});

const Notes = Type.Partial(
  Type.Object({
    seenAt: Time,
    tmux: nullable(Type.Object({ session: text, window: text, pane: text, attached: flag })),
    unavailable: Type.Record(text, text),
    prompts: Type.Array(Prompt),
    collisions: Type.Array(Type.Object({ path: text, sessionId: text, agentId: nullable(Count) })),
  }),
);

const Facts = Type.Object({
  attributes: Attributes,
  root: maybeText,
  startedAt: Time,
  lastActiveAt: Time,
  lastHookAt: Time,
  roads: Type.Array(Type.Enum(['hook', 'transcript', 'sdk'])),
  revivedAt: Time,
  end: nullable(Type.Object({ at: Time, source: SourceSchema, reason: maybeText, presumed: flag })),
  busy: Type.Object(marks),
  rest: Type.Object({ ...marks, registry: Time }),
  turns: Type.Array(Type.Object({ id: text, endedAt: nullable(Time) })),
  outcomes: Type.Partial(Type.Object({ done: Outcome, interrupted: Outcome, error: Outcome })),
  stopBlockedAt: Time,
  firstStopAt: Time,
  tentativeReply: nullable(Type.Object({ at: Time, message: text })),
  compaction: nullable(Type.Object({ at: Time, manual: flag })),
  firstPrompt: nullable(Type.Object({ text, at: Time })),
  prompt: nullable(Type.Object({ text, at: Time, turnId: maybeText })),
  calls: Type.Array(Call),
  requests: Type.Array(Request),
  asked: nullable(Type.Object({ at: Time, reason: ReasonSchema })),
  answeredAt: Time,
  subagents: Type.Array(Subagent),
  background: Type.Object({ at: Time, tasks: Type.Array(Type.Object({ id: text, type: text, description: text })) }),
  tasks: Type.Array(Task),
  files: Type.Array(Type.Object({ path: text, at: Time })),
  registry: nullable(
    Type.Object({ status: Type.Enum(['idle', 'busy', 'permission', 'input', 'panel']), at: Time, readAt: Time }),
  ),
  context: Type.Object({ tokens: nullable(amount), at: Time, window: nullable(amount) }),
  usage: Type.Object(USAGE),
  notes: Notes,
});

export const SentSessionSchema = Type.Object({
  machineId: MachineId,
  id: SessionId,
  agentId: nullable(Count),
  status: Type.Object({
    state: StateSchema,
    reason: nullable(ReasonSchema),
    source: SourceSchema,
    confidence: Type.Enum(['high', 'low']),
    since: Time,
  }),
  ...Type.Partial(Facts).properties,
});

/** The compiler checks here that whatever the schema lets through is a `Session`. */
export const sessionFrom = (sent: Static<typeof SentSessionSchema>): Session => ({
  ...newSession(sent.machineId, sent.id, sent.status.since, sent.status.source),
  ...sent,
});
