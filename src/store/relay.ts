import type { LoggedEvent } from '../state/event.ts';
import { selectEvents } from './event-queries.ts';
import type { Sql } from './sql.ts';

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

  /** In the order of commit. No payload is read, so that a batch can be sized before it is loaded. */
  sizesAfter(seq: number, limit: number): EventSize[] {
    return this.#sql.all(
      'SELECT seq, machine_id AS machineId, octet_length(data) AS bytes FROM events WHERE seq > ? ORDER BY seq LIMIT ?',
      seq,
      limit,
    );
  }

  event(seq: number): LoggedEvent | undefined {
    return selectEvents(this.#sql, 'FROM events WHERE seq = ?', [seq])[0];
  }

  cardFor(relayId: string, theirCardId: number): number | undefined {
    return this.#sql.get<{ cardId: number }>(
      'SELECT agent_id AS cardId FROM relayed_cards WHERE relay_id = ? AND their_agent_id = ?',
      relayId,
      theirCardId,
    )?.cardId;
  }

  pairCards(relayId: string, theirCardId: number, cardId: number): void {
    this.#sql.run(
      'INSERT INTO relayed_cards (relay_id, their_agent_id, agent_id) VALUES (?, ?, ?)',
      relayId,
      theirCardId,
      cardId,
    );
  }

  /** Forgets the pairs whose card here has been pruned. */
  prune(_before: number, limit: number): number {
    const orphans = 'SELECT agent_id FROM relayed_cards WHERE agent_id NOT IN (SELECT id FROM agents) LIMIT ?';
    return this.#sql.run(`DELETE FROM relayed_cards WHERE agent_id IN (${orphans})`, limit).changes;
  }
}
