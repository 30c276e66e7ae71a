-- What each card was doing on each day. It is added up as states change, so that Insights never reads the event log.
CREATE TABLE lanes (
  day TEXT NOT NULL,
  agent_id INTEGER NOT NULL,
  project TEXT NOT NULL,
  title TEXT,
  until REAL NOT NULL, -- how far the day has been counted
  working_ms REAL NOT NULL,
  waiting_ms REAL NOT NULL,
  waits INTEGER NOT NULL,
  longest_wait_ms REAL NOT NULL,
  minutes TEXT NOT NULL, -- a digit for each minute from midnight: 0 not running, 1 idle, 2 working, 3 waiting
  PRIMARY KEY (day, agent_id)
);
CREATE INDEX waiting_by_day ON lanes (day, waiting_ms);

-- The rest of what Insights and the agent page look up.
CREATE INDEX usage_by_day ON usage (day, project, model, input, output, cache_read, cache_write, cost);
CREATE INDEX state_changes_by_session ON events (session_id) WHERE type = 'StateChange';
