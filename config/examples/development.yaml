# A coding agent that tries out the application on port 3000. Nothing there is real, so nothing waits for approval.
# The machine's other ports stay out of reach.
listen: 127.0.0.1:8115
data_dir: ./data
agents:
  coder:
    policy:
      allow_domains: [localhost]
      allow_private: ["localhost:3000"]
      resource_domains: [common-cdns]
      on_outside: stay
      capabilities: [script, storage, routes, fill_secrets]
      rules:
        - {match: "localhost:3000/*", then: allow}
