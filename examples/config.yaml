# Three rules to start from. Copy what you want into ~/.headspace/config.yaml, and restart Headspace.
# docs/rules.md has every trigger and action.

rules:
  # An agent has waited for two minutes, so you are not at the desk: tell your phone.
  # Anyone who knows an ntfy topic can read it. Put a name here that nobody can guess, and your server or ntfy.sh.
  - name: phone
    when: { state: waiting, after: 120 }
    do: { webhook: https://ntfy.example.com/replace-this-topic, format: ntfy }

  # A turn ended in an API error, such as a rate limit. It will not go on by itself.
  - name: errors
    when: { error: true }
    do: { desktop: true }

  # Keep every subagent's report, one JSON object a line, in ~/.headspace/subagents.jsonl.
  - name: subagent-journal
    when: { subagent: true }
    do: { command: [sh, -c, cat >> subagents.jsonl] }
