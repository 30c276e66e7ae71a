# Every setting and its default. Override them in ~/.headspace/config.yaml or as HEADSPACE_<SECTION>_<KEY>.

server:
  host: 127.0.0.1 # Address to bind. Requests from beyond loopback need a token.
  port: 5055 # Port of the dashboard and the API.
  machine: null # This machine's label; null is its host name.
  public_url: null # The address under which other devices reach the dashboard: see docs/phone.md.
  allowed_hosts: [] # Host names, besides loopback, under which the dashboard may be reached.
  require_token: false # Ask for a token on loopback too.
  ingest_listen: null # host:port of a second listener for tunnels and proxies: reporting only, token always.
  log_level: info # trace, debug, info, warn, error or silent.
  recent_events: 100 # Events of each machine in the snapshot that opens /ws/events.

hooks:
  enabled: true # false discards hook events and relies on polling.
  polling_interval_with_hooks: 60 # Seconds between reconciliations while hooks arrive.
  polling_interval_fallback: 2 # Seconds between reconciliations while they do not.
  fallback_timeout: 300 # Seconds without a hook before polling takes over.
  session_timeout: 43200 # Seconds of silence that end a session with no known process.
  hold_requests: true # Hold permission requests, so that the dashboard can answer them.
  mod: true # Install and use the mod, which steers sessions in any terminal and reports usage limits.

context:
  guardian: true # Warn in the terminal as the context window fills.
  yellow: 50 # Percent of the window from which the zone is yellow (logged).
  orange: 70 # Percent from which it is orange (a message suggests /compact).
  red: 80 # Percent from which it is red (an urgent message and a snapshot).
  snapshot_interval: 120 # Least seconds between two snapshots in the red zone.
  brief: true # Remind Claude of the session after a compaction.
  brief_budget: 8000 # Most characters in that reminder; under 10000.
  collision_window: 1800 # Seconds for which two sessions that wrote one file are flagged.

launch:
  allow_bypass: false # Let a new task start in a mode that skips permissions.

push:
  after: 30 # Seconds for which an agent must have needed you before a push goes out.

usage:
  prices: {} # US dollars per million tokens, by model: { input, output, cache_read, cache_write }.

history:
  max_age_days: 30 # Older events are pruned. Usage totals stay.
  max_size_mb: 2048 # The oldest events are pruned while the database is larger.

relay:
  url: null # Where to forward to: a hub's http(s) address, or a broker's nats:// or tls:// one.
  token: null # That hub's ingest token, or the broker's token.
  credentials: null # The path of a .creds file for the broker.
  allow_control: false # Let the hub answer and steer this machine's sessions.

fleet:
  url: null # The nats:// or tls:// address of a broker to read machines from.
  token: null # The broker's token.
  credentials: null # The path of a .creds file for the broker.
  machines: [] # Read only these. A name may end in *.

rules: [] # What to send out, and when: see docs/rules.md.
