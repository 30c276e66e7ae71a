-- What rules have still to send. A row is written with its event, and goes once it is sent or no longer true.
CREATE TABLE rule_jobs (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  rule TEXT NOT NULL,
  machine_id TEXT NOT NULL,
  session_id TEXT NOT NULL,
  due_at REAL NOT NULL,
  episode TEXT, -- the spell of a lasting trigger that must still go on; null once the job no longer depends on it
  event_id INTEGER,
  attempts INTEGER NOT NULL,
  notice TEXT -- JSON; null until the rule's "after" has passed
);
CREATE INDEX rule_jobs_by_rule ON rule_jobs (rule, due_at);
CREATE INDEX rule_jobs_unripe ON rule_jobs (rule, due_at) WHERE notice IS NULL;

-- A rule whose target is down, or has asked us to wait.
CREATE TABLE rule_pauses (rule TEXT PRIMARY KEY, until REAL NOT NULL) WITHOUT ROWID;
