-- What the guardian and the brief have logged. Anyone can post a hook under one of these names, but not this source.
CREATE INDEX context_events ON events (session_id, type, id)
WHERE source = 'headspace' AND type IN ('ContextZone', 'ContextWarning', 'Snapshot', 'Brief');

-- A subagent's result, pieced together from several events.
CREATE TABLE subagent_results (
  session_id TEXT NOT NULL,
  machine_id TEXT NOT NULL,
  key TEXT NOT NULL, -- the subagent's id, or its call's if the call failed without naming it
  at REAL NOT NULL,
  due_at REAL, -- when to log it, if that is still to do
  record TEXT NOT NULL, -- JSON
  UNIQUE (session_id, machine_id, key)
);
CREATE INDEX subagent_results_by_time ON subagent_results (at);
CREATE INDEX subagent_results_due ON subagent_results (due_at) WHERE due_at IS NOT NULL;

-- Totals, which outlive the history that they were added up from.
CREATE TABLE tool_totals (
  kind TEXT NOT NULL,
  name TEXT NOT NULL,
  calls INTEGER NOT NULL,
  failures INTEGER NOT NULL,
  last_used_at REAL NOT NULL,
  durations TEXT NOT NULL, -- JSON: the number of calls for each rounded duration
  UNIQUE (kind, name)
);

-- The user's prompts, under the ids of their events, and the tools that each led to.
CREATE TABLE prompts (id INTEGER PRIMARY KEY, session_id TEXT NOT NULL, machine_id TEXT NOT NULL);
CREATE INDEX prompts_by_session ON prompts (session_id, machine_id);
CREATE VIRTUAL TABLE prompt_words USING fts5 (words, content = '', contentless_delete = 1, tokenize = 'porter unicode61');
CREATE TABLE prompt_tools (
  prompt_id INTEGER NOT NULL,
  kind TEXT NOT NULL,
  name TEXT NOT NULL,
  calls INTEGER NOT NULL,
  failures INTEGER NOT NULL,
  PRIMARY KEY (prompt_id, kind, name)
) WITHOUT ROWID;
