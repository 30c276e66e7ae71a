import type { JsonObject } from '../json.ts';

export type State = 'idle' | 'processing' | 'waiting' | 'ended';
export type WaitingReason = 'permission_prompt' | 'askUserQuestion' | 'plan_approval' | 'elicitation';
export type Source = 'hook' | 'registry' | 'transcript' | 'process' | 'timeout';

/** The ways by which one event can reach us. It is logged once, however many of them it takes. */
export type Road = 'hook' | 'transcript' | 'sdk';

export interface Status {
  state: State;
  reason: WaitingReason | null;
  source: Source;
  confidence: 'high' | 'low';
  since: number;
}

/** A pid alone may be reused; with its start time it names one process. */
export interface ProcessId {
  pid: number;
  start: string | null;
}

export interface Terminal {
  tmuxSocket: string | null;
  tmuxPane: string | null;
  /** The terminal program's own id for the tab, such as ITERM_SESSION_ID. */
  terminalId: string | null;
}

/** What a source says about a session in passing. None of it is identity. */
export interface Attributes {
  cwd?: string;
  branch?: string;
  /** A name that the user or Claude Code gave the session. */
  name?: string;
  version?: string;
  entrypoint?: string;
  /** Claude Code said that nobody is at its terminal, as under `-p`. */
  unattended?: boolean;
  model?: string;
  /** The named agent that the session runs as. */
  agentType?: string;
  transcriptPath?: string;
  /** A pane that a payload named. It is shown, and never acted on. */
  reportedPane?: string;
  /** Set only from the outbox or the registry, as is `terminal`. */
  process?: ProcessId;
  terminal?: Terminal;
}

export interface ToolCall {
  id: string;
  tool: string;
  subject: string;
  fingerprint: string | null;
  subagentId: string | null;
  source: Source;
  at: number;
  /** It has passed its permission check. */
  cleared: boolean;
  /** A permission request was reported for it. */
  asked: boolean;
  /** Kept while it may still turn out to be waiting, to show what for. */
  input: JsonObject | null;
  endedAt: number | null;
  failed: boolean;
}

export interface Request {
  id: string;
  reason: WaitingReason;
  tool: string | null;
  /** Raw: neither masked nor cut. The store keeps it apart from everything else. */
  input: JsonObject;
  /** Claude Code's `permission_suggestions`. */
  suggestions: JsonObject[];
  fingerprint: string | null;
  callId: string | null;
  subagentId: string | null;
  turnId: string | null;
  at: number;
  source: Source;
  /** When its dialog came up; null while a held hook keeps it off the screen. */
  shownAt: number | null;
  /** Its hook is waiting on us now. */
  held: boolean;
  /** It cannot be told from another request, or is not known in full, so an answer might allow the wrong thing. */
  doubtful: boolean;
  selectedIndex: number | null;
}

export interface Subagent {
  id: string;
  type: string | null;
  task: string | null;
  /** The call that started it. */
  callId: string | null;
  background: boolean;
  startedAt: number;
  endedAt: number | null;
}

export interface BackgroundTask {
  id: string;
  /** `subagent`, `shell`, `teammate` and so on. */
  type: string;
  description: string;
}

export interface Task {
  id: string;
  subject: string;
  status: 'pending' | 'in_progress' | 'completed' | 'deleted';
  at: number;
}

export interface Outcome {
  kind: 'done' | 'interrupted' | 'error';
  at: number;
  /** The last reply, or the error's text. */
  message: string | null;
  /** Claude Code's name for the error, such as `rate_limit`. */
  error: string | null;
}

/** A reply that may or may not have ended its turn: old transcripts do not say. */
export interface TentativeReply {
  at: number;
  message: string;
}

export interface RegistryReading {
  status: 'idle' | 'busy' | 'permission' | 'input' | 'panel';
  /** When the status last changed. */
  at: number;
  readAt: number;
}

export interface Usage {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /** Null if any part has no known price. */
  cost: number | null;
}

export interface Ending {
  at: number;
  source: Source;
  reason: string | null;
  /** Nothing reported this end, so any sign of life undoes it. */
  presumed: boolean;
}

export type SteeringAction = 'prompt' | 'interrupt' | 'reload' | 'peek' | 'focus';

export interface QueuedPrompt {
  id: string;
  text: string;
  status: 'queued' | 'sent' | 'delivered' | 'failed';
  /** What it is waiting for, or why it failed. */
  detail: string | null;
  at: number;
}

/** What the features have worked out about a session. They travel with it, to pages and to a hub. */
export interface Notes {
  /** When the user last looked at it. */
  seenAt?: number;
  tmux?: { session: string; window: string; pane: string; attached: boolean } | null;
  /** Why an action cannot work, for each one that cannot. */
  unavailable?: Partial<Record<SteeringAction | 'answer', string>>;
  prompts?: QueuedPrompt[];
  collisions?: { path: string; sessionId: string; agentId: number | null }[];
}

/** The latest time at which each source said a thing; 0 for never. */
export type Marks = Record<'hook' | 'transcript', number>;

/**
 * One conversation. Apart from `status`, it holds facts with their times, and the latest of each kind wins.
 * That is why the order of delivery does not matter, and why what is still open is worked out, not stored.
 */
export interface Session {
  machineId: string;
  id: string;
  /** Its card; null for a session known only from imported history. */
  agentId: number | null;
  status: Status;
  attributes: Attributes;
  /** The directory it was first seen in, which names its project however far `cd` goes. */
  root: string | null;
  startedAt: number;
  lastActiveAt: number;
  lastHookAt: number;
  /** The roads by which its events have come. */
  roads: Road[];
  /** The latest start of a process for it: a first one or a resume. */
  revivedAt: number;
  end: Ending | null;

  busy: Marks;
  rest: Marks & { registry: number };
  /** Recent turns by `prompt_id`, oldest first. */
  turns: { id: string; endedAt: number | null }[];
  outcomes: Partial<Record<Outcome['kind'], Outcome>>;
  /** When a hook of the user's own refused a Stop, and the Stop that such a refusal would be about. */
  stopBlockedAt: number;
  firstStopAt: number;
  tentativeReply: TentativeReply | null;
  compaction: { at: number; manual: boolean } | null;
  firstPrompt: { text: string; at: number } | null;
  prompt: { text: string; at: number; turnId: string | null } | null;

  calls: ToolCall[];
  /** Requests that were reported and not closed. `openRequests` gives those that the user faces. */
  requests: Request[];
  /** The latest request since the user's last prompt, which a Notification may yet repeat. */
  asked: { at: number; reason: WaitingReason } | null;
  answeredAt: number;
  subagents: Subagent[];
  background: { at: number; tasks: BackgroundTask[] };
  tasks: Task[];
  /** Paths written, oldest first. */
  files: { path: string; at: number }[];
  registry: RegistryReading | null;

  context: { tokens: number | null; at: number; window: number | null };
  usage: Usage;
  notes: Notes;
}

export const NO_USAGE: Usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, cost: null };

export function newSession(machineId: string, id: string, at: number, source: Source): Session {
  return {
    machineId,
    id,
    agentId: null,
    status: { state: 'idle', reason: null, source, confidence: 'low', since: at },
    attributes: {},
    root: null,
    startedAt: at,
    lastActiveAt: at,
    lastHookAt: 0,
    roads: [],
    revivedAt: 0,
    end: null,
    busy: { hook: 0, transcript: 0 },
    rest: { hook: 0, transcript: 0, registry: 0 },
    turns: [],
    outcomes: {},
    stopBlockedAt: 0,
    firstStopAt: 0,
    tentativeReply: null,
    compaction: null,
    firstPrompt: null,
    prompt: null,
    calls: [],
    requests: [],
    asked: null,
    answeredAt: 0,
    subagents: [],
    background: { at: 0, tasks: [] },
    tasks: [],
    files: [],
    registry: null,
    context: { tokens: null, at: 0, window: null },
    usage: NO_USAGE,
    notes: {},
  };
}

export const isLive = (session: Session | null): boolean => session !== null && session.status.state !== 'ended';

/** A session's identity as one string. A machine's id has no slash. */
export const sessionKey = ({ machineId, id }: Pick<Session, 'machineId' | 'id'>): string => `${machineId}/${id}`;

/** Ids become file names and command arguments, so they keep to a plain alphabet. */
export const SESSION_ID_PATTERN = '^[A-Za-z0-9_][A-Za-z0-9_.:@-]{0,199}$';

const SESSION_ID = new RegExp(SESSION_ID_PATTERN);

export const isSessionId = (value: unknown): value is string => typeof value === 'string' && SESSION_ID.test(value);
