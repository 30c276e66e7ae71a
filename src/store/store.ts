import type { Price } from '../config/schema.ts';
import type { Clock } from '../lib/clock.ts';
import { ContextEvents } from './context-events.ts';
import { ConversationQueries } from './conversations.ts';
import { DeviceStore } from './devices.ts';
import { EventLog } from './event-log.ts';
import { EventQueries } from './event-queries.ts';
import { Facets } from './facets.ts';
import { HistoryQueries } from './history.ts';
import { KeyStore } from './keys.ts';
import { MachineStore } from './machines.ts';
import { MetaStore } from './meta.ts';
import { ProgressStore } from './progress.ts';
import { RelayStore } from './relay.ts';
import { ReplyStore } from './replies.ts';
import { ResultStore } from './results.ts';
import { PRUNED_SEQ, type Prunable, Retention } from './retention.ts';
import { RuleJobStore } from './rule-jobs.ts';
import { SearchIndex } from './search-index.ts';
import { SessionStore } from './sessions.ts';
import type { Sql } from './sql.ts';
import { StretchStore } from './stretches.ts';
import { ToolStore } from './tools.ts';
import { UsageStore } from './usage.ts';

/** One connection, and the queries of each table. */
export class Store {
  readonly sql: Sql;
  readonly meta: MetaStore;
  readonly search: SearchIndex;
  readonly machines: MachineStore;
  readonly sessions: SessionStore;
  readonly log: EventLog;
  readonly events: EventQueries;
  readonly facets: Facets;
  readonly progress: ProgressStore;
  readonly replies: ReplyStore;
  readonly usage: UsageStore;
  readonly keys: KeyStore;
  readonly devices: DeviceStore;
  readonly contextEvents: ContextEvents;
  readonly results: ResultStore;
  readonly tools: ToolStore;
  readonly ruleJobs: RuleJobStore;
  readonly retention: Retention;
  readonly history: HistoryQueries;
  readonly conversations: ConversationQueries;
  readonly stretches: StretchStore;
  readonly relay: RelayStore;

  constructor(sql: Sql, pricing: { prices: Record<string, Price> }, clock: Clock) {
    this.sql = sql;
    this.meta = new MetaStore(sql);
    this.search = new SearchIndex(sql);
    this.machines = new MachineStore(sql);
    this.sessions = new SessionStore(sql, this.meta);
    this.log = new EventLog(sql, this.search, this.meta.get(PRUNED_SEQ) ?? 0, clock);
    this.events = new EventQueries(sql, this.search);
    this.facets = new Facets(sql);
    this.progress = new ProgressStore(sql);
    this.replies = new ReplyStore(sql, this.meta);
    this.usage = new UsageStore(sql, this.replies, pricing);
    this.keys = new KeyStore(sql);
    this.devices = new DeviceStore(sql);
    this.contextEvents = new ContextEvents(sql);
    this.results = new ResultStore(sql);
    this.tools = new ToolStore(sql);
    this.ruleJobs = new RuleJobStore(sql);
    this.retention = new Retention(sql, this.meta, this.search);
    this.history = new HistoryQueries(sql);
    this.conversations = new ConversationQueries(sql, this.search);
    this.stretches = new StretchStore(sql);
    this.relay = new RelayStore(sql);
  }

  /** The tables whose rows go when the events of their time do. */
  get prunedWithEvents(): Prunable[] {
    return [this.progress, this.replies, this.stretches, this.results, this.relay];
  }
}
