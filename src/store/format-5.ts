// Moves the sessions and events of a format-5 database into today's tables. Each step is a transaction that takes its
// rows out of the old table, so a killed upgrade goes on where it stopped, and needs little more room on the disk.

import { type JsonObject, objectOf, objectsOf } from '../lib/json.ts';
import type { LoggedEvent } from '../state/event.ts';
import { inRepository, type RepositoryFinder } from '../state/project.ts';
import { type SessionName, sessionKey } from '../state/session.ts';
import { relayedSession } from '../state/view.ts';
import type { SessionView } from '../state/view-schema.ts';
import type { SessionState } from '../state/working-state.ts';
import { insertEvent } from './event-log.ts';
import { moveUsage } from './format-5-usage.ts';
import { MetaStore } from './meta.ts';
import { BARE_IDS_UNTIL } from './replies.ts';
import { WHOLE_SINCE } from './retention.ts';
import { SearchIndex } from './search-index.ts';
import { indexable } from './search-words.ts';
import { exactPartReader, SessionStore, writeSession } from './sessions.ts';
import type { Sql } from './sql.ts';
import { StretchStore } from './stretches.ts';

/** Reads what the first release stored or relayed, which only the adapter of its one CLI can do. */
export interface FirstRelease {
  cli: string;
  session(stored: JsonObject): SessionState;
  event(
    logged: Pick<LoggedEvent, 'type' | 'data' | 'source' | 'at'>,
    session: SessionState | undefined,
  ): Pick<LoggedEvent, 'kind' | 'facts' | 'words' | 'turnId' | 'subagentId'>;
}

export interface Upgrade {
  firstRelease: FirstRelease;
  viewOf(session: SessionState): SessionView;
  repositoryOf: RepositoryFinder;
  now: number;
  onProgress(done: number, total: number): void;
}

type OldEvent = Omit<LoggedEvent, 'data' | 'trusted'> & {
  data: string;
  trusted: number;
  channels: number;
  key: string | null;
};

const SESSIONS_PER_STEP = 200;
// How much of a text format 5 had in its index.
const INDEXED_THEN = 16_384;
const STEP = { events: 2000, bytes: 8 * 1024 * 1024 };

export function finishFormat5(sql: Sql, upgrade: Upgrade): void {
  if (!sql.get("SELECT 1 FROM sqlite_schema WHERE name = 'events_5'")) return;
  const count = (table: string): number =>
    sql.get<{ count: number }>(`SELECT count(*) AS count FROM ${table}`)?.count ?? 0;
  let done = count('events');
  const total = done + count('events_5');
  while (done < total) {
    upgrade.onProgress(done, total);
    done += sql.transaction(() => moveEvents(sql, upgrade));
  }
  while (sql.transaction(() => moveSessions(sql, upgrade)) > 0);
  const meta = new MetaStore(sql);
  const sessions = new SessionStore(sql, meta);
  while (
    sql.transaction(() =>
      moveUsage(sql, upgrade.firstRelease.cli, ({ machineId, id }) => sessions.get(machineId, id)?.projectPath),
    ) > 0
  );
  sql.transaction(() => {
    sql.exec('DROP TABLE events_5; DROP TABLE session_changes_5; DROP TABLE usage_5');
    if (!sql.get('SELECT 1 FROM cursors')) return;
    // The next import reads every transcript again, for what was pruned and for the lines that were not logged.
    meta.set(WHOLE_SINCE, upgrade.now);
    meta.set(BARE_IDS_UNTIL, upgrade.now);
  });
  if (total > 0) upgrade.onProgress(total, total);
}

function moveEvents(sql: Sql, { firstRelease }: Upgrade): number {
  const rows = sql.all<OldEvent>(
    `SELECT id, seq, at, machine_id AS machineId, session_id AS sessionId, project, type, source, trusted, delivery,
            roads AS channels, twin AS key, summary, data
     FROM events_5 WHERE id <= (
       SELECT max(id) FROM (SELECT id, sum(bytes) OVER (ORDER BY id) - bytes AS earlier
         FROM (SELECT id, octet_length(data) AS bytes FROM events_5 ORDER BY id LIMIT ?)) WHERE earlier < ?)
     ORDER BY id`,
    STEP.events,
    STEP.bytes,
  );
  sql.run('DELETE FROM events_5 WHERE id <= ?', rows.at(-1)?.id ?? 0);
  const index = new SearchIndex(sql);
  const stretches = new StretchStore(sql);
  const sessions = new Map<string, SessionState | undefined>();
  for (const row of rows) {
    const name = { machineId: row.machineId, id: row.sessionId ?? '' };
    if (!sessions.has(sessionKey(name))) sessions.set(sessionKey(name), oldSession(sql, firstRelease, name));
    const old = {
      ...row,
      data: JSON.parse(row.data),
      trusted: row.trusted === 1,
      cli: row.sessionId && firstRelease.cli,
    };
    const event = Object.assign(old, firstRelease.event(old, sessions.get(sessionKey(name))));
    insertEvent(sql, event, row.channels, row.key);
    // The index now has a tag for prompts, all of a long text, and the words within words.
    const text = [event.summary, ...(event.words ?? [])].join('\n');
    if (event.kind === 'prompt' || text.length > INDEXED_THEN || indexable(text) !== text) index.replace(event);
    if (event.kind === 'state-change')
      stretches.endWith(event, sessions.get(sessionKey(name))?.lastActiveAt ?? event.at);
  }
  return rows.length;
}

function moveSessions(sql: Sql, { firstRelease, viewOf, repositoryOf }: Upgrade): number {
  const rows = sql.all<SessionName & { row: number; revision: number; kind: string | null }>(
    `SELECT sessions.id AS row, machine_id AS machineId, session_id AS id, kind,
            (SELECT max(revision) FROM session_changes_5 WHERE session = sessions.id) AS revision
     FROM sessions LEFT JOIN machines ON machines.id = machine_id
     WHERE sessions.id IN (SELECT DISTINCT session FROM session_changes_5 LIMIT ${SESSIONS_PER_STEP})`,
  );
  for (const { row, revision, kind, ...name } of rows) {
    const old = oldSession(sql, firstRelease, name);
    const state = old && inRepository(old, (directory) => repositoryOf(old, directory, kind === 'local'));
    sql.run('DELETE FROM request_inputs WHERE session_id = ? AND machine_id = ?', name.id, name.machineId);
    sql.run('DELETE FROM session_changes_5 WHERE session = ?', row);
    if (state) writeSession(sql, kind === 'relay' ? relayedSession(viewOf(state)) : state, undefined, revision);
  }
  return rows.length;
}

/** Format 5 kept a session as a series of changes. In a list, `[start, end]` stood for items of the version before. */
function oldSession(sql: Sql, firstRelease: FirstRelease, { id, machineId }: SessionName): SessionState | undefined {
  const ofSession = 'session_id = ? AND machine_id = ?';
  const changes = sql.all<{ change: string }>(
    `SELECT change FROM session_changes_5 WHERE session = (SELECT id FROM sessions WHERE ${ofSession}) ORDER BY revision`,
    id,
    machineId,
  );
  if (changes.length === 0) return undefined;
  const stored: JsonObject = {};
  for (const { change } of changes) {
    const { fields, lists }: { fields: JsonObject; lists: Record<string, unknown[]> } = JSON.parse(change);
    Object.assign(stored, fields);
    for (const [name, edits] of Object.entries(lists))
      stored[name] = edits.flatMap((edit) => (Array.isArray(edit) ? objectsOf(stored[name]).slice(...edit) : [edit]));
  }
  const exactPartOf = exactPartReader(sql);
  const requests = objectsOf(stored.requests).map((request) => ({
    ...request,
    ...objectOf(exactPartOf({ id, machineId }, String(request.id))),
  }));
  return firstRelease.session({ ...stored, requests });
}
