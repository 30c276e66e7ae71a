// What an event tells, in words that belong to no CLI. Facts that are logged have a schema, since a relay sends them.

import { type Static, type TObject, type TProperties, Type } from 'typebox';
import { WAITING_REASONS } from '../config/states.ts';
import { digest } from '../lib/digest.ts';
import { NullableText, nullable } from '../lib/schema.ts';
import type { LogLine } from './event.ts';
import type { Notes } from './notes.ts';
import type { Usage } from './usage.ts';
import type { RegistryReading } from './working-state.ts';

const { Optional } = Type;
const text = Type.String();
const flag = Type.Boolean();
const amount = Type.Number({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER });

const fact = <Kind extends string, Fields extends TProperties>(
  kind: Kind,
  fields: Fields,
): TObject<{ kind: Type.TLiteral<Kind> } & Fields> => Type.Object({ kind: Type.Literal(kind), ...fields });

/** Stands for the tool of an event that names none. */
export const UNNAMED_TOOL = 'Tool';

export const CallSchema = Type.Object({
  id: NullableText,
  tool: text,
  category: Type.Enum(['shell', 'read', 'edit', 'search', 'web', 'delegate', 'question', 'plan', 'mcp', 'other']),
  /** What it is about, in one line: its command, file or question. */
  subject: text,
  /** Equal for a call and its request, which may share no id. Null if the input is not known. */
  fingerprint: NullableText,
  /** The files that it changes. */
  paths: Optional(Type.Array(text)),
  /** The MCP server that has the tool. */
  server: Optional(text),
  /** Its outcome is that of tests or a build. */
  isCheck: Optional(flag),
  /** It is a script that makes other calls, which take its place as soon as one is seen. */
  isWrapper: Optional(flag),
  /** A subagent, a skill or a command is known by its own name, not by the tool that runs it. */
  runs: Optional(Type.Object({ kind: Type.Enum(['agent', 'skill', 'command']), name: text })),
});

export const PullRequestUrl = Type.String({ maxLength: 500, pattern: '^https://[\\w.:/-]+$' });

export const ReasonSchema = Type.Enum(WAITING_REASONS);

const RequestSchema = Type.Object({
  id: text,
  reason: ReasonSchema,
  tool: NullableText,
  /** Masked, unlike the request's input. */
  subject: text,
  fingerprint: NullableText,
  server: Optional(text),
  selectedIndex: nullable(Type.Number()),
  doubtful: Optional(flag),
  /** The CLI does not say whether a subagent asks. */
  anyAgent: Optional(flag),
});

export const BackgroundTaskSchema = Type.Object({ id: text, type: text, description: text });
export const CallOutcomeSchema = Type.Enum(['ok', 'failed', 'denied', 'interrupted']);
export const TurnOutcomeSchema = Type.Enum(['done', 'interrupted', 'error']);
const TaskStatus = Type.Enum(['pending', 'in_progress', 'completed', 'deleted']);

/** `input` and `result` are in the CLI's own shape, which only its adapter's `describe` reads. */
export const LOGGED_FACTS = [
  fact('started', { resumed: flag, agentType: Optional(text) }),
  /** An `abrupt` end came by a signal or a crash, and not by a command of the user's. */
  fact('ended', { reason: NullableText, presumed: Optional(flag), abrupt: Optional(flag) }),
  fact('turn-started', {
    text: Optional(text),
    author: Type.Enum(['user', 'system']),
    /** The slash command that it begins with. */
    command: Optional(text),
    /** Its text is what background work has reported. */
    isReport: Optional(flag),
    /** The CLI runs it by itself, as a shell command. It fires no hook, and the model may not be asked. */
    isLocal: Optional(flag),
    /** It was typed during a turn, which took it in. */
    joinsTurn: Optional(flag),
  }),
  /** Text that the model wrote on its way to the end of a turn. `afterCall` is the call before it in the same reply. */
  fact('said', { text, afterCall: Optional(text) }),
  fact('turn-ended', {
    outcome: nullable(TurnOutcomeSchema),
    /** The last reply, or the error's text. */
    text: Optional(text),
    /** The CLI's name for the error, such as `rate_limit`. */
    error: Optional(text),
    /** When the usage limit that ended it resets. */
    resetsAt: Optional(Type.Number({ minimum: 0, maximum: 9e12 })),
    /** Its text is a plan, and the CLI now asks whether to carry that out. */
    proposes: Optional(flag),
    background: Optional(Type.Array(BackgroundTaskSchema)),
    /** No hook of the user's own has refused an end of this turn yet. */
    firstStop: Optional(flag),
    /** The prompts that the CLI will submit by itself, each as its `promptKey`, with the time. */
    scheduled: Optional(Type.Array(Type.Object({ key: text, at: amount }))),
  }),
  fact('compacting', { manual: nullable(flag) }),
  fact('compacted', { manual: nullable(flag) }),
  fact('call-started', { call: CallSchema, input: Optional(Type.Unknown()) }),
  /** It has passed its permission check; with `running`, it was seen to run. */
  fact('call-cleared', { id: text, running: Optional(flag) }),
  fact('call-ended', {
    call: CallSchema,
    /** As far as this report can tell. `outcomeOf` weighs it against the others. */
    outcome: CallOutcomeSchema,
    /** The CLI said how it ended; that was read off the result that the model got; or it is only known to be over. */
    basis: Type.Enum(['report', 'result', 'omission']),
    denial: Optional(Type.Object({ by: Type.Enum(['user', 'cli']), reason: NullableText })),
    input: Optional(Type.Unknown()),
    /** The tool's response, or the text of its error. */
    result: Optional(Type.Unknown()),
    durationMs: Optional(amount),
  }),
  /** The user answered the question in `text`, or approved the plan. */
  fact('decided', { about: Type.Enum(['answer', 'plan']), text: Optional(text), said: NullableText }),
  fact('request-opened', { request: RequestSchema }),
  /** A dialog is up, but it is seldom known which. */
  fact('request-hinted', { request: RequestSchema }),
  fact('elicitation-answered', { server: Optional(text) }),
  fact('subagent-started', { id: text, type: NullableText }),
  fact('subagent-linked', { id: text, type: NullableText, task: NullableText, callId: NullableText, background: flag }),
  fact('subagent-ended', {
    id: text,
    type: Optional(text),
    callId: Optional(text),
    outcome: Optional(Type.Enum(['completed', 'failed', 'interrupted'])),
    text: Optional(text),
    durationMs: Optional(amount),
    tokens: Optional(amount),
  }),
  fact('task-changed', { id: text, subject: Optional(text), status: Optional(TaskStatus) }),
  fact('tasks-listed', { tasks: Type.Array(Type.Object({ id: text, subject: text, status: TaskStatus })) }),
  fact('pull-request-opened', { url: PullRequestUrl }),
  fact('window-sized', { tokens: amount }),
] as const;

export type Fact =
  | Static<(typeof LOGGED_FACTS)[number]>
  | { kind: 'stop-blocked' }
  /** A turn has begun, and it is not yet known on what. */
  | { kind: 'working' }
  /** `count` requests to the model have failed in a row, and it is asked again. */
  | { kind: 'retrying'; count: number }
  /** A reply that may have ended its turn, and the line to log if it has. */
  | { kind: 'replied'; text: string; line: LogLine }
  | { kind: 'request-held'; id: string; held: boolean; hidesDialog: boolean; holder?: Holder }
  | { kind: 'request-answered'; id: string; denied: boolean }
  | { kind: 'context-used'; tokens: number | null }
  | { kind: 'usage-totalled'; usage: Usage }
  | { kind: 'registry-read'; reading: RegistryReading | null }
  | { kind: 'noted'; notes: Notes }
  | { kind: 'tick' };

/** How a later server knows the hook script that waits for it: by a hash of its hold's id. */
export interface Holder {
  digest: string;
  pid: number | undefined;
}

export type FactOf<Kind extends Fact['kind']> = Extract<Fact, { kind: Kind }>;
export type CallFields = Static<typeof CallSchema>;
export type Category = CallFields['category'];
export type RequestFields = Static<typeof RequestSchema>;
export type CallOutcome = FactOf<'call-ended'>['outcome'];

/** Equal for two reports of one prompt, which may differ in their white space and their length. */
export const promptKey = (prompt: string): string => digest(prompt.slice(0, 800).replace(/\s/g, '').slice(0, 200));

export const factIn = <Kind extends Fact['kind']>({ facts }: { facts: Fact[] }, kind: Kind): FactOf<Kind> | undefined =>
  facts.find((fact): fact is FactOf<Kind> => fact.kind === kind);

/** "Bash: npm test" */
export const callLabel = (tool: string | null, subject: string): string => [tool, subject].filter(Boolean).join(': ');
