-- The browsers that are signed in.
CREATE TABLE devices (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name TEXT, -- null until it has been seen or named
  created_at REAL NOT NULL,
  last_seen_at REAL NOT NULL,
  push TEXT -- JSON: its PushSubscription
);

-- For a sign-in code, the device that asked for it.
ALTER TABLE browser_keys ADD COLUMN device_id INTEGER;
ALTER TABLE browser_keys ADD COLUMN expires_at REAL;
UPDATE browser_keys SET expires_at = created_at + 86400000 WHERE kind = 'code';

-- Each sign-in stored a key and then a cookie, so the nth of each belong to one browser.
UPDATE browser_keys SET device_id = numbered.place
FROM (
  SELECT hash, row_number() OVER (PARTITION BY kind ORDER BY created_at) AS place FROM browser_keys WHERE kind != 'code'
) AS numbered
WHERE browser_keys.hash = numbered.hash;
INSERT INTO devices (id, created_at, last_seen_at)
SELECT device_id, min(created_at), max(created_at) FROM browser_keys WHERE device_id IS NOT NULL GROUP BY device_id;


-- The output tokens that the CLI's figure covers, where it tells them.
ALTER TABLE cost_reports ADD COLUMN tokens INTEGER;

-- These outlive their sessions, and so name the CLI themselves. Until now there was one.
ALTER TABLE usage ADD COLUMN cli TEXT NOT NULL DEFAULT 'claude';
ALTER TABLE stretches ADD COLUMN cli TEXT NOT NULL DEFAULT 'claude';
DROP INDEX usage_by_time;
CREATE INDEX usage_by_time ON usage (slot, project_path, input, output, cache_read, cache_write, cost, unpriced, incomplete, adjustment, settled, cli);
DROP INDEX waits;
CREATE INDEX waits ON stretches (end, start, cli) WHERE state = 'waiting';
CREATE INDEX sessions_by_cli ON sessions (cli);

-- When it ended; null while its card must stay on the board.
ALTER TABLE sessions ADD COLUMN over_at REAL;
UPDATE sessions SET over_at = last_active_at WHERE NOT cut_off;
