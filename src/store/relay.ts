import type { Delivery, Entry } from '../events/entry.ts';
import { EVENT_COLUMNS, type EventRow, entryFrom } from './event-queries.ts';
import type { Sql } from './sql.ts';

interface Revision {
  revision: number;
  machineId: string;
  id: string;
}

interface EventSize {
  seq: number;
  machineId: string;
  bytes: number;
}

/** What a relay reads in order to forward it, and what a hub keeps about its relays. */
export class RelayStore {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  lastRevision(): number {
    return this.#sql.get<{ seq: number }>("SELECT seq FROM sqlite_sequence WHERE name = 'session_changes'")?.seq ?? 0;
  }

  /** The sessions that have changed since a revision, in the order of their last change. */
  revisionsAfter(revision: number, limit: number): Revision[] {
    return this.#sql.all(
      `SELECT revision, machine_id AS machineId, session_id AS id
       FROM session_changes AS changes CROSS JOIN sessions ON sessions.id = session
       WHERE revision > ? AND revision = (SELECT max(revision) FROM session_changes WHERE session = changes.session)
       ORDER BY revision LIMIT ?`,
      revision,
      limit,
    );
  }

  /** In the order of commit. No payload is read, so that a batch can be sized before it is loaded. */
  sizesAfter(seq: number, limit: number): EventSize[] {
    return this.#sql.all(
      'SELECT seq, machine_id AS machineId, octet_length(data) AS bytes FROM events WHERE seq > ? ORDER BY seq LIMIT ?',
      seq,
      limit,
    );
  }

  event(seq: number): (Entry & { delivery: Delivery }) | undefined {
    const row = this.#sql.get<EventRow & { delivery: Delivery }>(
      `SELECT ${EVENT_COLUMNS}, delivery FROM events WHERE seq = ?`,
      seq,
    );
    return row && { ...entryFrom(row), delivery: row.delivery };
  }

  cardFor(relayId: string, theirAgentId: number): number | undefined {
    return this.#sql.get<{ agentId: number }>(
      'SELECT agent_id AS agentId FROM relayed_cards WHERE relay_id = ? AND their_agent_id = ?',
      relayId,
      theirAgentId,
    )?.agentId;
  }

  pairCards(relayId: string, theirAgentId: number, agentId: number): void {
    this.#sql.run('INSERT INTO relayed_cards VALUES (?, ?, ?)', relayId, theirAgentId, agentId);
  }

  /** Forgets the pairs whose card here has been pruned. */
  prune(_before: number, limit: number): number {
    const orphans = 'SELECT agent_id FROM relayed_cards WHERE agent_id NOT IN (SELECT id FROM agents) LIMIT ?';
    return this.#sql.run(`DELETE FROM relayed_cards WHERE agent_id IN (${orphans})`, limit).changes;
  }
}
