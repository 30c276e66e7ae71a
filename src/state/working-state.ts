// The reducer's own record of a session. No page, API or relay gets it, so it can change without a change of protocol.

import type { JsonObject } from '../lib/json.ts';
import type { ProcessId } from '../lib/processes.ts';
import type { Repository } from '../lib/repository.ts';
import type { Channel, LogLine } from './event.ts';
import type { CallFields, FactOf, Holder, RequestFields } from './facts.ts';
import type { Notes } from './notes.ts';
import type { CallEnd } from './outcome.ts';
import { isRelayed, type Session, type Source, type WaitingReason } from './session.ts';
import { NO_USAGE, type Usage } from './usage.ts';

/** Stored with each state. A change that a default in `newSession` cannot cover raises it, and needs a migration. */
export const STATE_VERSION = 2;

/** What a source says about a session in passing. None of it is identity. */
export interface Attributes {
  cwd?: string;
  /** The same as a trusted source last named it. Git is run nowhere else. */
  trustedCwd?: string;
  branch?: string;
  /** A name that the user or the CLI gave the session. */
  name?: string;
  version?: string;
  /** This version reports neither an approval nor an early Esc. */
  silentApprovals?: boolean;
  /** Nothing will tell when the user allows its open request. */
  unseenApproval?: boolean;
  /** It runs in a daemon that other sessions share, and so has no process of its own. */
  hosted?: boolean;
  entrypoint?: string;
  /** A program runs it, not a person. */
  embedded?: boolean;
  /** The CLI said that nobody is at its terminal. */
  headless?: boolean;
  /** It runs under the CLI's own supervisor, with a terminal that the user can attach to. */
  detached?: boolean;
  /** It runs in another pid namespace, and may see other files than we do. */
  contained?: boolean;
  model?: string;
  /** The CLI's name for how it treats permissions, as last reported. */
  permissionMode?: string;
  /** The same before it began to plan. */
  modeBeforePlan?: string;
  /** The named agent that the session runs as. */
  agentType?: string;
  transcriptPath?: string;
  /** A pane that a payload named. It is shown, and never acted on. */
  reportedPane?: string;
  /** Set only from the outbox or the registry, as is `terminal`. */
  process?: ProcessId;
  /** `terminalId` is the terminal program's own id for the tab, such as ITERM_SESSION_ID. */
  terminal?: { tmuxSocket: string | null; tmuxPane: string | null; terminalId: string | null };
}

export interface ToolCall
  extends Pick<CallFields, 'tool' | 'category' | 'subject' | 'fingerprint' | 'server' | 'isCheck' | 'isWrapper'> {
  id: string;
  subagentId: string | null;
  source: Source;
  at: number;
  /** It has passed its permission check. */
  cleared: boolean;
  /** A permission request was reported for it. */
  asked: boolean;
  /** It was seen to run. */
  ran: boolean;
  /** When its wait for the user ended, if it had one. */
  resumedAt?: number;
  /** Its `input` is whole, and nobody but the CLI could have reported it. */
  trusted?: boolean;
  /** Kept while it may still turn out to be waiting, to show what for. */
  input: JsonObject | null;
  endedAt: number | null;
  ends: CallEnd[];
}

export interface Request extends RequestFields {
  /** Neither masked nor cut. The store keeps it apart from everything else. */
  input: JsonObject;
  /** What "always allow" would grant, in the CLI's own shape. */
  grants: JsonObject[];
  callId: string | null;
  subagentId: string | null;
  turnId: string | null;
  at: number;
  source: Source;
  /** When its dialog came up; null while a held hook keeps it off the screen. */
  shownAt: number | null;
  /** The CLI is waiting for an answer from us now. */
  held: boolean;
  holder?: Holder;
  /** It cannot be told from another request, or is not known in full, so an answer might allow the wrong thing. */
  doubtful: boolean;
  /** Its `input` is whole, and nobody but the CLI could have reported it. */
  trusted?: boolean;
}

export interface Subagent extends Omit<FactOf<'subagent-linked'>, 'kind'> {
  startedAt: number;
  endedAt: number | null;
}

export type BackgroundTask = NonNullable<FactOf<'turn-ended'>['background']>[number];

export type AgentTask = FactOf<'tasks-listed'>['tasks'][number] & { at: number };

export interface TurnOutcome {
  kind: NonNullable<FactOf<'turn-ended'>['outcome']>;
  at: number;
  message: string | null;
  /** The end of a reply that is too long for `message`. */
  ending?: string;
  error: string | null;
  /** When the usage limit that stopped it resets. */
  resetsAt?: number;
}

/** A reply that may or may not have ended its turn: old transcripts do not say. */
export interface TentativeReply {
  at: number;
  text: string;
  line: LogLine;
}

interface Prompt {
  text: string;
  at: number;
  turnId: string | null;
  isLocal?: boolean;
}

/** The CLI's own live status. */
export interface RegistryReading {
  status: 'idle' | 'busy' | 'permission' | 'input' | 'panel';
  /** When the status last changed. */
  at: number;
  readAt: number;
}

/** The latest time at which each source said a thing; 0 for never. */
export type TimeBySource = Record<'hook' | 'transcript', number>;

/**
 * Apart from `status`, it holds facts with their times, and the latest of each kind wins.
 * That is why the order of delivery does not matter, and why what is still open is worked out, not stored.
 */
export interface SessionState extends Session {
  version: typeof STATE_VERSION;
  attributes: Attributes;
  /** Null outside git. */
  repository: Repository | null;
  startedAt: number;
  /** The time under which its last change of state is logged. */
  changedAt: number;
  lastHookAt: number;
  /** The channels by which its events have come. */
  channels: Channel[];
  /** The latest start of a process for it: a first one or a resume. */
  revivedAt: number;
  /** An end that is `presumed` was reported by nothing, so any sign of life undoes it. One that is `abrupt` was no command's. */
  end: {
    at: number;
    source: Source;
    reason: string | null;
    presumed: boolean;
    abrupt?: boolean;
    /** An old transcript merely stops here, or the reading of it has. */
    isLastLine?: boolean;
  } | null;
  /** When its transcript last showed an orderly exit. */
  exitedAt: number;

  busyAt: TimeBySource;
  idleAt: TimeBySource & { registry: number };
  /** Recent turns, oldest first. */
  turns: { id: string; endedAt: number | null }[];
  outcomes: Partial<Record<TurnOutcome['kind'], TurnOutcome>>;
  /** When a hook of the user's own refused the end of a turn, and the end that such a refusal would be about. */
  stopBlockedAt: number;
  firstStopAt: number;
  tentativeReply: TentativeReply | null;
  /** What a reply last ended by asking. It outlasts the turns that the CLI starts by itself. */
  question: { text: string; at: number } | null;
  /** The plan that its last turn ended in, which the CLI then asks whether to carry out. */
  proposal: { text: string; at: number } | null;
  promptedAt: Record<'user' | 'system', number>;
  /** The time of the user's latest prompt in the transcript, which gets one only when the model does. */
  promptWrittenAt?: number;
  /** What the main agent, and each of the latest subagents, wrote last between calls. */
  said: { text: string; at: number; subagentId: string | null }[];
  compaction: { at: number; manual: boolean } | null;
  /** The latest request to the model that failed and is tried again, and how many have in a row. */
  retry: { at: number; count: number } | null;
  firstPrompt: { text: string; at: number } | null;
  prompt: Prompt | null;
  /** The one before, in case `prompt` turns out to be the CLI's own. */
  formerPrompt: Prompt | null;
  /** The prompts that the CLI means to submit by itself, or just has. */
  scheduled: { key: string; at: number }[];

  calls: ToolCall[];
  /** Requests that were reported and not closed. `openRequests` gives those that the user faces. */
  requests: Request[];
  /** The latest request since the user's last prompt, which a hint may yet repeat. */
  asked: { at: number; reason: WaitingReason } | null;
  answeredAt: number;
  subagents: Subagent[];
  background: { at: number; tasks: BackgroundTask[] };
  tasks: AgentTask[];
  /** The latest test or build command. */
  lastCheck: { command: string; failed: boolean; at: number } | null;
  /** The address of the latest pull request that it opened. */
  pullRequest: string | null;
  /** Paths written, oldest first. */
  files: { path: string; at: number }[];

  registry: RegistryReading | null;
  context: { tokens: number | null; at: number; window: number | null };
  usage: Usage;
  notes: Notes;
}

/** Whether its state is kept here, and not on a relay. */
export const isOwn = (session: Session): session is SessionState => !isRelayed(session);

export function newSession(
  { machineId, id, cli }: Pick<Session, 'machineId' | 'id' | 'cli'>,
  at: number,
  source: Source,
): SessionState {
  return {
    version: STATE_VERSION,
    machineId,
    id,
    cli,
    cardId: null,
    status: { state: 'idle', reason: null, source, confidence: 'low', since: at },
    attributes: {},
    root: null,
    projectPath: null,
    repository: null,
    startedAt: at,
    changedAt: 0,
    lastActiveAt: at,
    lastHookAt: 0,
    channels: [],
    revivedAt: 0,
    end: null,
    exitedAt: 0,
    busyAt: { hook: 0, transcript: 0 },
    idleAt: { hook: 0, transcript: 0, registry: 0 },
    turns: [],
    outcomes: {},
    stopBlockedAt: 0,
    firstStopAt: 0,
    tentativeReply: null,
    question: null,
    proposal: null,
    promptedAt: { user: 0, system: 0 },
    said: [],
    compaction: null,
    retry: null,
    firstPrompt: null,
    prompt: null,
    formerPrompt: null,
    scheduled: [],
    calls: [],
    requests: [],
    asked: null,
    answeredAt: 0,
    subagents: [],
    background: { at: 0, tasks: [] },
    tasks: [],
    lastCheck: null,
    pullRequest: null,
    files: [],
    registry: null,
    context: { tokens: null, at: 0, window: null },
    usage: NO_USAGE,
    notes: {},
  };
}
