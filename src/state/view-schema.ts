// What pages, the API, rules and other machines get. One schema gives the type, the OpenAPI description and the check.

import { type Static, Type } from 'typebox';
import { STATES } from '../config/states.ts';
import { AnyObject, nullable, NullableText as text, IsoTime as time } from '../lib/schema.ts';
import { ChangeSummarySchema, ConflictSchema } from './changes.ts';
import { BackgroundTaskSchema, CallOutcomeSchema, PullRequestUrl, ReasonSchema, TurnOutcomeSchema } from './facts.ts';

export const StateSchema = Type.Enum(STATES);
export const SourceSchema = Type.Enum(['hook', 'registry', 'transcript', 'process', 'timeout']);
// An event's id is its time times 1000, and must stay a safe integer.
export const Milliseconds = Type.Number({ minimum: 0, maximum: 9e12, description: 'milliseconds since 1970' });

export const UsageSchema = Type.Object({
  input_tokens: Type.Number(),
  output_tokens: Type.Number(),
  cache_read_tokens: Type.Number(),
  cache_write_tokens: Type.Number(),
  cost_usd: nullable(Type.Number()),
  known_cost_usd: Type.Number({
    description: 'The part of the cost that has a price. cost_usd is null while a part has none.',
  }),
  incomplete: Type.Boolean({
    description: "A reply's final usage never came, so the figures are the least that was used.",
  }),
});

const RequestSchema = Type.Object({
  id: Type.String(),
  reason: ReasonSchema,
  tool_name: text,
  tool_input: AnyObject,
  summary: Type.String({ description: 'What it is about, in one line and masked.' }),
  said_before: text,
  answerable: Type.Boolean(),
  always: nullable(Type.Array(AnyObject)),
  subagent_id: text,
  selected_index: nullable(Type.Number()),
  since: time,
});

export const SessionSchema = Type.Object({
  session_id: Type.String(),
  agent_id: nullable(Type.Integer()),
  cli: Type.String({ description: 'The CLI that runs it, such as "claude".' }),
  machine: Type.String(),
  machine_id: Type.String(),
  stale: Type.Boolean({ description: 'Its machine is offline, so this is the last that was heard.' }),
  project: Type.String(),
  repository: nullable(Type.Object({ root: Type.String(), worktree: text })),
  cwd: text,
  title: text,
  branch: text,
  model: text,
  pid: nullable(Type.Integer()),
  tmux_pane: text,
  state: StateSchema,
  waiting_reason: nullable(ReasonSchema),
  needs_you: nullable(Type.Enum(['request', 'question', 'error'])),
  closing_question: text,
  source: SourceSchema,
  confidence: Type.Enum(['high', 'low']),
  hooks_missing: Type.Boolean({ description: 'It shows turns but sends no hooks.' }),
  state_since: time,
  started_at: time,
  last_active_at: time,
  ended_at: nullable(time),
  end_reason: text,
  unfinished: Type.Optional(
    Type.Boolean({
      description: 'It is idle, but its last prompt came to no end, as after a crash in mid-turn.',
    }),
  ),
  cut_off: Type.Boolean({
    description: 'It ended without the user ending it, and has been neither resumed nor dismissed.',
  }),
  launch: nullable(
    Type.Object(
      {
        status: Type.Enum(['starting', 'asking', 'failed', 'started']),
        detail: text,
        attach: text,
        prompt: text,
        at: time,
      },
      { description: "Headspace's latest attempt to start or resume it." },
    ),
  ),
  duration_ms: nullable(Type.Number()),
  prompt: text,
  last_turn: nullable(Type.Object({ outcome: TurnOutcomeSchema, message: text, error: text, at: time })),
  running_tools: Type.Array(
    Type.Object({ id: Type.String(), name: Type.String(), summary: Type.String(), subagent_id: text, since: time }),
  ),
  requests: Type.Array(RequestSchema),
  subagents: Type.Array(
    Type.Object({ id: Type.String(), type: text, task: text, background: Type.Boolean(), running: Type.Boolean() }),
  ),
  background_tasks: Type.Array(BackgroundTaskSchema),
  tasks: Type.Array(Type.Object({ id: Type.String(), subject: Type.String(), status: Type.String() })),
  files_written: Type.Array(Type.String()),
  changes: nullable(ChangeSummarySchema),
  failed_check: Type.Union([Type.String(), Type.Null()], {
    description: "The turn's last test or build command, if it failed.",
  }),
  pull_request: nullable(PullRequestUrl),
  collisions: Type.Array(
    Type.Object({ path: Type.String(), session_id: Type.String(), agent_id: nullable(Type.Integer()) }),
  ),
  queued_prompts: Type.Array(
    Type.Object({
      id: Type.String(),
      text: Type.String(),
      status: Type.String(),
      detail: text,
      at: Type.Optional(Type.String({ description: 'When it came to this status' })),
    }),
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

const DiffLineSchema = Type.Object({
  /** A gap stands between two parts of a file. */
  kind: Type.Enum(['added', 'removed', 'same', 'gap']),
  text: Type.String(),
  /** Its number in the new file, if that is known. */
  number: Type.Optional(Type.Number()),
});
const FileChangeSchema = Type.Object({ isNew: Type.Boolean(), diff: Type.Array(DiffLineSchema) });

export const LimitReadingSchema = Type.Object({
  /** Such as `five_hour` or `seven_day`. */
  kind: Type.String({ maxLength: 60 }),
  percent: Type.Number({ minimum: 0 }),
  resetsAt: nullable(Milliseconds),
  readAt: Milliseconds,
});

/** The API gives all of it but `display`, which is for pages, rules and the feeds. Its times are exact. */
export const ViewSchema = Type.Object({
  ...SessionSchema.properties,
  display: Type.Object({
    root: text,
    project_path: text,
    since: Milliseconds,
    seen_at: Milliseconds,
    unread_at: Milliseconds,
    dismissed_at: Milliseconds,
    /** The end of a last reply that `last_turn` has only the start of. */
    reply_ending: text,
    /** Its permission mode in words, if that lets it act without asking. */
    unasked_mode: text,
    /** Calls that began before this are over. */
    idle_at: Milliseconds,
    /** When a wait was last answered, which tells one wait from the next. */
    answered_at: Milliseconds,
    /** The title is the start of the latest prompt. */
    titled_by_prompt: Type.Boolean(),
    /** The latest prompt is a shell line that got no reply, so the last one answers another. */
    reply_is_older: Type.Optional(Type.Boolean()),
    compacting: Type.Boolean(),
    /** How many requests to the model have failed in a row, while it is asked again. */
    retries: Type.Number(),
    /** The usage limit that ended its last turn: when that resets, and whether the session then goes on by itself. */
    stopped_by_limit: nullable(Type.Object({ resets_at: Milliseconds, goes_on: Type.Boolean() })),
    limits: Type.Array(LimitReadingSchema, { maxItems: 10 }),
    finished_calls: Type.Array(
      Type.Object({ tool: Type.String(), subject: Type.String(), outcome: nullable(CallOutcomeSchema) }),
    ),
    /** By request: what it would do to its file as that is now. Null if the file could not be read. */
    file_changes: Type.Record(Type.String(), nullable(FileChangeSchema)),
    /** The permission modes that a plan can be approved into, the one to suggest first. */
    plan_modes: Type.Array(Type.String()),
    /** By request, the permission mode that allowing it can switch to. */
    edit_modes: Type.Optional(Type.Record(Type.String(), Type.Union([Type.String(), Type.Null()]))),
    /** It had a prompt after its hooks were installed, and still sent none. */
    needs_restart: Type.Boolean(),
    waiting_calls: Type.Array(Type.String()),
    /** Absent until tmux has been asked. */
    tmux: Type.Optional(
      nullable(
        Type.Object({ session: Type.String(), window: Type.String(), pane: Type.String(), attached: Type.Boolean() }),
      ),
    ),
    /** The CLI has named a pane, which tmux here can be asked about. */
    in_tmux: Type.Boolean(),
    conflicts: Type.Array(ConflictSchema),
    /** What would let it take prompts with no pane. */
    steering_advice: text,
    /** What a start that failed was to do, for another try. Null for a resume. */
    failed_task: nullable(Type.Record(Type.String(), Type.String())),
    /** A worktree that Headspace made for it, and that can go with nothing lost. */
    removable_worktree: text,
    /** Where the user can resume it. */
    resume: nullable(Type.Object({ directory: text, cli_folder: Type.Optional(Type.String()) })),
  }),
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

export type SessionJson = Static<typeof SessionSchema>;
export type SessionView = Static<typeof ViewSchema>;
export type RequestView = Static<typeof RequestSchema>;
export type EventJson = Static<typeof EventSchema>;
export type UsageJson = Static<typeof UsageSchema>;

export type LimitReading = Static<typeof LimitReadingSchema>;
export type DiffLine = Static<typeof DiffLineSchema>;
export type FileChange = Static<typeof FileChangeSchema>;
