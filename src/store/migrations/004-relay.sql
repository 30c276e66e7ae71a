-- Whether an event was live, backlog or import, so that a hub hears it as what it was.
ALTER TABLE events ADD COLUMN delivery TEXT NOT NULL DEFAULT 'live';

-- On a hub, the card that stands for each of a relay's cards.
CREATE TABLE relayed_cards (
  relay_id TEXT NOT NULL,
  their_agent_id INTEGER NOT NULL,
  agent_id INTEGER NOT NULL,
  PRIMARY KEY (relay_id, their_agent_id)
) WITHOUT ROWID;
