import { projectOf } from '../state/board.ts';
import type { Request, Session } from '../state/session.ts';
import type { Sql } from './sql.ts';

type RawPart = Pick<Request, 'input' | 'suggestions'>;

export class SessionStore {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  get(machineId: string, id: string): Session | undefined {
    return this.#load('SELECT state FROM sessions WHERE session_id = ? AND machine_id = ?', id, machineId)[0];
  }

  /** The sessions with this id, one for each machine that has one. */
  withId(id: string): Session[] {
    return this.#load('SELECT state FROM sessions WHERE session_id = ?', id);
  }

  /** The sessions that a card has had, newest first. */
  ofAgent(agentId: number, limit: number): Session[] {
    return this.#load(
      'SELECT state FROM sessions WHERE agent_id = ? ORDER BY last_active_at DESC LIMIT ?',
      agentId,
      limit,
    );
  }

  /** Each card's newest session. */
  onCards(): Session[] {
    return this.#load(
      'SELECT state FROM agents JOIN sessions USING (session_id, machine_id) WHERE agent_id = agents.id',
    );
  }

  save(session: Session, stored: Session | undefined): void {
    const { machineId, id, agentId, lastActiveAt, requests } = session;
    if (requests !== stored?.requests) this.#saveRawParts(session, stored?.requests ?? []);
    const state = JSON.stringify({
      ...session,
      requests: requests.map((request) => ({ ...request, input: {}, suggestions: [] })),
    });
    this.#sql.run(
      `INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
       SET agent_id = excluded.agent_id, project = excluded.project, last_active_at = excluded.last_active_at, state = excluded.state`,
      machineId,
      id,
      agentId,
      projectOf(session),
      lastActiveAt,
      state,
    );
  }

  endedBefore(time: number, limit: number): Session[] {
    return this.#load(
      "SELECT state FROM sessions WHERE last_active_at < ? AND state ->> '$.status.state' = 'ended' LIMIT ?",
      time,
      limit,
    );
  }

  /** Its card goes too, if it is the newest there. */
  delete({ machineId, id, agentId }: Session): void {
    this.#sql.run('DELETE FROM sessions WHERE session_id = ? AND machine_id = ?', id, machineId);
    this.#sql.run('DELETE FROM agents WHERE id = ? AND session_id = ?', agentId, id);
  }

  /** Makes a session the newest on a card, or on a new card, whose id it gives. */
  seat({ machineId, id }: Session, agentId: number | null): number {
    return this.#sql.run('INSERT OR REPLACE INTO agents VALUES (?, ?, ?)', agentId, machineId, id).lastInsertRowid;
  }

  #saveRawParts({ machineId, id, requests }: Session, stored: Request[]): void {
    for (const closed of stored.filter((old) => !requests.some((request) => request.id === old.id))) {
      this.#sql.run(
        'DELETE FROM request_inputs WHERE session_id = ? AND machine_id = ? AND request_id = ?',
        id,
        machineId,
        closed.id,
      );
    }
    for (const { id: requestId, input, suggestions } of requests) {
      if (stored.some((old) => old.id === requestId && old.input === input)) continue;
      this.#sql.run(
        'INSERT OR REPLACE INTO request_inputs VALUES (?, ?, ?, ?)',
        machineId,
        id,
        requestId,
        JSON.stringify({ input, suggestions }),
      );
    }
  }

  #load(query: string, ...values: (string | number)[]): Session[] {
    return this.#sql.all<{ state: string }>(query, ...values).map(({ state }) => {
      const session: Session = JSON.parse(state);
      return {
        ...session,
        requests: session.requests.map((request) => ({ ...request, ...this.#rawPart(session, request) })),
      };
    });
  }

  #rawPart({ id, machineId }: Session, request: Request): RawPart | undefined {
    const row = this.#sql.get<{ raw: string }>(
      'SELECT raw FROM request_inputs WHERE session_id = ? AND machine_id = ? AND request_id = ?',
      id,
      machineId,
      request.id,
    );
    return row && JSON.parse(row.raw);
  }
}
