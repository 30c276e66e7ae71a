// The public JSON shapes. One schema gives the type and the OpenAPI description.
import { type Static, type TSchema, Type } from 'typebox';

export const nullable = <Schema extends TSchema>(schema: Schema): Type.TUnion<[Schema, Type.TNull]> =>
  Type.Union([schema, Type.Null()]);
const text = nullable(Type.String());
const time = Type.String({ format: 'date-time' });
export const AnyObject = Type.Record(Type.String(), Type.Unknown());

export const StateSchema = Type.Enum(['idle', 'processing', 'waiting', 'ended']);
export const ReasonSchema = Type.Enum(['permission_prompt', 'askUserQuestion', 'plan_approval', 'elicitation']);

export const UsageSchema = Type.Object({
  input_tokens: Type.Number(),
  output_tokens: Type.Number(),
  cache_read_tokens: Type.Number(),
  cache_write_tokens: Type.Number(),
  cost_usd: nullable(Type.Number()),
});

const RequestSchema = Type.Object({
  id: Type.String(),
  reason: ReasonSchema,
  tool_name: text,
  tool_input: AnyObject,
  answerable: Type.Boolean(),
  always: nullable(Type.Array(AnyObject)),
  subagent_id: text,
  selected_index: nullable(Type.Number()),
  since: time,
});

export const SessionSchema = Type.Object({
  session_id: Type.String(),
  agent_id: nullable(Type.Integer()),
  machine: Type.String(),
  machine_id: Type.String(),
  stale: Type.Boolean({ description: 'Its machine is offline, so this is the last that was heard.' }),
  project: Type.String(),
  cwd: text,
  title: text,
  branch: text,
  model: text,
  pid: nullable(Type.Integer()),
  tmux_pane: text,
  state: StateSchema,
  waiting_reason: nullable(ReasonSchema),
  source: Type.Enum(['hook', 'registry', 'transcript', 'process', 'timeout']),
  confidence: Type.Enum(['high', 'low']),
  hooks_missing: Type.Boolean({ description: 'It shows turns but sends no hooks.' }),
  state_since: time,
  started_at: time,
  last_active_at: time,
  ended_at: nullable(time),
  end_reason: text,
  duration_ms: nullable(Type.Number()),
  prompt: text,
  last_turn: nullable(
    Type.Object({ outcome: Type.Enum(['done', 'interrupted', 'error']), message: text, error: text, at: time }),
  ),
  running_tools: Type.Array(
    Type.Object({ id: Type.String(), name: Type.String(), summary: Type.String(), subagent_id: text, since: time }),
  ),
  requests: Type.Array(RequestSchema),
  subagents: Type.Array(
    Type.Object({ id: Type.String(), type: text, task: text, background: Type.Boolean(), running: Type.Boolean() }),
  ),
  background_tasks: Type.Array(Type.Object({ id: Type.String(), type: Type.String(), description: Type.String() })),
  tasks: Type.Array(Type.Object({ id: Type.String(), subject: Type.String(), status: Type.String() })),
  files_written: Type.Array(Type.String()),
  collisions: Type.Array(
    Type.Object({ path: Type.String(), session_id: Type.String(), agent_id: nullable(Type.Integer()) }),
  ),
  queued_prompts: Type.Array(
    Type.Object({ id: Type.String(), text: Type.String(), status: Type.String(), detail: text }),
  ),
  unavailable: Type.Record(Type.String(), Type.String(), { description: 'Why an action cannot work, by action.' }),
  usage: UsageSchema,
  context: nullable(
    Type.Object({
      tokens: Type.Number(),
      window: Type.Number(),
      window_known: Type.Boolean(),
      zone: Type.Enum(['green', 'yellow', 'orange', 'red']),
    }),
  ),
});

export const EventSchema = Type.Object({
  id: Type.Integer(),
  at: time,
  machine: Type.String(),
  session_id: text,
  project: text,
  type: Type.String(),
  source: Type.String(),
  summary: Type.String(),
  data: AnyObject,
});

export const ErrorSchema = Type.Object({ status: Type.Literal('error'), message: Type.String() });

export type SessionJson = Static<typeof SessionSchema>;
export type RequestJson = Static<typeof RequestSchema>;
export type EventJson = Static<typeof EventSchema>;
export type UsageJson = Static<typeof UsageSchema>;
