// What the features note on a session. The reducer only keeps it.

import type { ProcessId } from '../lib/processes.ts';
import type { Repository } from '../lib/repository.ts';
import type { Message, Unavailable } from './action.ts';
import type { ChangeSummary, Conflict } from './changes.ts';
import type { Task } from './task.ts';
import type { RunCost } from './usage.ts';
import type { LimitReading } from './view-schema.ts';

export interface QueuedPrompt {
  id: string;
  /** For show: masked and clipped. */
  text: string;
  /** What is sent, kept until it has arrived. The first release did not store it. */
  message?: Message;
  /** When it was handed to the session, after which it may have arrived. */
  sentAt?: number;
  /** The mod has turned it down, so only the keyboard is left. */
  refusedByMod?: boolean;
  /** It was typed into a turn, which has yet to take its next step. */
  isUnread?: boolean;
  status: 'queued' | 'sent' | 'delivered' | 'failed';
  /** What it is waiting for, or why it failed. */
  detail: string | null;
  at: number;
}

/** How a session's process was started. Flags can hold secrets, so it is in no view and no event. */
export interface LaunchRecord {
  process: ProcessId;
  program: string;
  /** Its flags without its first prompt; or why they could not be read. */
  flags: string[][] | { unreadable: string };
  /** No flags were found, on a system that shows an erased command line in the same way. */
  mayBeErased?: boolean;
  /** The folders that a relative path among its flags may start from. */
  folders: string[];
  /** The variables that choose the CLI's own folder. */
  env: Record<string, string>;
}

/** Headspace's latest attempt to start or resume a session. */
export interface Start {
  /** `asking` is held up in its terminal, as by the question whether to trust the folder. */
  status: 'starting' | 'asking' | 'failed' | 'started';
  detail: string | null;
  at: number;
  /** The command that opens its terminal. */
  attach: string | null;
  /** Unmasked, and kept until it has arrived. */
  prompt?: string;
  /** Absent for a resume. */
  task?: Omit<Task, 'prompt'>;
  /** Where its new worktree is to be, which tells its project before that exists. */
  repository?: Repository;
  /** A new tmux server gives out the same ids again, so the pid is part of its name. */
  pane?: { socket: string; id: string; pid: number };
  /** The command as it was given, which a running process may not show. */
  record?: Omit<LaunchRecord, 'process'>;
  /** What becomes its `detail` once it runs. */
  caveat?: string;
  /** The CLI will choose an id of its own, and that session then takes this one's place. */
  awaitsId?: boolean;
  /** The process that it ran in before. */
  formerProcess?: ProcessId;
}

/** A git worktree that Headspace made for a session. */
export interface Worktree {
  path: string;
  branch: string;
  /** The checkout that it was made from. */
  from: string;
  /** Its session has ended, and it holds nothing uncommitted or unmerged. */
  isRemovable?: boolean;
}

/** What git last said of a session's checkout. */
export interface Review {
  /** Its top folder. */
  checkout: string;
  /** HEAD as the session began there; null if there was no commit yet. */
  startCommit: string | null;
  /** How many files had uncommitted changes then, if that was seen. */
  dirtyAtStart?: number;
  summary?: Omit<ChangeSummary, 'conflicts_with'>;
  conflicts?: Conflict[];
}

/** What the features have worked out about a session. */
export interface Notes {
  /** When the user last looked at it. */
  seenAt?: number;
  unreadAt?: number;
  /** Whatever it asked or failed at before this no longer needs the user. */
  dismissedAt?: number;
  /** The user's own name for it. */
  title?: string;
  tmux?: { session: string; window: string; pane: string; attached: boolean } | null;
  /** Why each action that needs its pane cannot work. */
  unavailable?: Unavailable;
  prompts?: QueuedPrompt[];
  /** Its mod is connected, and takes orders. */
  hasMod?: boolean;
  /** Its account's usage limits, as its last reply told them. */
  limits?: LimitReading[];
  spent?: RunCost;
  launch?: LaunchRecord;
  start?: Start;
  worktree?: Worktree;
  /** When Headspace removed the worktree that it ran in. */
  folderRemovedAt?: number;
  review?: Review;
  /** The process that the user has had ended, so that its end cuts nothing off. */
  askedToEnd?: ProcessId;
  collisions?: { path: string; sessionId: string; cardId: number | null }[];
}
