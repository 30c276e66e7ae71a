import { projectOf } from '../state/board.ts';
import { newSession, type Request, type Session, sessionKey } from '../state/session.ts';
import { changeBetween, type SessionChange, withChange } from './session-changes.ts';
import type { Sql, SqlValue } from './sql.ts';

type RawPart = Pick<Request, 'input' | 'suggestions'>;

// Once its changes add up to this, a session is written whole again.
const CHANGES_KEPT_BYTES = 64 * 1024;
const BY_NAME = 'session_id = ? AND machine_id = ?';
const ROW_ID = `(SELECT id FROM sessions WHERE ${BY_NAME})`;

export class SessionStore {
  readonly #sql: Sql;
  /** For each live session, the size of its changes since it was last written whole. */
  readonly #changedBytes = new Map<string, number>();

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  get(machineId: string, id: string): Session | undefined {
    return this.#load(`WHERE ${BY_NAME}`, id, machineId)[0];
  }

  /** The sessions with this id, one for each machine that has one. */
  withId(id: string): Session[] {
    return this.#load('WHERE session_id = ?', id);
  }

  /** The sessions that a card has had, newest first. */
  ofAgent(agentId: number, limit: number): Session[] {
    return this.#load('WHERE agent_id = ? ORDER BY last_active_at DESC NULLS FIRST LIMIT ?', agentId, limit);
  }

  /** Each card's newest session. */
  onCards(): Session[] {
    return this.#load('JOIN agents USING (session_id, machine_id) WHERE agent_id = agents.id');
  }

  endedBefore(time: number, limit: number): Session[] {
    return this.#load('WHERE last_active_at < ? LIMIT ?', time, limit);
  }

  /** `stored` is the session as it was last saved. */
  save(session: Session, stored: Session | undefined): void {
    const { id, machineId, agentId, requests, status } = session;
    if (requests !== stored?.requests) this.#saveRawParts(session, stored?.requests ?? []);
    const key = sessionKey(session);
    const changed = this.#changedBytes.get(key) ?? Infinity;
    if (stored && hasSameRow(stored, session) && changed < CHANGES_KEPT_BYTES) {
      this.#changedBytes.set(key, changed + this.#append(session, changeBetween(stored, session)));
      return;
    }
    const lastActiveAt = status.state === 'ended' ? session.lastActiveAt : null;
    this.#sql.run(
      'INSERT INTO sessions VALUES (NULL, ?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET agent_id = ?3, project = ?4, last_active_at = ?5',
      machineId,
      id,
      agentId,
      projectOf(session),
      lastActiveAt,
    );
    this.#deleteChanges(session);
    this.#append(session, { fields: session, lists: {} });
    if (status.state === 'ended') this.#changedBytes.delete(key);
    else this.#changedBytes.set(key, 0);
  }

  /** Its card goes too, if it is the newest there. */
  delete(session: Session): void {
    const { machineId, id, agentId } = session;
    this.#deleteChanges(session);
    this.#sql.run(`DELETE FROM sessions WHERE ${BY_NAME}`, id, machineId);
    this.#sql.run('DELETE FROM agents WHERE id = ? AND session_id = ?', agentId, id);
  }

  /** Makes a session the newest on a card, or on a new card, whose id it gives. */
  seat({ machineId, id }: Session, agentId: number | null): number {
    return this.#sql.run('INSERT OR REPLACE INTO agents VALUES (?, ?, ?)', agentId, machineId, id).lastInsertRowid;
  }

  #deleteChanges({ id, machineId }: Session): void {
    this.#sql.run(`DELETE FROM session_changes WHERE session = ${ROW_ID}`, id, machineId);
  }

  /** Gives the size of what it wrote. */
  #append({ id, machineId }: Session, { fields, lists }: SessionChange): number {
    const requests = fields.requests?.map((request) => ({ ...request, input: {}, suggestions: [] }));
    const json = JSON.stringify({ fields: requests ? { ...fields, requests } : fields, lists });
    this.#sql.run(`INSERT INTO session_changes VALUES (NULL, ${ROW_ID}, ?)`, id, machineId, json);
    return json.length;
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

  #load(which: string, ...values: SqlValue[]): Session[] {
    return this.#sql.all<{ id: number }>(`SELECT sessions.id FROM sessions ${which}`, ...values).map(({ id }) => {
      // A field that a later release adds keeps its default.
      const session = this.#sql
        .all<{ change: string }>('SELECT change FROM session_changes WHERE session = ? ORDER BY revision', id)
        .reduce((before, { change }) => withChange(before, JSON.parse(change)), newSession('', '', 0, 'hook'));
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

/** Whether a change leaves the columns of `sessions` as they are. */
const hasSameRow = (a: Session, b: Session): boolean =>
  a.agentId === b.agentId && a.root === b.root && a.status.state !== 'ended' && b.status.state !== 'ended';
