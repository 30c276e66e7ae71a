// An adapter is all that Headspace knows of one CLI. A missing member is a missing capability.

import type { Environment } from '../config/paths.ts';
import type { Clock } from '../lib/clock.ts';
import type { JsonObject } from '../lib/json.ts';
import type { Origin } from '../lib/processes.ts';
import type { Repository } from '../lib/repository.ts';
import type { Place } from '../lib/tmux.ts';
import type { Watchers } from '../lib/watchers.ts';
import type { Answer, Message } from '../state/action.ts';
import type { Channel, Translation } from '../state/event.ts';
import type { FactOf } from '../state/facts.ts';
import type { LaunchRecord } from '../state/notes.ts';
import type { Task } from '../state/task.ts';
import type { Bill, CostReport, Reply } from '../state/usage.ts';
import type { SessionView } from '../state/view-schema.ts';
import type { Attributes, Request, SessionState } from '../state/working-state.ts';
import type { Core } from '../tracker/core.ts';
import type { Describe } from './describe.ts';
import type { Finding } from './finding.ts';

export interface Adapter {
  /** Its name in the API and on the command line. */
  cli: string;
  /** Its name on the pages. */
  label: string;
  /** Its sessions' `type` in /ws/sessions, if that is not `cli`. */
  feedType?: string;
  /** Whether the user seems to have this CLI. */
  isPresent?(): boolean;
  /** For doctor, of a CLI that needs no hooks. */
  check?(): Promise<Finding[]>;
  /** Whether a process that has gone left a sign of having been exited, and not killed. */
  hasExitedInOrder?(session: SessionState): boolean;
  hooks?: Hooks;
  transcripts?: Transcripts;
  /** Follows the CLI's own live status, in files or through a daemon. */
  watch?(host: WatchHost): Watch;
  steer?: Steer;
  launch?: Launch;
  describe?: Describe;
  /** The repository that a directory's name alone shows it to be a worktree of, as one that the CLI made. */
  worktreeAt?(directory: string): Repository | undefined;
  /** The permission modes that a session's plan can be approved into, the one to suggest first. */
  planModes?(session: SessionState): string[];
  /** The permission mode that allowing this edit can switch to, so that no more like it are asked about. */
  editMode?(session: SessionState, request: Request): string | undefined;
  /** The permission modes in which it acts without asking, each in words. */
  unaskedModes?: Map<string, string>;
  model?: {
    /** Its maker's id in the price list. */
    provider: string;
    /** The size of a session's context window, for as long as the CLI has not told it. */
    window(model: string | undefined, tokensInUse: number): number;
  };
}

export interface HookSpec {
  name: string;
  /** The last segment of its route, and the argument of the hook script. */
  slug: string;
}

/** A hook's payload that has passed the checks which all CLIs share. */
export interface HookPayload {
  name: string;
  /** Masked and cut. */
  payload: JsonObject;
  raw: JsonObject;
  channel: Channel;
  /** What the hook script saw around it. */
  origin?: Attributes;
}

export interface Hooks {
  events: readonly HookSpec[];
  /** Why a payload is none of this CLI's, if it is not. */
  ignores?(raw: JsonObject): string | undefined;
  translate(hook: HookPayload): Translation;
  /** The `matcher` of an event in /ws/events. */
  matcherOf?(payload: JsonObject): string | undefined;
  /** What a hook prints to give the model `context`, or to show the user a `message`. */
  reply?(carries: 'context' | 'message', text: string): JsonObject;
  /** For a CLI whose hook can wait for the user's answer. */
  hold?: {
    /** Whether holding may keep the dialog off the screen, or delay what the CLI would do with nobody there. */
    hidesDialog(session: SessionState, request: Request, isLocal: boolean): boolean;
    /** What the hook prints. Throws a 400 if the answer does not fit the request. */
    output(request: Request, answer: Answer): JsonObject;
  };
  /** Whether the CLI itself says that the process with this pid, which runs this session, is in another pid namespace. */
  isContained?(pid: number, sessionId: string): boolean;
  setup?: HookSetup;
}

export interface InstallOptions {
  dryRun?: boolean;
  autostart?: boolean;
  /** False takes the mod out. */
  mod?: boolean;
  /** The version of the CLI to install for, if not the one on PATH. */
  version?: string;
}

export interface HookSetup {
  isInstalled(): boolean;
  /** When the hooks that a session should be running were put in place, if they were. */
  installedAt(session: SessionState): number | undefined;
  install(options: InstallOptions, say: (line: string) => void): Promise<void>;
  uninstall(options: InstallOptions, say: (line: string) => void): Promise<void>;
  /** `project` is the folder whose settings may override the user's. */
  check(
    project: string,
    wanted: { mod: boolean },
  ): Promise<{ findings: Finding[]; command?: string; autostart: boolean }>;
}

/** They are JSON Lines, in files that end in .jsonl and only grow. */
export interface Transcripts {
  /** Nothing is read but what is in these, or in the `folders` that they link to. More can come while we run. */
  roots(): string[];
  /** The folders that hold sessions' main files, and those on the way to them from a root. */
  folders(): string[];
  /** The session whose main file this is. */
  sessionOf(path: string): string | undefined;
  /** The session that a line names, for a file whose place does not tell. */
  sessionIn?(line: JsonObject): string | undefined;
  subagents?: {
    /** The folder, beside or below a main file's, in which its subagents' files are or will be. */
    folderOf?(mainFile: string): string;
    /** Its subagents' files, for a CLI that keeps them among the main ones. */
    filesOf?(mainFile: string): string[];
    /** The subagent whose file this is. */
    idOf(path: string): string | undefined;
  };
  /** For a pass that wants only the usage: false for a line that has no bearing on it, which then goes unparsed. */
  bearsOnUsage?(text: string): boolean;
  /** Gives the function that translates one file's lines, in order. It may have read earlier ones in another run. */
  reader(file: TranscriptSource): (line: JsonObject) => TranscriptLine | undefined;
}

export interface TranscriptSource {
  path: string;
  sessionId: string;
  subagentId: string | undefined;
  /** For what the reader must remember of earlier lines. It is stored with the offset, so it must stay small. */
  memo: JsonObject;
  /** Its events will not be looked at. */
  usageOnly?: boolean;
  /** Looks a call up in the log, for a result that names only its id. */
  callStart(callId: string): FactOf<'call-started'> | undefined;
}

export interface ReportedReply
  extends Pick<Reply, 'id' | 'model'>,
    Partial<Pick<Reply, 'variant' | 'incomplete' | 'context'>> {
  subagentId?: string;
  /** One for each request that it took, since a price can depend on a request's size. */
  bills: Bill[];
}

export interface TranscriptLine {
  /** Undefined for a line with no time of its own. */
  at: number | undefined;
  /** Each logged one has an `identity`, which is the same wherever the line is copied to. */
  events: (Translation & { identity?: unknown /** If it is earlier than the line. */; at?: number })[];
  /** What holds for the session from this line on. */
  attributes?: Attributes;
  replies?: ReportedReply[];
  cost?: Omit<CostReport, 'at'>;
  /** A fork has taken it over from another session. */
  isCopy?: boolean;
}

export type WatchHost = Pick<Core, 'tracker' | 'machines' | 'clock' | 'problems' | 'runInBackground'> & {
  watchers: Watchers;
};

export interface Watch {
  /** Looks at everything, at the start and then at each reconciliation. */
  scan(): Promise<void>;
  /** Called each second with the CLI's live sessions, for what no watcher can be relied on to tell. It must be cheap. */
  probe(live: SessionState[]): Promise<void>;
  /** Called at each change of one of this machine's sessions of the CLI. */
  onChange(session: SessionState): void;
  stop(): void;
}

export interface SteerTarget {
  /** The session as it is at each moment. */
  session(): SessionState;
  /** Its tmux pane. Rejects with the HttpError that says why it has none. */
  pane(): Promise<Place>;
  clock: Clock;
}

export interface Steer {
  /** It types into the session's tmux pane, and so cannot work without one, or a mod. */
  byPane: boolean;
  /** An interrupt discards what was sent into the turn and has not been read yet. */
  dropsAtInterrupt?: boolean;
  /** For a CLI that can load a mod which takes orders from Headspace. Where one is connected, it is tried first. */
  mod?: {
    /** How a session that has none can get one. */
    advice(session: SessionState): string;
  };
  /** Why this session is out of reach, if it is. */
  whyNot?(session: SessionState): string | undefined;
  /** The text as it will be sent. Throws a 400 for text that cannot be. */
  prepare(text: string, isCommand: boolean): string;
  /** Resolves to the function that sends a message, once it can be sent. An HttpError says what is in the way. */
  ready(target: SteerTarget, message: Message): Promise<() => Promise<void>>;
  /** Whether a prompt that the CLI has reported is the one that was sent. */
  isReportOf(reported: string, sent: string): boolean;
  /** Resolves to whether the turn was seen to stop. */
  interrupt(target: SteerTarget): Promise<boolean>;
  /** For a CLI that takes answers by another way than a held hook. */
  answer?(target: SteerTarget, request: Request, answer: Answer): Promise<void>;
}

/** A command line that runs a session, and what it needs beside the user's own environment. */
export interface Invocation {
  command: string[];
  directory: string;
  /** An undefined variable is to be unset. */
  env?: Environment;
  /** It leaves the session with the CLI's own supervisor, and exits. Otherwise it needs a terminal. */
  detaches: boolean;
  /** The id under which the supervisor has this session already, if that is not the start of its own. */
  job?: string;

  /** What the user should know of how it will run. */
  caveat?: string;
}

/** `env` is the user's, and `hasTerminal` says whether Headspace can give the session one. */
export interface Surroundings {
  env: Record<string, string>;
  hasTerminal: boolean;
}

export interface Launch {
  /** The permission modes that a session can start in, the usual one first. */
  modes: { name: string; label: string; skipsPermissions?: boolean }[];
  /** Names to suggest. */
  models: string[];
  /** It chooses the id of each session itself, even in a terminal. */
  namesItself?: boolean;
  /** Two of its processes must not be starting in one folder at once. */
  startsAlone?: boolean;
  /** A prompt on a resume's command line would reach the model without the conversation, so it is queued instead. */
  resumesWithoutPrompt?: boolean;
  /** A session that detaches may choose its own id. Throws a 409 if it cannot be started. */
  start(task: Task & { sessionId: string; permission_mode: string }, around: Surroundings): Invocation;
  /** How to take up a session that has ended, with the limits that it had. Throws a 409 if that cannot be done. */
  resume(
    session: SessionState,
    what: { transcript: string | undefined; prompt?: string },
    around: Surroundings,
  ): Invocation;
  /** Whether a command line takes up this session. */
  isResuming(args: string[], sessionId: string): boolean;
  /** What a starting CLI's screen is asking the user, if it is. */
  questionOn(screen: string): string | undefined;
  /** For a CLI with a supervisor of its own. */
  supervisor?: {
    /** From what a detaching command has printed: how the session's id starts, and the command that opens it. */
    started(output: string): { idPrefix: string; attach: string } | undefined;
    /** The command that ends a session, where the supervisor would undo a signal, or else the copy of it that `idPrefix` names. */
    stop(session: SessionState, around: Surroundings, idPrefix?: string): Invocation;
    /** Whether the user has ended it with such a command. */
    wasStopped(session: SessionState): boolean;
  };
  /** How a running session was started. */
  record(origin: Origin): Omit<LaunchRecord, 'process'>;
  /** Reads its terminal. `restart` gets the result as `screen`. */
  capture?(clock: Clock, place: Place): Promise<string>;
  /** How to start it again in the same way. Throws a 409 if that cannot be done. */
  restart?(
    session: SessionState,
    record: LaunchRecord,
    now: { transcript: string | undefined; env: Record<string, string>; screen: string },
  ): { command: string[]; directory: string | undefined };
  /** Where the user can resume a session, or null if they cannot. */
  resumeFrom(session: SessionState): ResumePlace | null;
  /** The line for their shell. A hub makes it itself, and so shows no command that a relay wrote. */
  resumeLine(sessionId: string, place: ResumePlace): string;
}

type ResumePlace = NonNullable<SessionView['display']['resume']>;
