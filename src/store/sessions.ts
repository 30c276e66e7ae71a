import { isConversation, isCutOff, keepsCard, titleOf } from '../state/board.ts';
import { folderName, projectOf } from '../state/project.ts';
import { fitsBudget, sizeOfJson, TOO_LARGE } from '../state/request-budget.ts';
import { isLive, type Session, type SessionName } from '../state/session.ts';
import { isOwn, newSession, type Request, type SessionState } from '../state/working-state.ts';
import type { MetaStore } from './meta.ts';
import { searchable } from './search-words.ts';
import type { Sql, SqlValue } from './sql.ts';

const BY_NAME = 'session_id = ? AND machine_id = ?';
const ON_CARDS = 'JOIN agents USING (session_id, machine_id) WHERE agent_id = agents.id';
/** The key in `meta` of the highest revision that a deleted session had. */
const REVISION_FLOOR = 'session_revision';

export class SessionStore {
  readonly #sql: Sql;
  readonly #meta: MetaStore;
  #lastRevision: number;

  constructor(sql: Sql, meta: MetaStore) {
    this.#sql = sql;
    this.#meta = meta;
    const highest = sql.get<{ revision: number | null }>('SELECT max(revision) AS revision FROM sessions')?.revision;
    this.#lastRevision = Math.max(highest ?? 0, meta.get<number>(REVISION_FLOOR) ?? 0);
  }

  get lastRevision(): number {
    return this.#lastRevision;
  }

  /** A live session is as it was last saved; the tracker has it as it is now. */
  get(machineId: string, id: string): Session | undefined {
    return this.#load(`WHERE ${BY_NAME}`, id, machineId)[0];
  }

  /** The machines that have a session with this id. */
  machinesWith(id: string): string[] {
    const query = 'SELECT machine_id AS machineId FROM sessions WHERE session_id = ?';
    return this.#sql.all<{ machineId: string }>(query, id).map(({ machineId }) => machineId);
  }

  /** The sessions that a card has had, newest first. */
  ofCard(cardId: number, limit: number): Session[] {
    return this.#load('WHERE agent_id = ? ORDER BY last_active_at DESC NULLS FIRST LIMIT ?', cardId, limit);
  }

  /** Each card's newest session. Of those that are over, only so many that ended last. */
  onCards(ended: number): Session[] {
    const all = [
      ...this.#load(`${ON_CARDS} AND over_at IS NULL`),
      ...this.#load(`${ON_CARDS} AND over_at IS NOT NULL ORDER BY over_at DESC LIMIT ?`, ended),
    ];
    return all.sort((a, b) => (a.cardId ?? 0) - (b.cardId ?? 0));
  }

  onCard(cardId: number): Session | undefined {
    return this.#load(`${ON_CARDS} AND agents.id = ?`, cardId)[0];
  }

  endedBefore(time: number, limit: number): Session[] {
    return this.#load('WHERE last_active_at < ? AND NOT cut_off LIMIT ?', time, limit);
  }

  /** The log's last event when a session was saved. */
  savedSeq({ id, machineId }: SessionName): number {
    return this.#sql.get<{ seq: number }>(`SELECT seq FROM sessions WHERE ${BY_NAME}`, id, machineId)?.seq ?? Infinity;
  }

  /** The sessions that have been saved since a revision, in that order. */
  savedAfter(revision: number, limit: number): (SessionName & { revision: number })[] {
    const query = 'SELECT revision, machine_id AS machineId, session_id AS id FROM sessions WHERE revision > ?';
    return this.#sql.all(`${query} ORDER BY revision LIMIT ?`, revision, limit);
  }

  /** `previous` tells which of its requests are stored already. */
  save(session: Session, previous: Session | undefined): void {
    writeSession(this.#sql, session, previous, ++this.#lastRevision);
  }

  /** Its card goes too, if it is the newest there. */
  delete({ machineId, id, cardId }: Session): void {
    this.#meta.set(REVISION_FLOOR, this.#lastRevision);
    this.#sql.run(`DELETE FROM sessions WHERE ${BY_NAME}`, id, machineId);
    this.#sql.run('DELETE FROM agents WHERE id = ? AND session_id = ?', cardId, id);
  }

  /** Makes a session the newest on a card, or on a new card, whose id it gives. */
  assignCard({ machineId, id }: SessionName, cardId: number | null): number {
    const insert = 'INSERT OR REPLACE INTO agents (id, machine_id, session_id) VALUES (?, ?, ?)';
    return this.#sql.run(insert, cardId, machineId, id).lastInsertRowid;
  }

  #load(which: string, ...values: SqlValue[]): Session[] {
    const exactPartOf = exactPartReader(this.#sql);
    return this.#sql.all<{ record: string }>(`SELECT record FROM sessions ${which}`, ...values).map(({ record }) => {
      const stored: Session = JSON.parse(record);
      if (!isOwn(stored)) return stored;
      const requests = stored.requests.map((request) => ({
        ...request,
        ...exactPartOf(stored, request.id),
      }));
      // A field that a later release adds keeps its default.
      return { ...newSession(stored, 0, 'hook'), ...stored, requests };
    });
  }
}

export function writeSession(sql: Sql, session: Session, previous: Session | undefined, revision: number): void {
  const { id, machineId, cardId } = session;
  const record = isOwn(session)
    ? writeExactParts(sql, session, previous && isOwn(previous) ? previous.requests : [])
    : session;
  sql.run(
    `INSERT INTO sessions (machine_id, session_id, agent_id, project, last_active_at, revision, seq, record, folder, project_path, cli, title, cut_off, over_at)
     VALUES (?1, ?2, ?3, ?4, ?5, ?6, coalesce((SELECT max(seq) FROM events), 0), ?7, ?8, ?9, ?10, ?11, ?12, ?13) ON CONFLICT DO UPDATE
     SET agent_id = ?3, project = ?4, last_active_at = ?5, revision = ?6, seq = excluded.seq, record = ?7, folder = ?8, project_path = ?9,
         cli = ?10, title = ?11, cut_off = ?12, over_at = ?13`,
    ...[machineId, id, cardId, projectOf(session), isLive(session) ? null : session.lastActiveAt, revision],
    ...[JSON.stringify(record), folderName(session.root), session.projectPath ?? ''],
    ...[session.cli, isConversation(session) ? searchable(titleOf(session) ?? '') : null, Number(isCutOff(session))],
    keepsCard(session) ? null : session.status.since,
  );
}

/** A request's input can be megabytes, so it is written once and apart. Gives the session without those. */
function writeExactParts(sql: Sql, session: SessionState, stored: Request[]): SessionState {
  const { machineId, id, requests } = session;
  for (const closed of stored.filter((old) => !requests.some((request) => request.id === old.id)))
    sql.run(`DELETE FROM request_inputs WHERE ${BY_NAME} AND request_id = ?`, id, machineId, closed.id);
  for (const { id: requestId, input, grants } of requests) {
    if (stored.some((old) => old.id === requestId && old.input === input)) continue;
    const insert =
      'INSERT OR REPLACE INTO request_inputs (machine_id, session_id, request_id, raw) VALUES (?, ?, ?, ?)';
    sql.run(insert, machineId, id, requestId, JSON.stringify({ input, grants }));
  }
  return { ...session, requests: requests.map((request) => ({ ...request, input: {}, grants: [] })) };
}

/** Gives the function that reads requests' inputs, for as long as they fit one budget. The first release had none. */
export function exactPartReader(sql: Sql): (session: SessionName, requestId: string) => Partial<Request> | undefined {
  let spent = 0;
  return ({ id, machineId }, requestId) => {
    const query = `SELECT raw FROM request_inputs WHERE ${BY_NAME} AND request_id = ?`;
    const raw = sql.get<{ raw: string }>(query, id, machineId, requestId)?.raw;
    if (raw === undefined) return undefined;
    const size = sizeOfJson(raw);
    if (!fitsBudget(size, () => spent)) return { ...TOO_LARGE, doubtful: true };
    spent += size;
    return JSON.parse(raw);
  };
}
