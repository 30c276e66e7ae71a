-- Whether an event was live, backlog or import, so that a hub hears it as what it was.
ALTER TABLE events ADD COLUMN delivery TEXT NOT NULL DEFAULT 'live';

-- The order in which sessions last changed: to a relay's sessions what `seq` is to its events.
-- Triggers keep it, so that it also covers an import with no server, and the time before a hub was configured.
CREATE TABLE session_revisions (
  revision INTEGER PRIMARY KEY AUTOINCREMENT,
  machine_id TEXT NOT NULL,
  session_id TEXT NOT NULL,
  UNIQUE (session_id, machine_id)
);
INSERT INTO session_revisions (machine_id, session_id) SELECT machine_id, session_id FROM sessions ORDER BY last_active_at;

CREATE TRIGGER session_added AFTER INSERT ON sessions BEGIN
  DELETE FROM session_revisions WHERE session_id = new.session_id AND machine_id = new.machine_id;
  INSERT INTO session_revisions (machine_id, session_id) VALUES (new.machine_id, new.session_id);
END;
CREATE TRIGGER session_changed AFTER UPDATE ON sessions BEGIN
  DELETE FROM session_revisions WHERE session_id = new.session_id AND machine_id = new.machine_id;
  INSERT INTO session_revisions (machine_id, session_id) VALUES (new.machine_id, new.session_id);
END;
CREATE TRIGGER session_removed AFTER DELETE ON sessions BEGIN
  DELETE FROM session_revisions WHERE session_id = old.session_id AND machine_id = old.machine_id;
END;

-- On a hub, the card that stands for each of a relay's cards.
CREATE TABLE relayed_cards (
  relay_id TEXT NOT NULL,
  their_agent_id INTEGER NOT NULL,
  agent_id INTEGER NOT NULL,
  PRIMARY KEY (relay_id, their_agent_id)
) WITHOUT ROWID;
