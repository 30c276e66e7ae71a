-- Events get their translation, in columns that come before the payload. format-5.ts moves the rows over in steps,
-- and then drops the tables that end in _5.
ALTER TABLE events RENAME TO events_5;
DROP INDEX events_by_session;
DROP INDEX events_by_type;
DROP INDEX events_by_machine;
DROP INDEX context_events;
DROP INDEX state_changes_by_session;

CREATE TABLE events (
  id INTEGER PRIMARY KEY, -- its millisecond times 1000 plus a counter, so that every index is in time order
  seq INTEGER NOT NULL UNIQUE, -- the order of commit
  at REAL NOT NULL,
  machine_id TEXT NOT NULL,
  session_id TEXT,
  project TEXT,
  cli TEXT,
  kind TEXT NOT NULL,
  turn_id TEXT,
  subagent_id TEXT,
  call_id TEXT,
  source TEXT NOT NULL,
  trusted INTEGER NOT NULL,
  delivery TEXT NOT NULL,
  channels INTEGER NOT NULL, -- a bit for each channel by which it has come
  dedupe_key TEXT, -- what it is known by on the other channels
  type TEXT NOT NULL,
  summary TEXT NOT NULL,
  translation TEXT NOT NULL, -- JSON; see packed-facts.ts
  data TEXT NOT NULL -- JSON
);
CREATE INDEX events_by_session ON events (session_id, id, dedupe_key);
CREATE INDEX events_by_type ON events (type);
CREATE INDEX events_by_machine ON events (machine_id);
CREATE INDEX context_events ON events (session_id, type, id)
WHERE kind = 'headspace' AND type IN ('ContextZone', 'ContextWarning', 'Snapshot', 'Brief');
CREATE INDEX state_changes_by_session ON events (session_id) WHERE kind = 'state-change';

-- A session is one row: its working state or, if a relay keeps that, its view.
INSERT INTO meta (key, value) SELECT 'session_revision', seq FROM sqlite_sequence WHERE name = 'session_changes';
ALTER TABLE session_changes RENAME TO session_changes_5;
ALTER TABLE sessions ADD COLUMN revision INTEGER NOT NULL DEFAULT 0; -- the order of commit, which a relay follows
ALTER TABLE sessions ADD COLUMN seq INTEGER NOT NULL DEFAULT 0; -- the log's last event when it was saved
ALTER TABLE sessions ADD COLUMN record TEXT; -- JSON
CREATE INDEX sessions_by_revision ON sessions (revision);

-- Suggestions are worked out from the log when they are asked for.
DROP TABLE prompts;
DROP TABLE prompt_words;
DROP TABLE prompt_tools;
