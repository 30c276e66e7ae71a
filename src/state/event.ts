// An event as an adapter has translated it, and as the log keeps it.

import type { JsonObject } from '../lib/json.ts';
import { type CallFields, type Fact, factIn, type RequestFields } from './facts.ts';
import type { Source } from './session.ts';
import type { CostReport, Reply } from './usage.ts';
import type { Attributes, Request } from './working-state.ts';

/** `live` is happening now, `backlog` happened while we were not listening, and `import` is history. */
export type Delivery = 'live' | 'backlog' | 'import';

/** The ways by which one event can reach us. It is logged once, however many of them it takes. */
export type Channel = 'hook' | 'transcript' | 'sdk';

/** What queries and readers go by, in place of a CLI's name for an event. The last two are Headspace's own. */
export const EVENT_KINDS = [
  ...(['session-started', 'session-ended', 'prompt', 'text', 'turn-ended', 'compaction', 'task'] as const),
  ...(['call-started', 'call-ended', 'calls-ended', 'request', 'request-answered', 'notice'] as const),
  ...(['subagent-started', 'subagent-ended', 'other', 'state-change', 'headspace'] as const),
] as const;

export type EventKind = (typeof EVENT_KINDS)[number];

/** How to know an event again when it comes by another channel. */
export interface DedupeKey {
  key: string;
  /** How much earlier, and how much later, the other report can be dated. */
  earlierMs: number;
  laterMs: number;
  /** If both reports name their turn, that decides in place of their times. */
  turnId?: string | undefined;
}

/** What the log shows of an event. Its texts are already masked. */
export interface LogLine {
  kind: EventKind;
  /** The CLI's own name and payload. They are kept for the API, and only the CLI's adapter looks into them. */
  type: string;
  data: JsonObject;
  summary: string;
  /** What it is found by, besides its summary. */
  words?: string[];
  channel?: Channel;
  dedupe?: DedupeKey;
}

/** A line about something that Headspace itself did or found, whose `data` is ours to read. */
export type OwnLine = Pick<LogLine, 'type' | 'data' | 'summary' | 'words'>;

/** What tells one delivery from every other. `sentAt` is the sender's own time for it, or 0 if it has none. */
export interface Receipt {
  id: string;
  sentAt: number;
}

/** What an adapter makes of a hook, a line of a transcript or a change of status. */
export interface Translation {
  facts: Fact[];
  turnId?: string;
  subagentId?: string;
  attributes?: Attributes;
  /** Without it the event changes state, and is not logged. */
  line?: LogLine;
  /** The adapter does not know it, so it is logged and changes no state. */
  unknown?: boolean;
  /** For a request that it opens: exactly what would be allowed. This is not masked, and never logged. */
  exact?: Pick<Request, 'input' | 'grants'>;
  /** Its hook waits for our reply, which can carry this. */
  reply?: 'answer' | 'context' | 'message' | 'nothing';
  /** Its process has left the session that it ran before, as on /clear. */
  replacesPreviousSession?: boolean;
  /** When the session began, if the source knows. */
  began?: number;
  /** It is our own doing or looking, not the session's activity, and so does not move "last active". */
  passive?: boolean;
}

/** What the tracker takes in. */
export interface SessionEvent extends Translation {
  cli: string;
  machineId: string;
  sessionId: string;
  at: number;
  source: Source;
  delivery: Delivery;
  /** It came by the outbox, a file of the CLI's or a token. Anything on this machine can post the others. */
  trusted: boolean;
  receipt?: Receipt;
  replies?: Reply[];
  cost?: CostReport;
  /** Its tool's statistics have it already, from before it was pruned. */
  counted?: boolean;
  /** Another handler of the same hook seems to have reported it just before. */
  mayBeRepeat?: boolean;
  /** Its hook's pid could not be shown to be the CLI's here, as from another pid namespace. */
  unconfirmedPid?: boolean;
}

export interface LoggedEvent
  extends Omit<LogLine, 'channel' | 'dedupe'>,
    Pick<SessionEvent, 'machineId' | 'at' | 'trusted' | 'delivery' | 'facts' | 'turnId' | 'subagentId'> {
  /** Ids rise with `at`. */
  id: number;
  /** Sequence numbers rise in the order of commit. */
  seq: number;
  cli: string | null;
  sessionId: string | null;
  project: string | null;
  source: Source | 'headspace';
}

export type NewEvent = Omit<LoggedEvent, 'id' | 'seq'>;

/** The part of an event that every rule of the reducer needs. */
export interface Moment {
  at: number;
  source: Source;
  turnId: string | null;
  subagentId: string | null;
  trusted: boolean;
}

// An event older than this has waited for us somewhere.
const FRESH_MS = 10_000;

export const deliveryAt = (at: number, now: number): Delivery => (now - at > FRESH_MS ? 'backlog' : 'live');

/** The one call that an event is about, if it is about one. */
export const callIn = (event: Pick<LoggedEvent, 'kind' | 'facts'>): CallFields | undefined =>
  event.kind === 'call-started' || event.kind === 'call-ended' ? factIn(event, event.kind)?.call : undefined;

/** Whether an event is one that a hook reports, or would if it were installed. */
export const standsForHook = ({ kind }: Pick<LoggedEvent, 'kind'>): boolean =>
  kind !== 'text' && kind !== 'state-change' && kind !== 'headspace';

export const requestIn = (event: { facts: Fact[] }): RequestFields | undefined =>
  (factIn(event, 'request-opened') ?? factIn(event, 'request-hinted'))?.request;
