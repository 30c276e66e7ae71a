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
CREATE INDEX turns ON events (session_id, machine_id) WHERE kind = 'prompt' AND translation ->> '$.facts[#-1].joinsTurn' IS NULL;

-- A session is one row: its working state or, if a relay keeps that, its view.
INSERT INTO meta (key, value) SELECT 'session_revision', seq FROM sqlite_sequence WHERE name = 'session_changes';
ALTER TABLE session_changes RENAME TO session_changes_5;
ALTER TABLE sessions ADD COLUMN revision INTEGER NOT NULL DEFAULT 0; -- the order of commit, which a relay follows
ALTER TABLE sessions ADD COLUMN seq INTEGER NOT NULL DEFAULT 0; -- the log's last event when it was saved
ALTER TABLE sessions ADD COLUMN folder TEXT; -- the name of its own directory, which in a worktree is not its project's
ALTER TABLE sessions ADD COLUMN project_path TEXT; -- empty if not known
ALTER TABLE sessions ADD COLUMN cli TEXT;
ALTER TABLE sessions ADD COLUMN title TEXT; -- in lower case, for a search; null for a session that held no conversation
ALTER TABLE sessions ADD COLUMN cut_off INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN record TEXT; -- JSON
CREATE INDEX conversations ON sessions (last_active_at, session_id, machine_id, project, folder, project_path, cli, title)
WHERE title IS NOT NULL;
CREATE INDEX sessions_by_folder ON sessions (folder);
CREATE INDEX sessions_by_project_path ON sessions (project_path, machine_id);
CREATE INDEX sessions_by_revision ON sessions (revision);

-- Suggestions are worked out from the log when they are asked for.
DROP TABLE prompts;
DROP TABLE prompt_words;
DROP TABLE prompt_tools;

-- Usage is added up by the quarter of an hour, and cut into days when it is read.
ALTER TABLE usage RENAME TO usage_5;
CREATE TABLE usage (
  session_id TEXT NOT NULL,
  machine_id TEXT NOT NULL,
  subagent_id TEXT NOT NULL,
  model TEXT NOT NULL,
  slot INTEGER NOT NULL,
  project_path TEXT,
  input INTEGER NOT NULL,
  output INTEGER NOT NULL,
  cache_read INTEGER NOT NULL,
  cache_write INTEGER NOT NULL,
  cost REAL NOT NULL, -- of the tokens that the price list has a price for
  unpriced INTEGER NOT NULL, -- the number of the others
  incomplete INTEGER NOT NULL, -- the number of replies whose final usage has not come
  adjustment REAL NOT NULL DEFAULT 0, -- what the CLI's own figure adds to the cost
  settled INTEGER NOT NULL DEFAULT 0, -- the unpriced tokens that this figure covers
  PRIMARY KEY (session_id, machine_id, subagent_id, model, slot)
) WITHOUT ROWID;
CREATE INDEX usage_by_time ON usage (slot, project_path, input, output, cache_read, cache_write, cost, unpriced, incomplete, adjustment, settled);

ALTER TABLE replies ADD COLUMN incomplete INTEGER NOT NULL DEFAULT 0;
ALTER TABLE replies ADD COLUMN context INTEGER NOT NULL DEFAULT 0; -- the tokens in the conversation's context
ALTER TABLE replies ADD COLUMN priced_by_cli INTEGER NOT NULL DEFAULT 0; -- its cost is a share of the CLI's own figure
UPDATE replies SET context = input + cache_read + cache_write;

ALTER TABLE cursors ADD COLUMN memo TEXT NOT NULL DEFAULT '{}'; -- JSON

-- The time between each two changes of state. These take the place of the lanes, and are worked out from the log.
DROP TABLE lanes;
CREATE TABLE stretches (
  machine_id TEXT NOT NULL,
  session_id TEXT NOT NULL,
  agent_id INTEGER NOT NULL,
  state TEXT NOT NULL,
  start REAL NOT NULL,
  end REAL NOT NULL
);
CREATE INDEX stretches_by_end ON stretches (end);
CREATE INDEX long_stretches ON stretches (end) WHERE end - start > 86400000;
CREATE INDEX waits ON stretches (end, start) WHERE state = 'waiting';

-- A rule's pause ends with the server.
DROP TABLE rule_pauses;
-- The open wait that each rule has fired for, so that one which is still open after a restart fires once.
CREATE TABLE rule_waits (
  rule TEXT NOT NULL,
  machine_id TEXT NOT NULL,
  session_id TEXT NOT NULL,
  wait TEXT NOT NULL,
  PRIMARY KEY (rule, machine_id, session_id)
) WITHOUT ROWID;
