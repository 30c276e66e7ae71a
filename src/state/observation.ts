import type { JsonObject } from '../json.ts';
import type {
  Attributes,
  BackgroundTask,
  Notes,
  Outcome,
  RegistryReading,
  Source,
  Task,
  Usage,
  WaitingReason,
} from './session.ts';

export interface CallFields {
  /** Null if the report has no `tool_use_id`. */
  id: string | null;
  tool: string;
  subject: string;
  fingerprint: string | null;
}

export interface RequestFields {
  id: string;
  doubtful?: boolean;
  reason: WaitingReason;
  tool: string | null;
  input: JsonObject;
  suggestions: JsonObject[];
  fingerprint: string | null;
  selectedIndex: number | null;
}

/** One thing that a source tells us. */
export type Fact =
  | { kind: 'started'; resumed: boolean }
  | { kind: 'ended'; reason: string | null; presumed?: boolean }
  /** `text` is null if the words are not the user's, as in a task notification, and empty if they were not reported. */
  | { kind: 'turn-started'; text: string | null }
  | { kind: 'turn-ended'; outcome: Omit<Outcome, 'at'> | null; background?: BackgroundTask[]; firstStop?: boolean }
  | { kind: 'stop-blocked' }
  | { kind: 'replied'; message: string }
  | { kind: 'compacting'; manual: boolean | null }
  | { kind: 'compacted'; manual: boolean | null }
  | { kind: 'call-started'; call: CallFields; input: JsonObject }
  | { kind: 'call-cleared'; id: string }
  | { kind: 'call-ended'; call: CallFields; failed: boolean }
  | { kind: 'file-written'; path: string }
  | { kind: 'request-opened'; request: RequestFields }
  /** A Notification, which says that a dialog is up but seldom which. */
  | { kind: 'request-hinted'; request: RequestFields }
  | { kind: 'request-held'; id: string; held: boolean; hidesDialog: boolean }
  | { kind: 'request-answered'; id: string }
  | { kind: 'elicitation-answered'; fingerprint: string | null }
  | { kind: 'subagent-started'; id: string; type: string | null }
  | {
      kind: 'subagent-linked';
      id: string;
      type: string | null;
      task: string | null;
      callId: string | null;
      background: boolean;
    }
  | { kind: 'subagent-ended'; id: string }
  | { kind: 'task-changed'; id: string; subject?: string; status?: Task['status'] }
  | { kind: 'tasks-listed'; tasks: Omit<Task, 'at'>[] }
  | { kind: 'context-used'; tokens: number | null }
  | { kind: 'window-sized'; tokens: number }
  | { kind: 'usage-totalled'; usage: Usage }
  | { kind: 'registry-read'; reading: RegistryReading | null }
  | { kind: 'noted'; notes: Notes }
  | { kind: 'tick' };

/** What one source saw at one moment. */
export interface Observation {
  at: number;
  source: Source;
  facts: Fact[];
  attributes?: Attributes;
  /** When the session began, if the source knows. */
  began?: number;
  /** Claude Code's `prompt_id`. */
  turnId?: string;
  subagentId?: string;
  /** It is our own doing or looking, not the session's activity, and so does not move "last active". */
  passive?: boolean;
}

export type FactOf<Kind extends Fact['kind']> = Extract<Fact, { kind: Kind }>;

/** The part of an observation that every rule needs. */
export interface Moment {
  at: number;
  source: Source;
  turnId: string | null;
  subagentId: string | null;
}
