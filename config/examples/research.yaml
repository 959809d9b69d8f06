# An agent that reads the public web on a schedule, while nobody is there to approve anything.
listen: 127.0.0.1:8115
data_dir: ./data
# What is held all the same, such as an unsubscribe link, expires soon and is never sent.
approval_timeout: 30s
trace_retention: 90d
agents:
  researcher:
    max_sessions: 4
    policy:
      allow_domains: ["*"]
      on_outside: stay
      rules:
        - {match: "POST *", then: deny}
        - {match: "PUT *", then: deny}
        - {match: "PATCH *", then: deny}
        - {match: "DELETE *", then: deny}
        - {match: "WS *", then: deny}
