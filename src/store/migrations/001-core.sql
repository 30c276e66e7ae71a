CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE machines (id TEXT PRIMARY KEY, name TEXT NOT NULL, kind TEXT NOT NULL, last_seen_at REAL NOT NULL);

CREATE TABLE sessions (
  id INTEGER PRIMARY KEY,
  machine_id TEXT NOT NULL,
  session_id TEXT NOT NULL,
  agent_id INTEGER,
  project TEXT NOT NULL,
  last_active_at REAL, -- null until it has ended
  UNIQUE (session_id, machine_id)
);
CREATE INDEX sessions_by_agent ON sessions (agent_id);
CREATE INDEX sessions_by_project ON sessions (project);
CREATE INDEX sessions_by_time ON sessions (last_active_at);

-- A session's first row is all of it, and each later one what has changed since.
CREATE TABLE session_changes (
  revision INTEGER PRIMARY KEY AUTOINCREMENT, -- the order of commit, which a relay follows
  session INTEGER NOT NULL,
  change TEXT NOT NULL -- JSON
);
CREATE INDEX changes_by_session ON session_changes (session);

-- A card, and the newest session on it.
CREATE TABLE agents (id INTEGER PRIMARY KEY AUTOINCREMENT, machine_id TEXT NOT NULL, session_id TEXT NOT NULL);

-- The raw input of open requests. Nothing searches or exports this table, and a row goes when its request closes.
CREATE TABLE request_inputs (
  machine_id TEXT NOT NULL,
  session_id TEXT NOT NULL,
  request_id TEXT NOT NULL,
  raw TEXT NOT NULL, -- JSON
  UNIQUE (session_id, machine_id, request_id)
);

-- An id is the event's millisecond times 1000 plus a counter, so every index, the full-text one too, is in time order
-- however late an event arrives. `seq` is the order of commit.
CREATE TABLE events (
  id INTEGER PRIMARY KEY,
  seq INTEGER NOT NULL UNIQUE,
  at REAL NOT NULL,
  machine_id TEXT NOT NULL,
  session_id TEXT,
  project TEXT,
  type TEXT NOT NULL,
  source TEXT NOT NULL,
  trusted INTEGER NOT NULL,
  roads INTEGER NOT NULL, -- a bit for each road by which it has come
  twin TEXT, -- what it is known by on the other roads
  summary TEXT NOT NULL,
  data TEXT NOT NULL -- JSON
);
CREATE INDEX events_by_session ON events (session_id, id, twin);
CREATE INDEX events_by_type ON events (type);
CREATE INDEX events_by_machine ON events (machine_id);
CREATE VIRTUAL TABLE event_words USING fts5 (words, tags, content = '', contentless_delete = 1);
-- Pruning takes the oldest events first, so a segment is rewritten only once half of it has gone.
INSERT INTO event_words (event_words, rank) VALUES ('deletemerge', 50);
CREATE VIRTUAL TABLE event_terms USING fts5vocab (event_words, instance);

-- Deliveries that have been committed, so that a repeat counts once. The sender's time leads to keep inserts at the end.
CREATE TABLE receipts (sent_at INTEGER NOT NULL, id TEXT NOT NULL, PRIMARY KEY (sent_at, id)) WITHOUT ROWID;

-- How far each transcript has been read. It is named by its session, since the file can move.
CREATE TABLE cursors (name TEXT PRIMARY KEY, position INTEGER NOT NULL) WITHOUT ROWID;

-- One row a model reply, however many lines and files repeat it.
CREATE TABLE replies (
  id TEXT NOT NULL UNIQUE,
  machine_id TEXT NOT NULL,
  session_id TEXT NOT NULL,
  subagent_id TEXT NOT NULL, -- empty for the main agent
  model TEXT NOT NULL,
  at REAL NOT NULL,
  input INTEGER NOT NULL,
  output INTEGER NOT NULL,
  cache_read INTEGER NOT NULL,
  cache_write INTEGER NOT NULL,
  cost REAL
);
CREATE INDEX replies_by_session ON replies (session_id, at);
CREATE INDEX replies_by_time ON replies (at);

-- What is left of a pruned reply, so that a later fork of its conversation does not count it again.
CREATE TABLE pruned_replies (id_hash INTEGER PRIMARY KEY);

-- Totals, which outlive the history that they were added up from.
CREATE TABLE usage (
  session_id TEXT NOT NULL,
  machine_id TEXT NOT NULL,
  subagent_id TEXT NOT NULL,
  model TEXT NOT NULL,
  day TEXT NOT NULL,
  project TEXT NOT NULL,
  input INTEGER NOT NULL,
  output INTEGER NOT NULL,
  cache_read INTEGER NOT NULL,
  cache_write INTEGER NOT NULL,
  cost REAL, -- null once any part has no price
  PRIMARY KEY (session_id, machine_id, subagent_id, model, day)
) WITHOUT ROWID;

-- Claude Code's own running cost. A fork continues its parent's, and shares its `lineage`.
CREATE TABLE cost_reports (
  lineage INTEGER NOT NULL,
  model TEXT NOT NULL,
  total REAL NOT NULL,
  session_id TEXT NOT NULL,
  inherited REAL NOT NULL,
  PRIMARY KEY (lineage, model, total, session_id)
) WITHOUT ROWID;
CREATE INDEX cost_reports_by_session ON cost_reports (session_id);

-- Hashes of the secrets that signed-in browsers hold.
CREATE TABLE browser_keys (hash TEXT PRIMARY KEY, kind TEXT NOT NULL, created_at REAL NOT NULL) WITHOUT ROWID;
