import type { Session, SessionName } from '../state/session.ts';
import type { SearchIndex } from './search-index.ts';
import type { Sql, SqlValue } from './sql.ts';

export interface ConversationFilter {
  /** Any of its `projectNames`. */
  project?: string;
  machineId?: string;
  cli?: string;
  /** It was last active in this span. */
  from?: number;
  until?: number;
}

/** A place in the list, which is latest first. */
export interface Position {
  at: number;
  id: string;
}

export type Listed = SessionName & Position;
export type Hit = SessionName & { eventId: number };

const NAME = 'session_id AS id, machine_id AS machineId';
const FILTERED = `title IS NOT NULL AND (?1 IS NULL OR ?1 IN (project, folder, project_path)) AND machine_id = coalesce(?2, machine_id)
  AND cli = coalesce(?3, cli) AND last_active_at >= ?4 AND last_active_at < ?5`;
// What Headspace logs about a conversation is no part of it.
const IS_SAID = "kind NOT IN ('state-change', 'headspace')";
const FOLDERS_LOOKED_AT = 500;

const valuesOf = ({ project, machineId, cli, from = 0, until = 9e15 }: ConversationFilter): SqlValue[] => [
  project ?? null,
  machineId ?? null,
  cli ?? null,
  from,
  until,
];

/** Finds conversations for History. Those that are live are not listed here, since the tracker has them as they are now. */
export class ConversationQueries {
  readonly #sql: Sql;
  readonly #index: SearchIndex;

  constructor(sql: Sql, index: SearchIndex) {
    this.#sql = sql;
    this.#index = index;
  }

  /** With `words`, only those that have each in their title. */
  ended(filter: ConversationFilter, before: Position, limit: number, words: string[] = []): Listed[] {
    return this.#sql.all(
      `SELECT ${NAME}, last_active_at AS at FROM sessions INDEXED BY conversations
       WHERE ${FILTERED} AND (last_active_at, session_id) < (?6, ?7) ${words.map((_, index) => `AND instr(title, ?${9 + index})`).join(' ')}
       ORDER BY last_active_at DESC, session_id DESC LIMIT ?8`,
      ...valuesOf(filter),
      ...[before.at, before.id, limit, ...words],
    );
  }

  /** What `hits` and `latestHit` look for. */
  expression(search: string, { machineId }: ConversationFilter, projects: string[]): string {
    return this.#index.expression({ machineId }, search, projects);
  }

  /** The latest matching events before one, but for those of some sessions. */
  hits(expression: string, except: string[], before: number, limit: number): Hit[] {
    const unwanted = [{ type: 'StateChange' }, ...except.map((sessionId) => ({ sessionId }))];
    return this.#sql.all(
      `SELECT ${NAME}, events.id AS eventId FROM event_words CROSS JOIN events ON events.id = event_words.rowid
       WHERE event_words MATCH ? AND event_words.rowid < ? AND session_id IS NOT NULL AND ${IS_SAID} ORDER BY event_words.rowid DESC LIMIT ?`,
      ...[this.#index.without(expression, unwanted), before, limit],
    );
  }

  /** A session's latest matching event, if it has one from `from` on. */
  latestHit(expression: string, { id, machineId }: SessionName, from = 0): number | undefined {
    return this.#sql.get<{ id: number }>(
      `SELECT id FROM event_words CROSS JOIN events ON id = event_words.rowid
       WHERE event_words MATCH ? AND event_words.rowid >= ? AND session_id = ? AND machine_id = ? AND ${IS_SAID} ORDER BY event_words.rowid DESC LIMIT 1`,
      ...[this.#index.within(expression, id), from, id, machineId],
    )?.id;
  }

  /** Those that are still in the log. */
  turnCount({ id, machineId }: SessionName): number {
    const query = `SELECT count(*) AS count FROM events INDEXED BY turns
      WHERE session_id = ? AND machine_id = ? AND kind = 'prompt' AND translation ->> '$.facts[#-1].joinsTurn' IS NULL`;
    return this.#sql.get<{ count: number }>(query, id, machineId)?.count ?? 0;
  }

  /** Where a page must end to have an event in its last turn: at the next prompt, or a little way on. */
  pageEndAfter({ id, machineId }: SessionName, eventId: number, reach: number): number | undefined {
    const later = this.#sql.all<{ id: number; kind: string }>(
      'SELECT id, kind FROM events WHERE session_id = ? AND +machine_id = ? AND id > ? ORDER BY id LIMIT ?',
      ...[id, machineId, eventId, reach],
    );
    return (later.find(({ kind }) => kind === 'prompt') ?? later[reach - 1])?.id;
  }

  /** The projects of the latest ended conversations, latest first. */
  recentProjects(): Pick<Session, 'machineId' | 'projectPath'>[] {
    return this.#sql.all(
      `SELECT machine_id AS machineId, project_path AS projectPath FROM sessions INDEXED BY conversations
       WHERE title IS NOT NULL AND last_active_at IS NOT NULL ORDER BY last_active_at DESC LIMIT ${FOLDERS_LOOKED_AT}`,
    );
  }
}
