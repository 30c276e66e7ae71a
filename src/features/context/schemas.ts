// The public JSON shapes of subagent results, snapshots, briefs and tool statistics.
import { type Static, Type } from 'typebox';
import { nullable, NullableText as text, IsoTime as time } from '../../lib/schema.ts';

const amount = nullable(Type.Number());

export const ResultSchema = Type.Object({
  subagent_id: text,
  tool_use_id: text,
  type: text,
  task: text,
  outcome: Type.Enum(['completed', 'failed', 'interrupted']),
  summary: text,
  files_changed: Type.Array(Type.String()),
  duration_ms: amount,
  tokens: amount,
  finished_at: time,
});

const DecisionSchema = Type.Object({
  kind: Type.Enum(['answer', 'plan', 'denial', 'auto_denial']),
  about: Type.String({ description: 'The question, the plan or the call. The user did not write it.' }),
  said: Type.Union([Type.String(), Type.Null()], { description: 'The answer, or the reason for a denial.' }),
});

const TemplateSchema = Type.Enum(['developer', 'orchestrator', 'specialist']);

const MemorySchema = Type.Object({
  template: TemplateSchema,
  agent_type: text,
  first_prompt: text,
  prompts: Type.Array(Type.String(), { description: 'The latest after the first, oldest first.' }),
  decisions: Type.Array(DecisionSchema),
  open_tasks: Type.Array(Type.Object({ subject: Type.String(), status: Type.String() })),
  files_changed: Type.Array(Type.String()),
  failures: Type.Array(Type.Object({ call: Type.String(), error: Type.String() })),
  running_subagents: Type.Array(Type.Object({ subagent_id: Type.String(), type: text, task: text })),
  results: Type.Array(ResultSchema),
});

export const SnapshotSchema = Type.Object({
  id: Type.Integer(),
  at: time,
  trigger: Type.Enum(['pre_compact', 'red_zone', 'request']),
  ...MemorySchema.properties,
  text: Type.String({ description: 'The brief that it would make.' }),
});

export const BriefSchema = Type.Object({
  brief: Type.Union([Type.String(), Type.Null()], {
    description: "Exactly what Claude was last given. Before the first compaction, the latest snapshot's text.",
  }),
  given_at: Type.Union([time, Type.Null()], { description: 'Null if Claude has not been given it.' }),
  template: Type.Union([TemplateSchema, Type.Null()]),
});

const ToolSchema = Type.Object({
  kind: Type.Enum(['builtin', 'agent', 'skill', 'command', 'mcp']),
  name: Type.String(),
});

export const ToolStatisticsSchema = Type.Object({
  ...ToolSchema.properties,
  calls: Type.Integer(),
  failures: Type.Integer(),
  failure_rate: Type.Number({ description: 'From 0 to 1.' }),
  p50_ms: amount,
  p95_ms: amount,
  last_used_at: time,
});

export const SuggestionSchema = Type.Object({
  ...ToolSchema.properties,
  score: Type.Number(),
  prompts: Type.Integer({ description: 'The matching prompts on which it succeeded.' }),
  calls: Type.Integer(),
  failures: Type.Integer(),
});

export type ResultJson = Static<typeof ResultSchema>;
export type Decision = Static<typeof DecisionSchema>;
export type Template = Static<typeof TemplateSchema>;
/** What is worth knowing about a session once its conversation is gone. Each list is oldest first. */
export type Memory = Static<typeof MemorySchema>;
export type SnapshotJson = Static<typeof SnapshotSchema>;
export type BriefJson = Static<typeof BriefSchema>;

export type ToolStatisticsJson = Static<typeof ToolStatisticsSchema>;
export type SuggestionJson = Static<typeof SuggestionSchema>;
