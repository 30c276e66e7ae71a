import type { Config } from '../config/schema.ts';
import { ContextEvents } from './context-events.ts';
import { openDatabase } from './database.ts';
import { EventLog } from './event-log.ts';
import { EventQueries } from './event-queries.ts';
import { Facets } from './facets.ts';
import { HistoryQueries } from './history.ts';
import { InsightStore } from './insights.ts';
import { KeyStore } from './keys.ts';
import { MachineStore } from './machines.ts';
import { MetaStore } from './meta.ts';
import { ProgressStore } from './progress.ts';
import { RelayStore } from './relay.ts';
import { ResultStore } from './results.ts';
import { PRUNED_SEQ, type Prunable, Retention } from './retention.ts';
import { RuleJobStore } from './rule-jobs.ts';
import { SearchIndex } from './search-index.ts';
import { SessionStore } from './sessions.ts';
import type { Sql } from './sql.ts';
import { ToolStore } from './tools.ts';
import { UsageStore } from './usage.ts';

export interface Store {
  /** For the store classes of features, which live in this folder too. */
  sql: Sql;
  meta: MetaStore;
  machines: MachineStore;
  sessions: SessionStore;
  log: EventLog;
  events: EventQueries;
  facets: Facets;
  progress: ProgressStore;
  usage: UsageStore;
  keys: KeyStore;
  contextEvents: ContextEvents;
  results: ResultStore;
  tools: ToolStore;
  ruleJobs: RuleJobStore;
  retention: Retention;
  /** The tables whose rows go when the events of their time do. */
  prunedWithEvents: Prunable[];
  history: HistoryQueries;
  insights: InsightStore;
  relay: RelayStore;
}

export function openStore(file: string, config: Config): Store {
  const sql = openDatabase(file);
  const meta = new MetaStore(sql);
  const index = new SearchIndex(sql);
  const parts = {
    sql,
    meta,
    machines: new MachineStore(sql),
    sessions: new SessionStore(sql),
    log: new EventLog(sql, index, meta.get(PRUNED_SEQ) ?? 0),
    events: new EventQueries(sql, index),
    facets: new Facets(sql),
    progress: new ProgressStore(sql),
    usage: new UsageStore(sql, config.usage.prices),
    keys: new KeyStore(sql),
    contextEvents: new ContextEvents(sql),
    results: new ResultStore(sql),
    tools: new ToolStore(sql),
    ruleJobs: new RuleJobStore(sql),
    retention: new Retention(sql, meta, index),
    history: new HistoryQueries(sql),
    insights: new InsightStore(sql),
    relay: new RelayStore(sql),
  };
  return {
    ...parts,
    prunedWithEvents: [
      parts.progress,
      parts.usage,
      parts.insights,
      parts.results,
      parts.tools,
      parts.machines,
      parts.relay,
    ],
  };
}
